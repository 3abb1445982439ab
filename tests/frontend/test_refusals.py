import pytest
from kernels import parse_text
from tilewright.diagnostics import KernelError

# What stands before the kernel, the kernel's body, and a word that the refusal must have.
GROUPS = "#include <cooperative_groups.h>"
CUDA = [
    (GROUPS, "cooperative_groups::this_grid().sync();", "barrier across the grid"),
    (GROUPS, "sync(cooperative_groups::this_grid());", "barrier across the grid"),
    (GROUPS, "cooperative_groups::thread_block_tile<64> tile;", "within one warp"),
    ("", "a[0] = texCubemap(n, n);", "texture"),
    ("", 'asm("membar.gl;");', "inline assembly"),
    ("", "again: if (a[0]--) goto again;", "`goto`"),
    ("", "while (*(volatile int*)a);", "volatile"),
    ("", "if (n) goto inside; while (n--) { inside: a[n]++; }", "`goto`"),
    ("", "int* p = n ? a : b; a[0] = p == a;", "different arguments"),
    ("", "int* p; while (n--) { if (n < 3) *p = 1; p = b; }", "not yet set"),
    ("union U { int i; float f; }; __constant__ U u = {1};", "a[0] = u.f;", "union"),
    ("", "a[0] = a == b;", "not into one array"),
    ("", "a[0] = (long)a;", "pointer used as a number"),
    ("", "((char*)a)[1] = 0; atomicAdd(a, 1);", "`a`"),
    ("", "long double wide = n;", "long double"),
    ("", "static int calls = 0; calls++;", "`calls`"),
    ("", "switch (n) { case 0: while (a[0]--) { case 1: a[1]++; } }", "`case`"),
    ("", "switch (n) { while (a[0]--) { case 1: a[1]++; } }", "`case`"),
    ("", "int* p; while (n--) { *(n & 1 ? p : a) = 1; p = b; }", "not yet set"),
    ("", "auto f = [n]() mutable { return n++; }; a[0] = f();", "`mutable`"),
    ("", "auto f = [m = n] { return m; }; a[0] = f();", "capture"),
    ("", "int t[2] = {1, 2}; auto [u, v] = t;", "structured binding"),
    ("", "a[0] = n ?: 3;", "expression"),
    ("", "a[0] = ({ if (n) return; 3; });", "statement expression"),
    ("", "float big[1 << 24];", "more than 1,048,576"),
    ("", "a[0] = unknown + 1;", "unknown"),
    ("", "a[0] = 1 a[1] = 2;", "expected ';'"),
    ("__device__ int* host_set;", "host_set = a;", "writing to a constant"),
    ("__device__ int elsewhere(int);", "a[0] = elsewhere(n);", "`elsewhere`"),
    ("__device__ float dot(float, float);", "a[0] = dot(1, 2);", "`dot`"),
    ("struct S { int* p; __device__ ~S() { *p = 0; } };", "S s = {a};", "destructor"),
    ("struct S { int x : 3; };", "S s; s.x = n;", "bit-field"),
    ("struct S { int x; }; struct T : S {};", "T t; S* s = &t; ((T*)s)->x = 1;", "derived"),
    ("struct S { int x; __device__ S(const S& s) : x(s.x + 1) {} };", "S s = *(S*)a;", "copy"),
    ("", "int* rows[2] = {a, a}; memcpy(b, rows, 8);", "bytes of a pointer"),
    ("", "a[0] = __builtin_sqrtf(n);", "`__builtin_sqrtf`"),
]
OPENCL = [
    ("#define FLIP v.yx", "int2 v = (int2)(n, 1); v = FLIP;", "swizzle"),
    ("typedef struct { int p, q; } S;", "S s = {.q = 1};", "designated"),
]


def refused(text, language="cuda"):
    with pytest.raises(KernelError) as caught:
        parse_text(text, language)
    return caught.value


@pytest.mark.parametrize(("before", "body", "cause"), CUDA)
def test_cuda_is_refused_with_its_place_and_name(before, body, cause):
    error = refused(f"{before}\n__global__ void k(int* a, int* b, int n) {{ {body} }}")
    assert cause in error.cause
    assert error.position.line == 2
    assert body in str(error)


@pytest.mark.parametrize(("before", "body", "cause"), OPENCL)
def test_opencl_is_refused_with_its_place_and_name(before, body, cause):
    error = refused(f"{before}\n__kernel void k(__global int* a, int n) {{ {body} }}", "opencl")
    assert cause in error.cause
    assert error.position.line == 2


def test_arguments_that_a_config_cannot_give():
    assert "image1d_t" in refused("__kernel void k(read_only image1d_t i) {}", "opencl").cause
    assert "holds pointers" in refused("__global__ void k(float** rows) {}").cause


