# Scalars at which the winners of config.yaml are called, without being tuned for them.
pyramid: {rows: 1601, cols: 2503}
tiled: {m: 1009, n: 601, k: 877}
softmax: {rows: 6007, cols: 777}
layernorm: {rows: 3001, cols: 1031}
scan: {n: 5000011}
march: {nz: 47, ny: 401, nx: 443}
triangle: {samples: 1013, n: 557}
thomas: {systems: 3001, n: 701}
project: {k: 11}
flip: {rows: 2503, cols: 3511}
