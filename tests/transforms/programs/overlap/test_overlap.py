"""Fused programs run in the emulator, which watches for races, and must equal their own text."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from originals import shared_cache
from tilewright.analysis.programs.pointers import allocations_in, launches_in
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.emitting import apply_recipe, emit_recipe
from tilewright.emulator.executor import Schedule
from tilewright.emulator.memory import allocate_copy
from tilewright.emulator.programs import compile_program
from tilewright.frontend.parse import SourceFile
from tilewright.frontend.programs.kernels import Kernels
from tilewright.frontend.programs.parse import HostFile
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE
from tilewright.problem.binding import bind
from tilewright.problem.spec import ONCE, ArraySpec, KernelSpec
from tilewright.schedule.recipe import from_json, to_json
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.overlap import OverlapTiles
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.symbols import widest

SOURCE = Path(__file__).with_name("stencils.cu")
SCALARS = {"rows": 41, "cols": 43, "layers": 18, "steps": 7, "radius": 2, "first": 0}
SHAPES = {
    **dict.fromkeys(("wave", "probe"), ("steps",)),
    **dict.fromkeys(("old", "now", "next"), ("cols",)),
    "ex": ("rows", "cols + 1"),
    "ey": ("rows + 1", "cols"),
    "pairs": ("rows", "cols", "2"),
    "changes": ("1",),
}
WINDOW = (16, 16), 4


def tiles(sites, depth=1, window=WINDOW, reuses=False):
    return OverlapTiles(tuple(sites.split()), depth, *window, reuses)


# Each is named after its host function, and then after what is special about it.
CASES = {
    "copied_back": tiles("relax copy_to_a", 3),
    "swapped": tiles("relax", 3),
    "swapped_even": tiles("relax", 2, reuses=True),
    "there_and_back_fixed": tiles("relax relax_2", 2),
    "branching": tiles("relax damp", 2),
    "clamped": tiles("heat", 3),
    "red_black": tiles("colour", 3),
    "staggered": tiles("electric magnetic", 2),
    "blurred": tiles("across down across_2"),
    "string": tiles("vibrate hold_ends listen", 3, ((16,), 2)),
    "solid": tiles("spread spread_2", 1, ((8, 8, 16), 4)),
    "converging": tiles("relax count_changes"),
    "counting": tiles("relax_and_count", 2),
    "members": tiles("collide stream", 2),
    "used_later": tiles("down down_2"),
    "periodic": tiles("wrap", 3),
    "ghost_rows": tiles("ghosts relax", 2, ((24, 16), 4)),
    "named_like_the_axes": tiles("weigh", 2),
    "two_twins": tiles("note couple decay"),
    "marching": tiles("march", 3),
}
# With tiles of 10 and 12 cells, some of these leave one row or column to the last tile.
OTHER_SCALARS = [
    {"rows": 37, "cols": 31, "layers": 5, "steps": 4, "radius": 1},
    {"rows": 11, "cols": 25, "layers": 3, "steps": 9, "first": 1},
    {"rows": 9, "cols": 8, "layers": 9, "steps": 0},
]


@cache
def host_file():
    return HostFile(Kernels([SourceFile(SOURCE, (), {}, DEFAULT_ARCHITECTURE)]))


@cache
def program_of(case):
    entry = case.removesuffix("_even").removesuffix("_fixed")
    kernel = host_file().parse(entry).kernel
    grid = ("layers", "rows", "cols")[entry != "solid" :]
    arrays = {p.name: ArraySpec(SHAPES.get(p.name, grid)) for p in kernel.parameters if p.is_array}
    scalars = {p.name: SCALARS[p.name] for p in kernel.parameters if not p.is_array}
    given = {"scalars": scalars, "launch": ONCE, "arrays": arrays, "is_program": True}
    return kernel, KernelSpec(name=entry, source=SOURCE, **given)


def problem_of(case, **scalars):
    kernel, spec = program_of(case)
    return bind(kernel, spec, {n: scalars.get(n, value) for n, value in spec.scalars.items()})


def recipe_of(case, step):
    symbols = widest(problem_of(case))
    start = Specialise(("steps",)) if case.endswith("_fixed") else Specialise.leaving(symbols)
    return from_json(to_json((start, step)))


def rewritten(case, step=None):
    return apply_recipe(problem_of(case), recipe_of(case, step or CASES[case]))


@cache
def emitted(case):
    gpu = describe_architecture("sm_80")
    return emit_recipe(problem_of(case), recipe_of(case, CASES[case]), gpu)


@cache
def library():
    """Every case as written and as fused, since one compiler run is far quicker than forty."""
    parts, calls = ['#pragma GCC optimize("O0")', SOURCE.read_text()], []
    for number, case in enumerate(CASES):
        kernel, (text, entry) = problem_of(case).kernel, emitted(case).for_emulator
        text = text.replace('extern "C" ', "") + f"constexpr auto call = &{entry};"
        parts.append(f"namespace of_{case} {{\n{text}\n}}\n#undef allocate")
        given = ", ".join(
            f"({p.type.c_name}*)array{n}" if p.is_array else p.name
            for n, p in enumerate(kernel.parameters)
        )
        calls.append(f"if (which == {2 * number}) {kernel.name}({given});")
        calls.append(f"if (which == {2 * number + 1}) of_{case}::call({given});")
    signature = [*(f"void* array{n}" for n in range(4)), *(f"int {n}" for n in (*SCALARS, "which"))]
    parts.append(f"void chosen({', '.join(signature)}) {{ {' '.join(calls)} }}")
    return compile_program("\n".join(parts), "chosen", shared_cache(), watched=True)


def run(case, scalars, *, fused):
    problem, rng = problem_of(case, **scalars), np.random.default_rng(0)
    arrays = [
        allocate_copy(rng.random(problem.sizes[p.name]).astype(p.type.value))
        for p in problem.kernel.parameters
        if p.is_array
    ]
    arrays += [np.zeros(1) for _ in range(4 - len(arrays))]
    numbers = SCALARS | scalars | {"which": 2 * list(CASES).index(case) + fused}
    arguments = {f"array{n}": array for n, array in enumerate(arrays)}
    arguments |= {name: np.int32(value) for name, value in numbers.items()}
    return arrays, library().run(arguments, Schedule(backward=bool(numbers["steps"] % 2))).launches


@pytest.mark.parametrize("case", CASES)
def test_fused_launches_leave_every_array_as_the_original_does(case):
    others = [{"steps": 0}, {"steps": 12}] if case.endswith("_fixed") else OTHER_SCALARS
    for scalars in ({}, *others):
        assert emitted(case).specialisation.admits(problem_of(case, **scalars).scalars)
        (wanted, _), (got, _) = (run(case, scalars, fused=fused) for fused in (False, True))
        for right, ours in zip(wanted, got, strict=True):
            np.testing.assert_array_equal(ours, right, err_msg=str(scalars))


@pytest.mark.parametrize(
    ("case", "scalars", "launches"),
    [
        ("swapped", {"steps": 7}, 3),  # two fused ones, and the trip that fills the other buffer
        ("swapped", {"steps": 3}, 3),
        ("staggered", {"steps": 4}, 2),
        ("staggered", {"steps": 7}, 3 + 3 + 2),  # three arrays are copied back
        ("branching", {"steps": 5}, 2 + 2),
        ("branching", {"steps": 5, "first": 1}, 5 + 2),  # The branches go otherwise.
        ("blurred", {}, 1),
    ],
)
def test_the_host_makes_as_many_fused_launches_as_the_trips_allow(case, scalars, launches):
    assert run(case, scalars, fused=True)[1] == launches


def test_temporaries_vanish_unless_a_later_launch_reads_them():
    assert not allocations_in(rewritten("blurred").body)
    assert list(allocations_in(rewritten("used_later").body)) == ["first"]


def test_only_arrays_that_are_updated_in_place_get_a_second_copy():
    assert not allocations_in(rewritten("swapped").body)
    assert set(allocations_in(rewritten("staggered").body)) == {"ex_twin", "ey_twin", "hz_twin"}
    assert set(allocations_in(rewritten("two_twins").body)) == {"pairs_twin", "a_twin"}


def test_a_radius_that_is_an_argument_is_assumed_not_to_grow():
    assert not emitted("blurred").specialisation.admits(SCALARS | {"radius": 3})


def test_a_halo_is_assumed_not_to_go_round_the_grid():
    assert not emitted("periodic").specialisation.admits(SCALARS | {"cols": 5})


def test_reusing_shared_memory_halves_it():
    def planes(**more):
        fused, *_ = launches_in(rewritten("swapped", tiles("relax", 3, **more)).body)
        return [it.size for it in fused.kernel.buffers if it.space.value == "shared"]

    assert (planes(), planes(reuses=True)) == ([256, 256], [256])


def line(text):
    lines = SOURCE.read_text().splitlines()
    return next(f"line {number}" for number, it in enumerate(lines, 1) if text in it)


@pytest.mark.parametrize(
    ("case", "step", "cause"),
    [
        (
            "mirrored",
            tiles("relax mirror"),
            f"{line('cols - 1 - x]')} reads `b` at no bounded .* and {line('b[at] = ')} writes it",
        ),
        ("running_on", tiles("run_on run_on_2"), "reads `a` at no bounded distance"),
        ("trading", tiles("relax trade"), f"of `b` from before .*{line('1] = first;')}"),
        ("aliased", tiles("colour colour_2"), "`a` and `other` may be one array"),
        ("converging", tiles("fill_changes relax count_changes"), "the group uses it again"),
        ("converging", tiles("fill_changes relax count_changes", 2), "the host reads `changes`"),
        ("staggered", tiles("electric", 2), "launches `electric`, `magnetic`"),
        ("blurred", tiles("across across_2"), "are not launched in a row"),
        ("blurred", tiles("across down", 2), "is not launched in a loop"),
        ("string", tiles("vibrate hold_ends listen", 2, ((16,), 2)), "must come full circle"),
        ("swapped", tiles("relax", 7), "a halo of 14 x 14 cells leaves too little"),
        ("swapped", tiles("relax", 3, ((16,), 2)), "have 2 axes"),
        ("swapped", tiles("relax", 3, ((16, 16), 3)), "no block covers the window"),
        ("swapped", tiles("nothing", 3), "no launch of `nothing`"),
    ],
)
def test_what_tiles_cannot_follow_is_refused_with_its_cause(case, step, cause):
    with pytest.raises(Illegal, match=cause):
        rewritten(case, step)