def test_the_column_is_that_of_the_construct():
    error = refused("__device__ int f(int v) {\n  return v ? f(v - 1) : 0; }\n" + USES_F)
    assert "recursion (`f`)" in error.cause
    assert (error.position.line, error.position.column) == (2, 14)


USES_F = "__global__ void k(int* a) { a[0] = f(a[1]); }"


@pytest.mark.parametrize(
    "before",
    [
        "typedef Missing real; __device__ int f(int v) { real r = v / 2.0; return r * 2; }",
        "typedef Missing one; typedef one two; __device__ int f(two v) { return v; }",
        "struct S { Missing m; int n; }; __device__ int f(int v) { S s; s.n = v; return s.n; }",
        "__device__ int f(int v) { missing(v); return v; }",
        "__device__ int f(int); __device__ int f(int v) { v += missing; return v; }",
        "enum { A = MISSING, B }; __device__ int f(int v) { return B; }",
        "const int C = MISSING; __device__ int f(int v) { return C; }",
        "template <class T> __device__ T f(T v) { v.missing(); return v; }",
        "template <class T> struct S { static __device__ int g(T v) { v.no(); return 1; } };"
        "__device__ int f(int v) { return S<int>::g(v); }",
        '#include "absent.h"\n__device__ int f(int v) {\n#if FAST\nv++;\n#endif\nreturn v; }',
        "#error choose a size\n__device__ int f(int v) { return v; }",
    ],
)
def test_an_error_in_anything_reached_refuses_the_kernel(before):
    assert refused(f"{before}\n{USES_F}").position is not None


def test_an_unclosed_brace_is_refused():
    assert (
        "expected '}'"
        in refused("__global__ void k(int* a) {\n if (a[0]) {\n a[0] = 1;\n}\n").cause
    )


def test_an_unknown_name_points_to_the_missing_header():
    assert "absent.h" in str(refused('#include "absent.h"\n__global__ void k(real* a) {}'))


@pytest.mark.parametrize(
    ("start", "body", "cause", "remedy"),
    [
        ("typedef REAL one; typedef one two;", "two x = 1; a[0] = x;", "'REAL'", "`define`"),
        ("struct S { int t[WIDTH]; };", "S s; a[0] = s.t[0];", "'WIDTH'", "`define`"),
        ("__device__ int f(Cell c) { return 1; }", "a[0] = f(1, 2);", "'Cell'", "`define`"),
        ("__device__ const Word table[1] = {1};", "a[0] = table[0];", "'Word'", "`define`"),
        ("struct S { curandState s; };", "S s;", "library's `curandState`", "an array"),
        ("struct V { std::vector<int> all; }; V a;", "V v;", "host's type `vector`", "an array"),
        ("template <class T> struct S { std::list<T> all; T n; };", "S<int> s;", "`list`", ""),
        (
            "template <class T, std::when_t<T>* = 0> __device__ int f(T) { return 1; }",
            "a[0] = f(1);",
            "`std::when_t`",
            "",
        ),
    ],
)
def test_the_first_cause_is_named_where_it_stands(start, body, cause, remedy):
    others = "Gone a; __device__ int f(double) { return 2; }" * ("V a" not in start)
    error = refused(f"void log(FILE*);\n{start}\n{others}\n__global__ void k(int* a) {{ {body} }}")
    assert cause in error.cause and remedy in error.hint
    assert error.position.line == 2


def chain(length, calls):
    """Functions that each call the one before."""
    lines = ["__device__ int f0(int v) { return v; }"]
    for k in range(1, length):
        lines.append(
            f"__device__ int f{k}(int v) {{ return {'+'.join([f'f{k - 1}(v)'] * calls)}; }}"
        )
    return "\n".join([*lines, f"__global__ void k(int* a) {{ a[0] = f{length - 1}(a[1]); }}"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (chain(40, 1), "calls more than 32 deep"),
        (chain(30, 2), "syntax nodes"),
        (f"__global__ void k(int* a) {{ a[0] = {'a[1] + ' * 3000} 1; }}", "1,000 deep"),
        (f"__global__ void k(int* a) {{ {'if (a[0]) ' * 150} a[0] = 1; }}", "100 deep"),
        (f"__global__ void k(int* a) {{ a[0] = {'(' * 5000} 1 {')' * 5000}; }}", "nesting"),
        (f"__global__ void k(int* a) {{ a[0] = {'!' * 100_000} 1; }}", "clang failed"),
        ("//" + "x" * 4_000_000, "larger than the limit"),
    ],
    ids=["calls", "inlining", "sum", "branches", "parentheses", "stack", "bytes"],
)
def test_limits(text, cause):
    assert cause in refused(text).cause
