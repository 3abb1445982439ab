import pytest
from kernels import parse_text
from tilewright.diagnostics import KernelError
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Const, Scalar

CLEAN = "#define TWO \\\n 2\n__global__ void k(float* a) {\n    a[threadIdx.x] *= TWO; // size\n}\n"
SEVERAL = """
namespace ns { template <class T, int N = 2> __global__ void fill(T* a) { a[0] = N; } }
template <> __global__ void ns::fill<int, 0>(int* a) { a[0] = 77; }
extern "C" { __global__ void clear(int* a) { a[0] = 0; } }
__global__ void declared_only(int* a);
"""


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("size", "größe → 大小"),
        CLEAN.replace("size", "größe").encode("latin-1"),
        CLEAN.rstrip(),
    ],
    ids=["crlf", "bom", "utf-8", "latin-1", "no last newline"],
)
def test_how_a_file_was_saved_makes_no_difference(tmp_path, text):
    source = written(tmp_path / "my kérnels" / "-a $(b).cu", text)
    kernel = parse_kernel(source).kernel
    assert kernel == parse_text(CLEAN)
    assert kernel.body[0].position.line == 4


def test_host_code_and_missing_host_headers_do_not_block(tmp_path):
    host = """
        #include <iostream>
        #include "absent.h"
        struct Setup { std::string name; };
        __device__ void unused() { __shfl_sync(0, 0, 0); }
    """
    main = "int main() { std::vector<float> v; cudaMalloc(&p, 4); k<<<1, 1>>>(p); }"
    parsed = parse_kernel(written(tmp_path / "k.cu", host + CLEAN + main))
    assert parsed.kernel == parse_text(CLEAN)
    assert parsed.missing_headers == ("absent.h",)


def test_headers_and_macros(tmp_path):
    inner = written(tmp_path / "include" / "inner.h", "#include <stdint.h>\ntypedef uint16_t T;")
    outer = written(tmp_path / "outer.h", "#include <inner.h>")
    source = written(tmp_path / "k.cu", '#include "outer.h"\n__global__ void k(T* a) { *a = V; }')
    parsed = parse_kernel(source, include=[inner.parent], define={"V": "0x10"})
    assert parsed.kernel.body[0].value == Const(16, Scalar.U16)
    assert parsed.dependencies == (source, outer, inner)


@pytest.mark.parametrize(
    ("entry", "full_entry", "stored"),
    [
        ("clear", "clear", Const(0, Scalar.I32)),
        ("fill<float, 4>", "ns::fill<float, 4>", Const(4, Scalar.F32)),
        ("ns::fill<double>", "ns::fill<double>", Const(2, Scalar.F64)),
        ("fill<int, 0>", "ns::fill<int, 0>", Const(77, Scalar.I32)),
    ],
)
def test_entries(tmp_path, entry, full_entry, stored):
    parsed = parse_kernel(written(tmp_path / "k.cu", SEVERAL), entry)
    assert (parsed.entry, parsed.kernel.body[0].value) == (full_entry, stored)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (None, "several kernels: ns::fill, clear"),
        ("claer", "Is it `clear`"),
        ("fill", "is a template"),
        ("fill<3, float>", "can't be instantiated"),
        ("fill<float", "can't be instantiated"),
        ("clear<int>", "can't be instantiated"),
    ],
)
def test_wrong_entries(tmp_path, entry, message):
    with pytest.raises(KernelError, match=message):
        parse_kernel(written(tmp_path / "k.cu", SEVERAL), entry)


@pytest.mark.parametrize("rest", ["(Real* a) { *a = N; }", "(float* a) { Real b = N; *a = b; }"])
def test_a_template_that_does_not_compile_gives_the_cause(tmp_path, rest):
    text = f'#include "real.h"\ntemplate <int N> __global__ void k{rest}'
    with pytest.raises(KernelError, match=r"(?s)k.cu:2:.*unknown type name 'Real'.*found: real.h"):
        parse_kernel(written(tmp_path / "k.cu", text), "k<3>")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("k.cu", "", "defines no"),
        ("k.txt", CLEAN, "must end in"),
        ("k.cu", CLEAN.encode("utf-16"), "not valid UTF-8"),
        ("k.cl", bytes(range(256)), "k.cl"),
        ("k.cu", None, "can't be read"),
    ],
)
def test_files_that_hold_no_kernel(tmp_path, name, text, message):
    source = tmp_path / name if text is None else written(tmp_path / name, text)
    with pytest.raises(KernelError, match=message):
        parse_kernel(source)


def test_a_kernel_that_is_defined_outside_its_namespace_has_its_full_name(tmp_path):
    text = "namespace n { __global__ void k(int*); } __global__ void n::k(int* a) { *a = 1; }"
    (tmp_path / "k.cu").write_text(text)
    assert parse_kernel(tmp_path / "k.cu").entry == "n::k"


def test_the_host_methods_of_a_class_template_do_not_count(tmp_path):
    (tmp_path / "k.cu").write_text("""
    #include <iostream>
    using namespace std;
    typedef cudaStream_t hipStream_t;
    template <class T> struct Cell {
        T value;
        cudaError_t save(FILE* file, string name, const std::vector<T>& others, hipStream_t);
        friend ostream& operator<<(ostream& to, Cell cell) { return to << cell.value; }
    };
    __global__ void k(int* a) { *a = sizeof(Cell<double>{1}); }
    """)
    assert parse_kernel(tmp_path / "k.cu").kernel.body[0].value.value == 8


def test_an_empty_constructor_leaves_a_pointer_to_be_set_later(tmp_path):
    (tmp_path / "k.cu").write_text("""
    struct Span { int* start; __device__ Span() {} };
    __global__ void k(int* a) { Span span; span.start = a + 2; *span.start = 5; }
    """)
    store = parse_kernel(tmp_path / "k.cu").kernel.body[-1]
    assert (store.array, store.value.value) == ("a", 5)
