"""An atomic stays indivisible for at least the threads that the source names."""

import re

import pytest
from small_kernels import Small, in_threads
from tilewright.backends import describe_target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps.common import Cooperate, Privatise, Specialise

INTEGERS = """atomicAdd_system(&out[pick[i]], 1); atomicMax_block(&more[0], i);
    atomicInc_system((unsigned*)&more[100], 7u); atomicOr(&more[101], i);"""


def atomics_of(small, recipe):
    emitted = emit_recipe(small.problem, recipe, describe_target("cuda:sm_80", cores=1))
    compile_cubin(emitted.source, emitted.entry, "sm_80", relaxed=True)
    return re.findall(r"\batomic(\w+)\(", emitted.source)


@pytest.mark.parametrize(
    ("small", "wanted"),
    [
        (Small(INTEGERS), ["Add_system", "Max_block", "CAS_system", "Or"]),
        (Small("atomicExch_system(&out[i], a[i]);", type="float"), ["Exch_system"]),
    ],
)
def test_the_general_mapping_keeps_each_scope(small, wanted):
    assert atomics_of(small, GENERAL) == wanted


def test_new_blocks_widen_a_scope_and_never_narrow_it():
    recipe = Specialise(), *in_threads(32), Privatise("out"), Cooperate()
    in_shared, *others = atomics_of(Small(INTEGERS), recipe)
    assert in_shared == "Add" and others == ["Add_system", "Max", "CAS_system", "Or", "Add_system"]
