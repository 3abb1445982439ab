"""The BLAS routine for each workload that has one, called through NumPy. Each writes in place."""

import numpy as np


def matmul(A, B, C, **_):
    np.matmul(A, B, out=C)


def covariance(data, mean, cov, N, **_):
    centred = data - mean
    np.matmul(centred.T, centred, out=cov)  # NumPy sees the symmetry, and does half the work.
    cov /= N - 1


def matvec(A, x, y, **_):
    y += A @ x
