"""What each kernel computes, in float64 NumPy.

A reference takes the kernel's arguments by name, as they are before the launch, and returns
the arrays that the kernel writes.
"""

from itertools import product

import numpy as np


def gemm_nt(A, B, C, alpha, beta, **_):
    return {"C": alpha * A @ B.T + beta * C}


def bilateral(image, height, width, radius, sigma_space, sigma_value, **_):
    padded, inside = np.pad(image, radius), np.pad(np.ones_like(image), radius)
    total, weights = np.zeros_like(image), np.zeros_like(image)
    for dy, dx in product(range(-radius, radius + 1), repeat=2):
        window = np.s_[radius + dy : radius + dy + height, radius + dx : radius + dx + width]
        far = (dx**2 + dy**2) / sigma_space**2 + (padded[window] - image) ** 2 / sigma_value**2
        weight = inside[window] * np.exp(-far / 2)
        total += weight * padded[window]
        weights += weight
    return {"out": total / weights}


def wave3d(now, previous, speed, coeff, dt, **_):
    laplacian = 3 * coeff[0] * now
    for r, sign, axis in product(range(1, 5), (-1, 1), range(3)):
        laplacian += coeff[r] * np.roll(now, sign * r, axis)
    inner = (slice(4, -4),) * 3
    result = previous.copy()
    result[inner] = (2 * now - previous + (speed * dt) ** 2 * laplacian)[inner]
    return {"previous": result}


def editdist(reads, adapter, n_reads, adapter_length, **_):
    steps = np.arange(adapter_length + 1)[:, None]
    row = np.repeat(steps, n_reads, axis=1)
    for bases in reads.T:
        matched = np.minimum(row[1:] + 1, row[:-1] + (adapter[:, None] != bases))
        row = np.minimum.accumulate(np.vstack([row[0] + 1, matched]) - steps) + steps
    return {"distance": row[-1]}


def tiledmm(A, B, **_):
    return {"C": A @ B}


def ljforce(pos, box, cutoff, **_):
    force = np.empty_like(pos)
    for i, position in enumerate(pos):
        offset = position - pos
        offset -= box * np.rint(offset / box)
        r2 = (offset**2).sum(1)
        inv2 = 1 / (r2 + 0.5)
        force[i] = (24 * inv2**4 * (2 * inv2**3 - 1) * (r2 < cutoff**2)) @ offset
    return {"force": force}


def backproject(sinogram, theta, size, n_angles, n_bins, **_):
    x, bins = np.arange(size) - (size - 1) / 2, np.arange(n_bins) - (n_bins - 1) / 2
    smears = (
        np.interp(x * np.cos(angle) + x[:, None] * np.sin(angle), bins, projection, 0, 0)
        for angle, projection in zip(theta, sinogram, strict=True)
    )
    return {"slice": sum(smears) * np.pi / n_angles}


def life(grid, **_):
    alive = sum(np.roll(grid, step, (0, 1)) for step in product((-1, 0, 1), repeat=2)) - grid
    return {"next": ((alive == 3) | (alive == 2) & (grid != 0)).astype(int)}


def convlayer(input, weight, bias, H, W, **_):
    padded = np.pad(input, ((0, 0), (1, 1), (1, 1)))
    taps = (
        np.tensordot(weight[:, :, i, j], padded[:, i : i + H, j : j + W], 1)
        for i, j in product(range(3), repeat=2)
    )
    return {"output": np.maximum(bias[:, None, None] + sum(taps), 0)}


def periodogram(times, flux, n_samples, n_freqs, df, **_):
    phase = np.outer(2 * np.pi * df * np.arange(1, n_freqs + 1), times)
    return {"power": ((np.cos(phase) @ flux) ** 2 + (np.sin(phase) @ flux) ** 2) / n_samples}
