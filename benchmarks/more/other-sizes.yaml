# Drawn at random after tuning: each integer scalar of config.yaml, times 0.7 to 1.3.
# backproject's `n_bins` grew with its `size`, so that the detector still covers the image.
backproject: {n_angles: 107, n_bins: 668, size: 467}
bilateral: {height: 704, radius: 3, width: 1229}
convlayer: {H: 99, W: 136, in_channels: 36, out_channels: 53}
editdist: {adapter_length: 38, n_reads: 19945, read_length: 91}
gemm_nt: {K: 744, M: 602, N: 537}
life: {cols: 2783, rows: 2023}
ljforce: {n: 3733}
periodogram: {n_freqs: 4524, n_samples: 1254}
tiledmm: {K: 419, M: 740, N: 488}
wave3d: {nx: 218, ny: 222, nz: 137}
