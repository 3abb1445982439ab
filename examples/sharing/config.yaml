# Three layers of a network, side by side: tilewright run examples/sharing/config.yaml
budget: 20
kernels:
  matmul:
    source: ../matmul.cu
    scalars: {M: 768, N: 768, K: 512}
    launch: {threads: [N, M], block: [16, 16]}
    arrays:
      A: {shape: [M, K]}
      B: {shape: [K, N]}
      C: {shape: [M, N]}
  convlayer:
    source: convlayer.cu
    scalars: {C: 32, K: 64, H: 112, W: 112}
    launch: {threads: [W, H, K], block: [16, 16, 1]}
    arrays:
      input: {shape: [C, H + 2, W + 2]}
      weight: {shape: [K, C, 3, 3]}
      bias: {shape: [K]}
      output: {shape: [K, H, W]}
  batchnorm:
    source: batchnorm.cu
    scalars: {C: 64, pixels: 384 * 384}
    launch: {threads: [pixels, C], block: [256, 1]}
    arrays:
      x: {shape: [C, pixels]}
      mean: {shape: [C]}
      variance: {shape: [C], range: [0.5, 2]}
      gain: {shape: [C]}
      bias: {shape: [C]}
      y: {shape: [C, pixels]}
sharing:
  matmul_norm: {kernels: [matmul, batchnorm], max_slowdown: 2.5}
  conv_norm: {kernels: [convlayer, batchnorm], max_slowdown: 2.5}
  all_three: {kernels: [matmul, convlayer, batchnorm], weights: {matmul: 2}, max_slowdown: 5}
