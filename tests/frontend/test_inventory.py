import pytest
from tilewright.frontend.inventory import find_kernels
from tilewright.frontend.parse import Parsed
from tilewright.frontend.unseen import LeftOut

SOURCE = """
#include <vector>
#include <some_blas.h>
enum class Edge { wrap, clamp };
namespace { struct Pair { float a, b; }; }
namespace ops {
template <class T> struct Twice { __device__ T operator()(T x) const { return x + x; } };
template <class T, class F> __global__ void mapped(T* x, F f) { x[0] = f(x[0]); }
}
template <class T, unsigned W, Edge edge> __global__ void switched(T* x) { x[W] = T(edge); }
template <class T> __global__ void of_class(T* x) { x[0].a = 1; }
template <class... A> __global__ void packed(float* x, A... a) { x[0] = sizeof...(a); }
template <class T> __global__ void explicitly(T* x) { x[0] = 1; }
template __global__ void explicitly<short>(short*);
template <int W = 3> __global__ void defaulted(int* x) { x[0] = W; }
template <int W> __global__ void second(int* x) { if constexpr (W == 1) again: goto again; }
template <class T> __global__ void beside_errors(T* x) { x[0] = 1; }
template <class F> __global__ void of_lambda(F f) { f(); }
struct Local { int b; };
template <class T> __global__ void of_local(T* x) { x[0].b = 1; }
template <class T> __global__ void idle(T* x) { x[0] = 1; }
#define BOUNDS(threads)
__global__ void BOUNDS(64) twin(float* x) { x[0] = 1; }
__global__ void twin(int* x, int n) { x[0] = n; }
#if defined(FAST) && LEVEL == 2
__global__ void __launch_bounds__(64) fast(int* x) { x[0] = 1; }
#endif
#ifndef SLOW
#else
__global__ void slow(int* x) { x[0] = 1; }
#endif

#define CASE(w) case w: switched<T, w * 2, Edge::clamp><<<1, 1>>>(x); break;
template <class T> void dispatch(T* x, int width) { switch (width) { CASE(4) CASE(8) } }
template <class T> struct Holder {
    std::vector<T> items;
    void run() { of_class<<<1, 1>>>(items.data()); }
};
template <class T> void with_library(T* x) {
    blas_handle handle;
    auto status = blas_scale(handle, x);
    beside_errors<<<1, 1>>>(x);
}
int main() {
    using Real = double;
    struct Local { float a, b; }* local;
    Real* x;
    hipLaunchKernelGGL(ops::mapped, dim3(1), dim3(1), 0, 0, x, ops::Twice<Real>());
    dispatch(x, 4);
    Holder<Pair>().run();
    packed<<<1, 1>>>(nullptr, 1, 2.0f);
    second<1><<<1, 1>>>(nullptr);
    second<2><<<1, 1>>>(nullptr);
    with_library(x);
    of_lambda<<<1, 1>>>([] __device__ () {});
    of_local<<<1, 1>>>(local);
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    (path := tmp_path_factory.mktemp("inventory") / "k.cu").write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def findings(source):
    return find_kernels(source, [], {})


def test_each_template_gets_the_arguments_that_the_host_code_gives_it(findings):
    assert [it.outcome.entry for it in findings if isinstance(it.outcome, Parsed)] == [
        "ops::mapped<double, ops::Twice<double>>",
        "switched<double, 8, Edge::clamp>",
        "of_class<Pair>",
        "packed<int, float>",
        "explicitly<short>",
        "defaulted<>",
        "second<2>",
        "beside_errors<double>",
        "twin(float *)",
        "twin(int *, int)",
    ]


def test_a_macro_in_a_kernels_head_is_not_taken_for_its_name(findings):
    assert "BOUNDS" not in [it.name for it in findings]


def test_an_entry_with_types_picks_that_overload(findings):
    twins = [it.outcome.kernel for it in findings if it.name == "twin"]
    assert [[p.name for p in kernel.parameters] for kernel in twins] == [["x"], ["x", "n"]]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("of_lambda", "launched with a lambda"),
        ("of_local", "`Local`, a type that is declared inside a function"),
        ("idle", "`entry: idle<T>`"),
        ("fast", "left out by `#if defined(FAST) && LEVEL == 2`"),
        ("slow", "left out by the `#else` of `#ifndef SLOW`"),
    ],
)
def test_a_refusal_says_why(findings, name, words):
    (finding,) = (it for it in findings if it.name == name)
    assert words in str(finding.outcome)


def test_the_remedy_for_a_kernel_that_is_left_out_brings_it_in(findings, tmp_path):
    left_out = [it.outcome for it in findings if isinstance(it.outcome, LeftOut)]
    define = {macro: value for error in left_out for macro, value in error.remedy.items()}
    (path := tmp_path / "k.cu").write_text(
        SOURCE[SOURCE.index("#if ") : SOURCE.index("#define CASE")]
    )
    assert [it.outcome.entry for it in find_kernels(path, [], define)] == ["fast", "slow"]
