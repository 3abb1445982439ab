import random
from itertools import product

import pytest
from tilewright.transforms.warps.mapping import GAP, Operation, map_to_warps


def length(operations, chosen, warps):
    loads = {}
    for operation, warp in zip(operations, chosen, strict=True):
        loads.setdefault(operation.step, [0] * warps)[warp] += operation.work
    return sum(map(max, loads.values()))


def keeps_registers_even(operations, chosen, warps):
    owners = {
        (op.element, w) for op, w in zip(operations, chosen, strict=True) if op.element is not None
    }
    elements = {element for element, _ in owners}
    return len(owners) == len(elements) == len({(e // warps, warp) for e, warp in owners})


def test_the_program_beats_the_greedy_start():
    mapped = map_to_warps([Operation(0, work) for work in (30, 30, 20, 20, 20)], 2)
    assert (mapped.greedy_length, mapped.length) == (70, 60)


@pytest.mark.parametrize("seed", range(6))
def test_a_small_graph_gets_the_best_of_all_mappings(seed):
    draw = random.Random(seed)
    operations = [
        Operation(draw.randrange(2), draw.randint(5, 40), draw.choice([None, None, 0, 1, 2, 3]))
        for _ in range(10)
    ]
    allowed = (c for c in product(range(2), repeat=10) if keeps_registers_even(operations, c, 2))
    best = min(length(operations, chosen, 2) for chosen in allowed)
    mapped = map_to_warps(operations, 2)
    assert keeps_registers_even(operations, mapped.warps, 2)
    assert length(operations, mapped.warps, 2) == mapped.length <= best / (1 - GAP)


def test_a_large_graph_falls_back_on_the_greedy_mapping_and_stays_balanced():
    draw = random.Random(0)
    operations = [Operation(n % 5, draw.randint(5, 90)) for n in range(2000)]
    operations += [Operation(n % 5, draw.randint(5, 90), n % 88) for n in range(400)]
    mapped = map_to_warps(operations, 16)
    assert keeps_registers_even(operations, mapped.warps, 16)
    assert mapped.length <= mapped.greedy_length <= 1.02 * mapped.work / 16
