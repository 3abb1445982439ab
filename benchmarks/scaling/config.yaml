# 800 settings for each of STRIDES, each with code of its own.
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
