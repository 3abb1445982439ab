from small_kernels import Small, in_blocks, trips
from tilewright.backends.emitting import apply_recipe
from tilewright.ir import Binary, Binding
from tilewright.ir.walk import expressions, loops_in
from tilewright.schedule.steps.common import Bind, Specialise


def counts(small):
    return [count for _, count in trips(small.after())]


def test_a_flattened_index_becomes_two_axes():
    small = Small("out[i % 12 * 50 + i / 12] = a[i];", n=60)
    assert counts(small) == [5, 12]
    small.assert_agrees(Bind((trips(small.after())[0][0],), "blocks"))


def test_a_division_of_floats_is_no_axis():
    assert counts(Small("out[i] = i / (float)N + i / 8.5f;", type="float")) == [37]


def test_a_grid_stride_loop_joins_the_grid():
    small = Small("for (int k = i; k < 200; k += 48) out[k] = a[k];", guarded=False)
    assert trips(small.after()) == [("i", 200)]
    small.assert_agrees(*in_blocks(8))


def test_a_loop_whose_trips_feed_each_other_stays():
    body = "for (int k = 0; k < 6; k++) out[i + 48 * k + 48] = out[i + 48 * k] + 1;"
    assert counts(Small(body, guarded=False)) == [48, 6]


ROWS_IN_STRIDES = """for (int k = i; k < N; k += blockDim.x * gridDim.x)
    out[k % (N / 5) * 5 + k / (N / 5)] = a[k];"""


def test_a_grid_that_grows_with_its_grid_stride_loop_gives_rows_at_any_size():
    problem = Small(ROWS_IN_STRIDES, n=60, guarded=False).problem
    loops = loops_in(apply_recipe(problem, (Specialise(open=("N",)),)).body)
    assert [loop.binding for loop in loops] == [Binding.ITEMS] * 2


def test_a_quotient_that_stays_is_worked_out_once():
    body = "for (int k = i; k < N; k += 32) { int row = k / (N / 5); out[row] += a[row]; }"
    problem = Small(body, n=60, guarded=False, launch={"grid": [2], "block": [16]}).problem
    kernel = apply_recipe(problem, (Specialise(open=("N",)),))
    assert sum(isinstance(e, Binary) and e.op == "/" for e in expressions(kernel.body)) == 1
