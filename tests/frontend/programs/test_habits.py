"""Host code in many styles computes what its own text does, as g++ builds that."""

from pathlib import Path

import numpy as np
import pytest
from libraries import build_cpu_library
from originals import shared_cache
from tilewright import ir
from tilewright.analysis.programs.pointers import launches_in, pointers_at
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.emulator.programs import compile_program
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.programs.parse import parse_program
from tilewright.ir.serialise import kernel_from_rows, kernel_to_rows
from tilewright.ir.walk import statements
from tilewright.problem.binding import bind
from tilewright.problem.spec import ONCE, ArraySpec, KernelSpec
from tilewright.transforms.normalise.jumps import remove_jumps

SOURCE = Path(__file__).with_name("habits.cu")
SPEC = KernelSpec(
    name="everything",
    source=SOURCE,
    scalars={"n": 19, "steps": 5},
    launch=ONCE,
    arrays={"a": ArraySpec(("n",)), "b": ArraySpec(("n",))},
    is_program=True,
)


@pytest.fixture(scope="module")
def parsed():
    return parse_program(SOURCE, "everything")


def test_it_agrees_with_its_text_at_any_size_and_number_of_steps(parsed):
    emitted = emit_recipe(bind(parsed.kernel, SPEC), (), describe_target("cpu", cores=1))
    library = build_cpu_library(emitted, False, shared_cache())
    entry = load_entry(library, emitted.entry, parsed.kernel.parameters)
    text = Original(SOURCE, "everything", "cuda", adapter=parsed.adapter, is_program=True)
    original = compile_program(text.text(), text.kernel_expression, shared_cache())
    for n, steps in [(19, 5), (19, 0), (2, 1), (32, 2), (11, 8)]:
        given = np.random.default_rng(n).integers(0, 100, (2, n), np.int32)
        wanted, got = given.copy(), given.copy()
        numbers = {"n": np.int32(n), "steps": np.int32(steps), "left_alone": np.int32(n + 1)}
        original.run({"a": wanted[0], "b": wanted[1], **numbers})
        entry.bind([*got, *numbers.values()], ir.Launch((1, 1, 1), (1, 1, 1)))()
        assert (got == wanted).all() and (got != given).any(), (n, steps)


def test_only_a_global_that_the_host_never_names_is_a_parameter(parsed):
    defaults = {parameter.name: parameter.default for parameter in parsed.kernel.parameters}
    assert defaults == {"a": (), "b": (), "n": (), "steps": (), "left_alone": (7,)}


def test_the_branches_for_failed_calls_are_gone(parsed):
    assert not [it for it in statements(parsed.kernel.body) if isinstance(it, ir.Stop | ir.Print)]


def test_alternating_arrays_are_known_to_differ(parsed):
    body = remove_jumps(parsed.kernel).body
    of_two, of_three, *_ = (it for it in statements(body) if isinstance(it, ir.While))
    at, launches = pointers_at(body), list(launches_in(of_two.body))
    assert len(launches) == 4  # The two sides of the branch have become one.
    for launch in (*launches, next(launches_in(of_three.body))):
        assert not at[id(launch)].may_alias(*(it.array for it in launch.arguments[:2]))


def test_it_survives_its_table(parsed):
    assert kernel_from_rows(kernel_to_rows(parsed.kernel)) == parsed.kernel
