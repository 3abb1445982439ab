"""Programs from text, and a comparison of their rewritten forms with that text as g++ built it."""

import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np

from libraries import build_cpu_library
from originals import scratch, shared_cache
from tilewright.analysis.programs.pointers import allocations_in, launches_in
from tilewright.backends import describe_target
from tilewright.backends.emitting import apply_recipe, emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.emulator.programs import compile_program
from tilewright.frontend.programs.parse import parse_program
from tilewright.problem.binding import bind
from tilewright.problem.spec import ONCE, ArraySpec, KernelSpec
from tilewright.schedule.steps.common import Specialise
from tilewright.transforms.normalise.symbols import widest

MARGIN = 64  # elements on both sides of an array, which must stay as they are


class Program:
    """`arrays` gives each length as an expression. Those named in `scratch` are not compared."""

    def __init__(self, text, scalars, arrays, scratch_arrays=(), relaxed=True, entry="run"):
        self.text, self.entry = text, entry
        source = Path(tempfile.mkdtemp(dir=scratch().name)) / "program.cu"
        source.write_text(text)
        self.spec = KernelSpec(
            name=entry,
            source=source,
            scalars=scalars,
            launch=ONCE,
            arrays={n: ArraySpec((it,), scratch=n in scratch_arrays) for n, it in arrays.items()},
            relaxed=relaxed,
            is_program=True,
        )
        self.problem = bind(parse_program(source, entry).kernel, self.spec)

    def recipe(self, steps):
        return Specialise.leaving(widest(self.problem)), *steps

    def after(self, *steps):
        return apply_recipe(self.problem, self.recipe(steps))

    @cached_property
    def original(self):
        return compile_program(self.text, self.entry, shared_cache())

    def assert_agrees(self, steps, *others):
        """At the configured scalars and with each of `others`, all of which the guard must admit."""
        emitted = emit_recipe(self.problem, self.recipe(steps), describe_target("cpu", cores=2))
        library = build_cpu_library(emitted, self.problem.relaxed, shared_cache())
        entry = load_entry(library, emitted.entry, self.problem.kernel.parameters)
        for other in ({}, *others):
            scalars = {**self.spec.scalars, **other}
            assert emitted.specialisation.admits(scalars), (other, emitted.specialisation.limits)
            self.compare(entry, bind(self.problem.kernel, self.spec, scalars))

    def compare(self, entry, problem):
        rng, wanted, got, padded = np.random.default_rng(0), {}, {}, {}
        for parameter in problem.kernel.parameters:
            name, type = parameter.name, np.dtype(parameter.type.value)
            if name in problem.defaulted:
                got[name] = np.array(parameter.default, type)
            elif parameter.is_array:
                values = rng.uniform(1, 2 if type.kind == "f" else 5, problem.sizes[name] + 2 * MARGIN)
                padded[name] = values.astype(type), values.astype(type)
                wanted[name], got[name] = (it[MARGIN:-MARGIN] for it in padded[name])
            else:
                wanted[name] = got[name] = type.type(problem.scalars[name])
        self.original.run(wanted, scratch=problem.scratch)
        entry.bind(list(got.values()), problem.launch)()
        for name in padded.keys() - problem.scratch:
            right, ours = padded[name]
            tolerance = 1e-4 * np.abs(right).max() if problem.relaxed else 0
            np.testing.assert_allclose(ours, right, 0, tolerance, err_msg=f"{name} {problem.scalars}")


def sites(program):
    return [launch.kernel.name for launch in launches_in(program.body)]


def allocations(program):
    return list(allocations_in(program.body))
