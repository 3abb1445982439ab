# One matrix product, written naively and tiled by hand. Both should end as the same code.
kernels:
  naive: &product
    source: ../workloads/matmul.cu
    scalars: {M: 768, N: 768, K: 768}
    launch: {threads: [N, M], block: [16, 16]}
    arrays:
      A: {shape: [M, K]}
      B: {shape: [K, N]}
      C: {shape: [M, N]}
  tiled:
    <<: *product
    source: ../more/tiledmm.cu
