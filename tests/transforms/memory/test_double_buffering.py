import pytest
from tilewright.ir import For, If, Scalar, Store, Var
from tilewright.ir.build import integer
from tilewright.ir.evaluate import evaluate
from tilewright.transforms.memory.double_buffering import Rotation

TRIP = Var("trip", Scalar.I32)


def run(body, trip, memory):
    for stmt in body:
        if isinstance(stmt, If):
            run(stmt.then if evaluate(stmt.condition, {"trip": trip}, {}) else (), trip, memory)
        else:
            index, value = (int(evaluate(e, {"trip": trip}, {})) for e in (stmt.index, stmt.value))
            memory[index] = value


@pytest.mark.parametrize("slots", [2, 3, 4])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_each_trip_finds_its_own_fill_and_none_is_made_past_the_end(slots, count):
    fill, memory = (Store("tile", integer(1), TRIP),), {}
    rotation = Rotation(For(TRIP, integer(count), ()), {"tile": 4}, slots)
    for first in rotation.prologue(fill):
        run(first, -1, memory)
    (use,) = rotation.in_slot(fill, TRIP)
    for trip in range(count):
        run(rotation.ahead(fill), trip, memory)
        assert memory[int(evaluate(use.index, {"trip": trip}, {}))] == trip
    assert sorted(memory.values()) == list(range(count))[-slots:]
