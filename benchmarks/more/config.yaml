# Kernels in other styles and fields than ../workloads, at sizes that no tile divides.
# Every kernel exists as CUDA (.cu) and as OpenCL (.cl). The sizes suit two CPU cores.
kernels:
  gemm_nt:
    source: gemm_nt.cu
    scalars: {M: 517, N: 493, K: 601, alpha: 1.5, beta: 0.5}
    launch: {threads: [M * N], block: [256]}
    arrays:
      A: {shape: [M, K]}
      B: {shape: [N, K]}
      C: {shape: [M, N]}
  bilateral:
    source: bilateral.cl
    scalars: {height: 701, width: 1021, radius: 3, sigma_space: 2.0, sigma_value: 0.25}
    launch: {threads: [width, height], block: [16, 16]}
    arrays:
      image: {shape: [height, width], range: [0, 1]}
      out: {shape: [height, width]}
  wave3d:
    source: wave3d.cu
    scalars: {nx: 251, ny: 203, nz: 187, dt: 0.2}
    launch: {threads: [nx, ny, nz], block: [32, 4, 2]}
    arrays:
      now: {shape: [nz, ny, nx]}
      previous: {shape: [nz, ny, nx]}
      speed: {shape: [nz, ny, nx], range: [1, 2]}
      coeff: {shape: [5]}
  editdist:
    source: editdist.cl
    scalars: {n_reads: 20011, read_length: 101, adapter_length: 33}
    launch: {threads: [n_reads], block: [128]}
    arrays:
      reads: {shape: [n_reads, read_length], range: [0, 4]}
      adapter: {shape: [adapter_length], range: [0, 4]}
      distance: {shape: [n_reads]}
  tiledmm:
    source: tiledmm.cu
    scalars: {M: 611, N: 587, K: 533}
    launch: {threads: [N, M], block: [16, 16]}
    arrays:
      A: {shape: [M, K]}
      B: {shape: [K, N]}
      C: {shape: [M, N]}
  ljforce:
    source: ljforce.cu
    scalars: {n: 3001, box: 15.5, cutoff: 2.5}
    launch: {threads: [n], block: [128]}
    arrays:
      pos: {shape: [n, 3], range: [0, box]}
      force: {shape: [n, 3]}
  backproject:
    source: backproject.cl
    scalars: {size: 363, n_angles: 91, n_bins: 519}
    launch: {threads: [size, size], block: [16, 16]}
    arrays:
      sinogram: {shape: [n_angles, n_bins], range: [0, 1]}
      theta: {shape: [n_angles], range: [0, 3.14159]}
      slice: {shape: [size, size]}
  life:
    source: life.cl
    scalars: {rows: 1999, cols: 2503}
    launch: {threads: [rows * cols], block: [256]}
    arrays:
      grid: {shape: [rows, cols], range: [0, 2]}
      next: {shape: [rows, cols]}
  convlayer:
    source: convlayer.cu
    scalars: {in_channels: 37, out_channels: 43, H: 109, W: 117}
    launch: {threads: [W, H, out_channels], block: [16, 16, 1]}
    arrays:
      input: {shape: [in_channels, H, W]}
      weight: {shape: [out_channels, in_channels, 3, 3]}
      bias: {shape: [out_channels]}
      output: {shape: [out_channels, H, W]}
  periodogram:
    source: periodogram.cl
    scalars: {n_samples: 1531, n_freqs: 5003, df: 0.001}
    launch: {threads: [n_freqs], block: [128]}
    arrays:
      times: {shape: [n_samples], range: [0, 90]}
      flux: {shape: [n_samples]}
      power: {shape: [n_freqs]}
