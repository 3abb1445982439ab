from copy import copy

from tilewright.ir.build import Names


def test_names_skip_those_that_are_taken_or_reserved():
    names = Names(["x", "x_3"], separator="_", is_reserved={"int"}.__contains__)
    wishes = ["x", "x", "int", "y"]
    assert list(map(names.fresh, wishes)) == ["x_2", "x_4", "int_2", "y"]


def test_a_copy_of_names_leaves_the_original_as_it_was():
    names = Names(["x"])
    assert [names.fresh("x"), copy(names).fresh("x"), names.fresh("x")] == ["x2", "x3", "x3"]
