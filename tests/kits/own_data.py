"""Runs emitted code on data of the test's own choosing, such as the ends of a type's range."""

import numpy as np
from kernels import parse_text
from originals import shared_cache
from small_kernels import in_blocks
from tilewright.backends import describe_target, target_class
from tilewright.backends.cpu.target import cpu_flags
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.ir import Launch, Problem
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps.common import Specialise, Vectorise
from tilewright.workers.cxx import build_library

# As a user might build them: multiply-adds are fused, and signed overflow stops the program.
_TRAPS = ("-fsanitize=signed-integer-overflow", "-fsanitize-undefined-trap-on-error")
_DSP_FLAGS = ("-std=c11", "-O2", "-march=native", "-ffp-contract=fast")
PATHS = ("general", "lanes", "dsp")


def program_of(text, arrays, path, language="cuda", target=None):
    """The kernel has only array arguments, and an `i` for each column of the first."""
    kernel = parse_text(text, language)
    launch = Launch((1, 1, 1), (arrays[0].shape[-1], 1, 1))
    sizes = {p.name: array.size for p, array in zip(kernel.parameters, arrays, strict=True)}
    problem = Problem(kernel, {}, sizes, launch)
    recipe = (Specialise(), *in_blocks(4), Vectorise("i", 4)) if path == "lanes" else GENERAL
    target = describe_target(target or ("dsp" if path == "dsp" else "cpu"), cores=1)
    return problem, emit_recipe(problem, recipe, target)


def run_on(path, text, *arrays, language="cuda"):
    """Returns the last array."""
    problem, emitted = program_of(text, arrays, path, language)
    flags = _DSP_FLAGS if path == "dsp" else cpu_flags(relaxed=True)
    flags = [
        *flags,
        "-fno-wrapv",
        *_TRAPS,
        f"-I{target_class('dsp' if path == 'dsp' else 'cpu').headers}",
    ]
    library = build_library([emitted.source], flags, shared_cache())
    load_entry(library, emitted.entry, problem.kernel.parameters).bind(arrays, problem.launch)()
    return arrays[-1]


def assert_within_ulp(got, exact, ulp):
    """`exact` has a wider type. Infinities, NaN and the signs of zeros must be the same."""
    with np.errstate(all="ignore"):
        rounded = exact.astype(got.dtype)
    ordinary = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~ordinary], rounded[~ordinary])
    errors = abs(got[ordinary] - exact[ordinary]) / np.spacing(abs(rounded[ordinary]))
    assert errors.max() <= ulp, (got[ordinary][errors.argmax()], exact[ordinary][errors.argmax()])
    assert (np.signbit(got) == np.signbit(rounded))[exact == 0].all()


def over_the_range(dtype, shape, seed=0):
    """Numbers of either sign, spread evenly over every exponent, subnormal ones included."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    powers = random.integers(info.minexp - info.nmant, info.maxexp, shape)
    fractions = random.uniform(1, 1.99, shape) * random.choice([-1, 1], shape)
    return np.ldexp(fractions, powers).astype(dtype)
