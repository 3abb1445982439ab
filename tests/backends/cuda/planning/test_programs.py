"""The cheapest offers for the sample programs, with their traffic as the emulator counts it."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from originals import shared_cache
from tilewright.backends.cuda.planning.programs import group_offers
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.emitting import emit_recipe
from tilewright.config.load import load_config
from tilewright.emulator.executor import Schedule
from tilewright.emulator.memory import allocate_copy
from tilewright.emulator.programs import compile_program
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.programs.parse import parse_program
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.problem.binding import bind
from tilewright.schedule.steps.common import Specialise
from tilewright.transforms.normalise.symbols import widest
from tilewright.transforms.programs.normalise import normal_form

CONFIG = Path(__file__).parents[4] / "benchmarks" / "programs" / "config.yaml"
GPU = describe_architecture("sm_80")
SMALL = {"rows": 130, "cols": 136, "h": 130, "w": 136}  # Some tiles still lie in the interior.


@cache
def sample(name):
    spec = load_config(CONFIG).kernels[name]
    problem = bind(parse_program(spec.source, name).kernel, spec)
    survey = ProgramSurvey(problem, normal_form(problem.kernel))
    return spec, problem, list(group_offers(survey, GPU))


def saving(offer, offers):
    return sum(it.ms for it in offers if not it.kind and it.sites[0] in offer.sites) - offer.ms


def counted(text, entry, problem):
    rng, arguments = np.random.default_rng(0), {}
    for it in problem.kernel.parameters:
        type = np.dtype(it.type.value)
        if it.is_array:
            arguments[it.name] = allocate_copy(rng.random(problem.sizes[it.name]).astype(type))
        else:
            arguments[it.name] = type.type(problem.scalars[it.name])
    program = compile_program(text, entry, shared_cache(), watched=True)
    return arguments, program.run(arguments, Schedule(counted=True), (), problem.scratch).traffic


@pytest.mark.parametrize("name", ["yee", "plate", "corners"])
def test_the_cheapest_offer_moves_at_most_half_the_bytes(name):
    spec, problem, offers = sample(name)
    best = max(offers, key=lambda offer: saving(offer, offers))
    recipe = Specialise.leaving(widest(problem)), *best.rewrites(())
    small = bind(problem.kernel, spec, {n: SMALL.get(n, it) for n, it in spec.scalars.items()})
    text = Original(spec.source, name, "cuda", is_program=True).text()
    wanted, before = counted(text, name, small)
    got, after = counted(*emit_recipe(problem, recipe, GPU).for_emulator, small)
    for array in problem.sizes.keys() - problem.scratch:
        np.testing.assert_array_equal(got[array], wanted[array])
    share = after.compulsory_sectors / before.compulsory_sectors
    alone = sum(it.moved_bytes for it in offers if not it.kind and it.sites[0] in best.sites)
    assert share <= 0.5
    assert best.moved_bytes / alone == pytest.approx(share, rel=0.25)
    assert not after.bank_conflicts


def test_every_site_has_an_offer_of_its_own_and_every_group_fits():
    _, _, offers = sample("corners")
    alone = [site for offer in offers if not offer.kind for site in offer.sites]
    assert sorted(alone) == sorted({site for offer in offers for site in offer.sites})
    assert all(offer.bytes <= offer.capacity for offer in offers)


def test_a_group_holds_only_temporaries_that_no_other_site_touches():
    held = {it.sites: {hold.array for hold in it.holds} for it in sample("corners")[2]}
    assert held[max(held, key=len)] == {"gx", "gy", "product", "xx", "yy", "xy"}
    assert not held["gradients", "multiply", "window"]
