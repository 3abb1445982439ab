"""Kernels of kinds that the random ones lack, under random recipes for both targets."""

import random

import pytest
from agreement import assert_agrees
from random_recipes import random_recipe
from small_kernels import Small
from tilewright.backends import describe_target

KERNELS = {
    "bool arrays": Small(
        """bool b = a[i]; for (int k = 0; k < 9; k++) b = b != a[i + k];
           out[i] = b && a[3 * i]; if (a[pick[i]]) more[i] = !more[i];""",
        type="bool",
    ),
    "small integers": Small(
        """signed char s = a[i]; for (signed char k = 0; k < a[i] / 9; k++) s += a[k] * 3;
           out[i] = s < a[i + 1] ? s / -3 : s >> 2; more[i] = a[a[i]];""",
        type="signed char",
    ),
    "past 32 bits": Small(
        """long long s = (i - 20) * 3000000000LL; out[i] = s / 7 + s % a[i] + (s >> 33);
           for (long long k = s; k < s + pick[i]; k++) more[i] += k;""",
        type="long long",
    ),
    "signed zeros and NaN": Small(
        """float z = pick[i] > 3 ? -0.0f : 0.0f, q = z / z; out[i] = 1 / z > 0 ? 1 : 2;
           more[i] = !(q < a[i]) ? fminf(q, 3) + copysignf(2, z) : 0;""",
        type="float",
    ),
    "loops of one name": Small(
        """for (int h = 1; h < 40; h *= 3) for (int k = 0; k < h; k++) out[i] += a[i + k] * h;"""
    ),
    "a border": Small("if (i > 0 && i < N - 1) out[i] = a[i - 1] + a[i + 1]; else out[i] = a[i];"),
    "one work-item": Small("for (int k = 0; k < N - 1; k++) out[i]++; more[i / N] = 1;", n=1),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_random_recipe_agrees_with_the_original(name):
    small, rng = KERNELS[name], random.Random(name)
    for target in (describe_target("cpu", 2), describe_target("cuda:sm_90", 2)):
        recipe = random_recipe(small.problem, target, rng)
        assert_agrees(small.text, **small.config(), recipe=recipe, target=target)
