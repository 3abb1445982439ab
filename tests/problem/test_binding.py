from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tilewright.ir import Kernel, Launch, Parameter, Scalar
from tilewright.problem.binding import MismatchError, bind, shapes
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec

KERNEL = Kernel(
    name="pull",
    language="cuda",
    parameters=(
        Parameter("body", Scalar.F32, is_array=True, components=4),
        Parameter("count", Scalar.U32),
        Parameter("rate", Scalar.F32),
    ),
    buffers=(),
    body=(),
)
SPEC = KernelSpec(
    name="pull",
    source=Path("pull.cu"),
    scalars={"count": 1000.0, "rate": 0.1, "B": 64},
    launch=LaunchSpec(threads=("count", "3"), block=("B",), shared_bytes="4 * B"),
    arrays={"body": ArraySpec(("count",))},
)


def test_binds_scalars_in_their_types_and_rounds_the_grid_up():
    problem = bind(KERNEL, SPEC)
    assert problem.scalars == {"count": 1000, "rate": float(np.float32(0.1))}
    assert isinstance(problem.scalars["count"], int)
    assert problem.launch == Launch((16, 3, 1), (64, 1, 1), 256)
    assert problem.sizes == {"body": 4000}
    assert shapes(KERNEL, SPEC) == {"body": (1000, 4)}


def test_other_scalars_give_another_launch_even_an_empty_one():
    problem = bind(KERNEL, SPEC, {"count": 0})
    assert (problem.launch.blocks, problem.sizes) == (0, {"body": 0})


@pytest.mark.parametrize(
    ("changes", "key", "cause"),
    [
        ({"arrays": {}}, ("arrays",), "`body`.* is missing"),
        ({"arrays": {"bodi": ArraySpec(("1",))}}, ("arrays", "bodi"), "Did you mean `body`"),
        ({"scalars": {"count": 1, "raet": 1}}, ("scalars", "raet"), "Did you mean `rate`"),
        ({"scalars": {"count": 1}}, ("scalars",), "`rate`.* is missing"),
        ({"scalars": {"count": -1, "rate": 1}}, ("scalars", "count"), "from 0 to 4294967295"),
        ({"scalars": {"count": 1.5, "rate": 1}}, ("scalars", "count"), "can't be 1.5"),
        ({"scalars": {"count": 1, "rate": 1e39}}, ("scalars", "rate"), "too large for a float"),
    ],
)
def test_a_mismatch_names_its_key(changes, key, cause):
    with pytest.raises(MismatchError, match=cause) as caught:
        bind(KERNEL, replace(SPEC, **changes))
    assert caught.value.key == key
