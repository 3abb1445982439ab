"""Random tables of variants by shares, for the integer program's benchmark and its tests."""

import numpy as np
from tilewright.colocate.model import Profile
from tilewright.colocate.shares import reach


def random_profile(random: np.random.Generator, slots: int, variants: int) -> Profile:
    """Anything from bound by arithmetic to bound by memory, with the noise of waves."""
    parts = np.arange(1, slots + 1) / slots
    memory = random.choice([0.0, random.random(), 1.0])
    curve = 1 / ((1 - memory) / parts ** random.uniform(0.6, 1) + memory / [*map(reach, parts)])
    curves = curve * random.uniform(0.8, 1.05, (variants, slots))
    bandwidth = np.minimum(memory * curves.max(axis=0), 1)
    throughputs = {f"v{number}": own.tolist() for number, own in enumerate(curves)}
    return Profile(throughputs, bandwidth.tolist(), random.choice([1.0, 1.0, 2.0, 0.5]))
