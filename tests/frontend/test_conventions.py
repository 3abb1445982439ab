"""The form of the IR that later passes rely on, and meanings that no C++ compiler can vouch for."""

from pathlib import Path

import pytest
from kernels import parse_text
from tilewright.ir import (
    Assign,
    Atomic,
    Binary,
    Buffer,
    Const,
    If,
    Leave,
    Parameter,
    Scalar,
    Scope,
    Select,
    Space,
    Store,
    Unary,
    Var,
    While,
)
from tilewright.ir.walk import expressions, statements


def cuda(body, helpers=""):
    return parse_text(f"{helpers}\n__global__ void k(int* a, int n) {{ {body} }}")


def opencl(body):
    return parse_text(f"__kernel void k(__global int* a, int n) {{ {body} }}", "opencl")


def kinds(kernel):
    return [type(stmt) for stmt in statements(kernel.body)]


def assigned(kernel):
    return [stmt.target.name for stmt in statements(kernel.body) if isinstance(stmt, Assign)]


def test_a_plain_index_keeps_its_type_and_needs_no_offset():
    assert cuda("a[n] = 1;").body == (Store("a", Var("n", Scalar.I32), Const(1, Scalar.I32)),)


def test_parameters_keep_their_names_and_count_components():
    kernel = parse_text(
        "typedef struct { float x, y; } P;"
        "__kernel void k(__constant float3* new, __global P* p,"
        "                __global const int t[][5], ulong min) {}",
        "opencl",
    )
    assert kernel.parameters == (
        Parameter("new", Scalar.F32, True, 4, True),
        Parameter("p", Scalar.F32, True, 2, False),
        Parameter("t", Scalar.I32, True, 5, True),
        Parameter("min", Scalar.U64),
    )


def test_names_are_the_users_where_they_are_free_and_safe():
    kernel = opencl("int i; { int i, n, new, exp, tw_a, tw, launch, __x, größe; }")
    assert assigned(kernel) == [
        *("i", "i_2", "n_2", "new_2", "exp_2", "v_tw_a", "v_tw", "launch_2", "x", "gr_e"),
    ]


def test_a_parameter_is_never_assigned():
    assert assigned(cuda("n++; a += n; *a = n;")) == ["a_offset", "n_2", "n_2", "a_offset"]


def test_a_scope_appears_only_where_something_leaves_it():
    helper = "__device__ int f(int v) { if (v < 0) return 0; if (v > 9) return 9; return v; }"
    assert not {Scope, Leave} & set(kinds(cuda("a[0] = f(n); return;", helper)))
    assert not {Scope, Leave} & set(kinds(cuda("switch (n) { case 1: a[0] = 1; break; }")))
    assert kinds(cuda("while (n < a[0]) a[0]--;")) == [While, Store]
    assert kinds(cuda("if (n) return; a[0] = 1;")) == [Scope, If, Leave, Store]


def test_an_unused_atomic_has_no_result():
    (atomic,) = cuda("atomicSub(a, n);").body
    assert atomic == Atomic("add", "a", Const(0, Scalar.I64), Unary("-", Var("n", Scalar.I32)))


def test_buffers_are_flat():
    kernel = cuda(
        "__shared__ float2 t[3][5]; __shared__ int s; const short w[2] = {7, -1};"
        "t[n][n].y = s + w[n];"
    )
    assert set(kernel.buffers) == {
        Buffer("t", Scalar.F32, Space.SHARED, 30),
        Buffer("s", Scalar.I32, Space.SHARED, 1),
        Buffer("w", Scalar.I16, Space.CONSTANT, 2, (7, -1)),
    }


def test_opencl_masks_shift_counts():
    by_variable, by_constant = (
        s.value.right for s in opencl("a[0] = 1 << n; a[1] = n >> 33;").body
    )
    assert by_variable == Binary("&", Var("n", Scalar.I32), Const(31, Scalar.I32))
    assert by_constant == Const(1, Scalar.I32)


def test_a_vector_condition_selects_by_its_top_bit():
    *_, first, _ = opencl("int2 m = (int2)(n, 1), v = m ? (int2)(5) : (int2)(6);").body
    is_negative = Binary("<", Var("m_x", Scalar.I32), Const(0, Scalar.I32))
    assert first.value == Select(is_negative, Const(5, Scalar.I32), Const(6, Scalar.I32))


@pytest.mark.parametrize("name", ["integers.cu", "effects.cu", "pointers.cu", "builtins.cu"])
def test_every_conversion_is_explicit_and_every_statement_has_a_place(name):
    macros = """
        #define KERNEL __global__ void k(int* a, float* x, int* ints, float* reals, int N)
        #define START int i = threadIdx.x, p = a[i], q = a[i + 1]; float y = x[i], z = x[i + 1]
        #define INT ints[i] =
        #define REAL reals[i] =
    """
    kernel = parse_text(macros + (Path(__file__).parent / "sources" / name).read_text())
    arrays = {array.name: array.type for array in (*kernel.parameters, *kernel.buffers)}
    for expr in expressions(kernel.body):
        if isinstance(expr, Binary):
            assert expr.left.type == expr.right.type
            assert (
                expr.left.type is Scalar.BOOL
                if expr.op in ("&&", "||")
                else expr.left.type.size >= 4
            )
        elif isinstance(expr, Select):
            assert (expr.condition.type, expr.then.type) == (Scalar.BOOL, expr.otherwise.type)
    for stmt in statements(kernel.body):
        assert stmt.position.file.endswith("kernel.cu")
        if isinstance(stmt, Assign | Store):
            target = stmt.target.type if isinstance(stmt, Assign) else arrays[stmt.array]
            assert stmt.value.type == target
        elif isinstance(stmt, If | While):
            assert stmt.condition.type is Scalar.BOOL


def test_a_long_sum_is_cut_into_shallow_expressions():
    kernel = cuda(f"a[0] = {' + '.join(f'a[{k}]' for k in range(900))};")
    assert sum(isinstance(expr, Binary) for expr in expressions(kernel.body)) == 899
    assert max(sum(1 for _ in expressions((stmt,))) for stmt in kernel.body) < 200
