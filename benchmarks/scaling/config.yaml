# Every setting has code of its own. `smooth` has 800 for each of STRIDES, and runs for microseconds.
targets: [cpu]
kernels:
  smooth:
    source: smooth.cu
    scalars: {N: 16384, STRIDES: 5}
    parameters:
      BLOCK: range(32, 288, 32)
      ITEMS: range(1, 101)
      STRIDE: range(1, STRIDES + 1)
    transforms: false
    launch: {threads: [N / ITEMS + STRIDE], block: [BLOCK]}
    arrays:
      x: {shape: [N + 2]}
      y: {shape: [N]}
  product:
    source: product.cu
    scalars: {N: 512}
    parameters:
      BLOCK_X: [16, 4, 8, 32]
      BLOCK_Y: [16, 2, 4, 8]
      TILE_X: [4, 1, 2, 3, 5, 6, 8]
      TILE_Y: [4, 1, 2, 3, 5, 6, 8]
      DEPTH: [16, 4, 8, 24, 32]
    transforms: false
    launch:
      threads: [(N + TILE_X - 1) / TILE_X, (N + TILE_Y - 1) / TILE_Y]
      block: [BLOCK_X, BLOCK_Y]
    arrays:
      A: {shape: [N, N]}
      B: {shape: [N, N]}
      C: {shape: [N, N]}
