# Scalars at which the winners of config.yaml are called, without being tuned for them.
matmul: {M: 1201, N: 907, K: 1013}
conv2d: {H: 1801, W: 2311}
fir: {N: 2500009, T: 101}
kmeans: {N: 200003, K: 75}
em: {N: 150001, K: 27}
covariance: {N: 3001, D: 431}
nbody: {N: 9001}
heat3d: {N: 243}
transpose: {H: 3511, W: 4603}
matvec: {M: 5003, N: 3301}
histogram: {N: 7000003}
spmv: {N: 300007}
blockdot: {N: 9000011}
mandelbrot: {H: 901, W: 1201, limit: 300}
