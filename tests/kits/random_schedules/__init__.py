"""Seeded group kernels as GPU programmers write them: cooperative copies, trees and scans.

Each takes `(const T* a, const T* b, T* out, int n, int m)`. Its results are exact for inputs that
are whole numbers within `LARGEST`, in whichever order it adds them. Some are near misses.
"""

import random

from random_schedules import copies, scans, trees
from random_schedules.spelling import Miss, Sample, Writer

__all__ = ["FORMS", "LARGEST", "Miss", "Sample", "random_schedule"]

LARGEST = 200
FORMS = [
    (idiom, form)
    for idiom, module in (("copy", copies), ("reduction", trees), ("scan", scans))
    for form in module.FORMS
]


def random_schedule(seed, miss=None):
    """The kernel `k<seed>`. The seeds take the forms in turn, so that a few cover them all."""
    idiom, form = FORMS[seed % len(FORMS)]
    writer = Writer(random.Random(seed), f"k{seed}", miss)
    return writer.finish(idiom, form.__name__, form(writer))
