# Kernels as GPU programmers write them. NAME.c holds the same computation with OpenMP.
targets: [cpu]
kernels:
  pyramid:
    source: pyramid.cu
    scalars: {rate: 0.2, rows: 2048, cols: 2048}
    launch: {grid: [(cols + 11) / 12, (rows + 11) / 12], block: [16, 16]}
    arrays:
      power: {shape: [rows, cols]}
      in: {shape: [rows, cols]}
      out: {shape: [rows, cols]}
  tiled:
    source: tiled.cu
    scalars: {m: 768, n: 768, k: 768}
    launch: {threads: [n, m], block: [16, 16]}
    arrays:
      a: {shape: [m, k]}
      b: {shape: [k, n]}
      c: {shape: [m, n]}
  softmax:
    source: softmax.cu
    scalars: {rows: 4096, cols: 1024}
    launch: {threads: [32 * rows], block: [128]}
    arrays:
      in: {shape: [rows, cols], range: [-8, 8]}
      out: {shape: [rows, cols]}
  layernorm:
    source: layernorm.cu
    scalars: {rows: 4096, cols: 768}
    launch: {grid: [rows], block: [128]}
    arrays:
      in: {shape: [rows, cols]}
      gain: {shape: [cols]}
      bias: {shape: [cols]}
      out: {shape: [rows, cols]}
  scan:
    source: scan.cu
    scalars: {n: 4000000}
    launch: {threads: [n], block: [256]}
    arrays:
      in: {shape: [n], range: [0, 100]}
      out: {shape: [n]}
  march:
    source: march.cu
    scalars: {nz: 32, ny: 512, nx: 512}
    launch: {threads: [nx, ny], block: [64, 4]}
    arrays:
      in: {shape: [nz, ny, nx]}
      out: {shape: [nz, ny, nx]}
  triangle:
    source: triangle.cu
    scalars: {samples: 800, n: 640}
    launch: {threads: [n], block: [64]}
    arrays:
      data: {shape: [samples, n]}
      pairs: {shape: [n, n]}
  thomas:
    source: thomas.cu
    scalars: {systems: 4096, n: 512}
    launch: {threads: [systems], block: [128]}
    arrays:
      side: {shape: [systems, n], range: [-0.4, 0.4]}
      middle: {shape: [systems, n], range: [1, 2]}
      x: {shape: [systems, n]}
  project:
    source: project.cu
    scalars: {k: 10, m: 2048, n: 2048}
    launch: {threads: [n - k - 1], block: [256]}
    arrays:
      a: {shape: [m, n]}
      r: {shape: [n, n]}
      q: {shape: [m, n], range: [-0.05, 0.05]}
  flip:
    source: flip.cu
    scalars: {rows: 3000, cols: 3000}
    launch: {grid: [(cols + 31) / 32, (rows + 31) / 32], block: [32, 8]}
    arrays:
      in: {shape: [rows, cols]}
      out: {shape: [cols, rows]}
