"""The BLAS routine for each kernel that has one, called through NumPy. Each writes in place."""

import numpy as np


def gemm_nt(A, B, C, alpha, beta, **_):
    C *= beta
    C += alpha * (A @ B.T)


def tiledmm(A, B, C, **_):
    np.matmul(A, B, out=C)
