from tilewright.schedule.shapes import LoopSchedule, Shape, Tiling

PRODUCT = Shape.over(Tiling("col", 16, 2), Tiling("row", copies=6, tiles=8), Tiling(""), resident=2)


def test_each_loop_has_its_own_schedule_whichever_came_first():
    one = PRODUCT.with_loop("k", chunk=64).with_loop("j", slide=True).with_loop("k", lockstep=True)
    other = PRODUCT.with_loop("j", slide=True).with_loop("k", chunk=64, lockstep=True)
    assert one == other
    assert (one.of("k").chunk, one.of("j").chunk, one.sliding) == (64, 0, ("j",))
    assert one.with_loop("j", slide=False).loops == (LoopSchedule("k", chunk=64, lockstep=True),)


def test_a_shape_is_stored_flat_and_comes_back_equal():
    shape = PRODUCT.with_axis("plane", copies=4).with_loop("k", chunk=8, lockstep=True)
    assert shape.stated() == {
        **{"axis": "col", "lanes": 16, "copies": 2, "second": "row", "second_copies": 6},
        **{"second_tiles": 8, "third": "plane", "third_copies": 4},
        **{"chunk k": 8, "lockstep k": 1, "resident": 2},
    }
    assert Shape.from_stated(shape.stated()) == shape
    assert shape.block() == {"col": 32, "row": 48, "plane": 4}


def test_shapes_that_schedule_different_loops_have_the_same_coordinates():
    cut, spread = PRODUCT.with_loop("k", chunk=8), PRODUCT.with_loop("j", lanes=32)
    one, other = (shape.coordinates(["j", "k"]) for shape in (cut, spread))
    assert {name: (one[name], other[name]) for name in one | other if one[name] != other[name]} == {
        "chunk k": (8, 0),
        "lanes j": (1, 32),
    }
