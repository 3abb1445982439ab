"""What is refused in a host function, and how its memory and its other sources are taken."""

import pytest
from tilewright import ir
from tilewright.analysis.indices.assumptions import recording
from tilewright.analysis.programs.pointers import launches_in
from tilewright.analysis.programs.trace import value_of
from tilewright.diagnostics import KernelError
from tilewright.frontend.parse import SourceFile
from tilewright.frontend.programs.kernels import Kernels
from tilewright.frontend.programs.parse import HostFile
from tilewright.ir.walk import statements
from tilewright.transforms.programs.roundings import with_whole_counts

GO = "add<<<1, 1>>>(a, n);"
REFUSED = {
    'FILE* f = fopen("log", "w"); ' + GO: "calling `fopen`.*Cut the function here",
    GO + " cublasSscal(0, n, a, a, 1);": "`cublasSscal` in a program.*Cut the function here",
    "clock_t start = clock(); " + GO + ' printf("%ld", clock() - start);': "answer of `clock`",
    "int most; cudaDeviceGetAttribute(&most, 1, 0); add<<<most, 1>>>(a, n);": "another device",
    "cudaMemset(a, 0, n); " + GO: "may not be a whole number of `float`s",
    "add<<<1, 1>>>((float*)((char*)a + 2), n);": "offset in bytes|another size",
    "while (n--) { float* b; cudaMalloc(&b, 8); move<<<1, 1>>>(a, b); a = b; }": "earlier trip",
    GO + " cudaFree(a);": "freeing the argument `a`",
    "float x; add<<<1, 1>>>(&x, n);": "the address of a host variable",
    "add<<<1, 1>>>(a, width);": "the host variable `width`",
    "absent<<<1, 1>>>(a);": "`absent`, which is not defined here",
    "scale<<<1, 1>>>((double*)a, 2, 0, 0);": "another type as the argument `x`",
    "a[0] = n;": "launches no kernel",
    "add<<<1, 1>>>(a, opened());": "calling `fopen`",
}
ACCEPTED = {
    "from_opencl": "scale<<<n, 8, 48>>>(a + 1, 2, 16, nullptr);",
    "as_bytes": "float* b; cudaMalloc(&b, 4 * n); move<<<1, 1>>>(a, b);"
    "flip<<<1, 1>>>((char*)b + 1);",
    "tables": "float w[2] = {3, 4}, *b; cudaMalloc(&b, 8); cudaMemcpy(b, w, 8, cudaMemcpyDefault);"
    "for (int t = 0; t < n; t++) move<<<1, 1>>>(b + 1, a);"
    "for (int t = 0; t < n; t++) move<<<1, 1>>>(b, a), add<<<1, 1>>>(b, 1);",
    "stops": 'if (n % 2) { fprintf(stderr, "odd"); exit(1); } ' + GO,
    "rounds": "add<<<dim3(ceil((float)(n - 2) / 32), ceil(n / 2.5f)), 1>>>(a, n);",
    "signs": "float *b = a + 1; for (int t = n; t < 3; t++) add<<<1, 1>>>(t % 2 == 1 ? a : b, n);",
}
START = """
__global__ void add(float* a, int n) { a[0] += n; }
__global__ void move(const float* a, float* b) { b[0] = a[0]; }
__global__ void flip(char* a) { a[0] ^= 1; }
__global__ void absent(float* a);
int width;
int opened() { bool is_open = fopen("log", "r"); return is_open; }
int counts(float* a, int n) { add<<<1, 1>>>(a, n); return n; }
"""
OPENCL = """
__kernel void scale(__global float* x, float by, __local float* one, __local int* other) {
    x[0] *= by;
}
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    bodies = {f"refused{number}": body for number, body in enumerate(REFUSED)} | ACCEPTED
    functions = (f"void {name}(float* a, int n) {{ {body} }}\n" for name, body in bodies.items())
    folder = tmp_path_factory.mktemp("program")
    (folder / "host.cu").write_text(START + "".join(functions))
    (folder / "scale.cl").write_text(OPENCL)
    return HostFile(Kernels([SourceFile(folder / it, (), {}) for it in ("host.cu", "scale.cl")]))


@pytest.mark.parametrize(("number", "message"), list(enumerate(REFUSED.values())))
def test_what_cannot_be_followed_is_refused_with_its_place(host, number, message):
    with pytest.raises(KernelError, match=rf"(?s)host\.cu:\d+:\d+: .*({message})"):
        host.parse(f"refused{number}")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("counts", "result is not always the same"),
        ("add", "`add` is a kernel, not a host function"),
        ("stop", "Is it `stops`"),
    ],
)
def test_an_unfit_entry_is_refused(host, entry, message):
    with pytest.raises(KernelError, match=message):
        host.parse(entry)


def test_a_host_function_is_no_kernel(host):
    with pytest.raises(KernelError, match="it is a program, whose config has no `launch`"):
        SourceFile(host.path, (), {}).parse("stops")


def test_an_opencl_kernel_takes_its_own_types(host):
    parsed = host.parse("from_opencl")
    (launch,) = launches_in(parsed.kernel.body)
    assert [it.source.name for it in parsed.launched] == ["scale.cl"]
    assert launch.arguments == (
        ir.Address("a", ir.Const(1, ir.Scalar.I64), ir.Scalar.F32),
        ir.Const(2.0, ir.Scalar.F32),
        ir.Const(16, ir.Scalar.I32),
    )


def test_an_array_of_two_types_is_held_in_the_narrower(host):
    allocation, move, flip = host.parse("as_bytes").kernel.body
    assert (allocation.type.size, value_of(allocation.count, {"n": 5})) == (1, 20)
    assert [it.type.size for it in move.kernel.parameters] == [4, 1]
    assert flip.arguments[0].index.value == 1


def test_an_array_is_a_table_for_as_long_as_it_holds_constants(host):
    first, second, _ = launches_in(host.parse("tables").kernel.body)
    assert [it.values for it in first.kernel.buffers] == [(4.0,)] and len(first.arguments) == 1
    assert not second.kernel.buffers


def test_an_exit_that_can_be_reached_stays(host):
    branch, _ = host.parse("stops").kernel.body
    assert [type(stmt) for stmt in branch.then] == [ir.Stop]


def test_a_remainder_of_a_negative_counter_is_not_its_parity(host):
    loop = next(
        it for it in statements(host.parse("signs").kernel.body) if isinstance(it, ir.While)
    )
    tests = [stmt.condition for stmt in loop.body if isinstance(stmt, ir.If)]
    assert [value_of(test, {"t": -1}) for test in tests] == [False]


@pytest.mark.parametrize(("n", "is_whole"), [(1000, True), (2**24 + 3, False), (1, False)])
def test_a_grid_is_rounded_in_integers_only_where_a_float_is_exact(host, n, is_whole):
    program = host.parse("rounds").kernel
    problem = ir.Problem(program, {"n": n}, {"a": 1}, ir.Launch((1, 1, 1), (1, 1, 1)))
    with recording() as assumed:
        (launch,) = with_whole_counts(program, problem, ["n"]).body
    (written,) = program.body
    assert (launch.grid[0] != written.grid[0]) == is_whole and launch.grid[1] == written.grid[1]
    assert {it.text() for it in assumed} == ({"2 <= n", "n <= 16777217"} if is_whole else set())
    for size in (2, 34, 35, 2**24 + 1):
        assert value_of(launch.grid[0], {"n": size}) == value_of(written.grid[0], {"n": size})
