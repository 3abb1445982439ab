import pytest
from tilewright.diagnostics import KernelError
from tilewright.frontend.parse import parse_kernel, parse_signature

ABSENT = '#include "absent.h"\n'
DEFAULT = "#ifndef STEP\n#define STEP 2\n#endif\n"


def kernel(body="a[0] = STEP;"):
    return f"__global__ void k(float* a) {{\n{body}\n}}\n"


def either(first, second=""):
    return f"#ifdef WIDE\n{first}\n#else\n{second}\n#endif\n"


SHAPED = {
    "default": ABSENT + DEFAULT + kernel(),
    "angles": "#include <project/settings.h>\n" + DEFAULT + kernel(),
    "a folder named cuda": '#include "cuda/settings.h"\n' + DEFAULT + kernel(),
    "a folder named OpenCL": '#include "OpenCL/settings.h"\n' + DEFAULT + kernel(),
    "default argument": ABSENT
    + DEFAULT
    + "__device__ int f(int n = STEP);\n__device__ int f(int n) { return n; }\n"
    + kernel("*a = f();"),
    "crlf": ("/* a\nb */" + ABSENT + DEFAULT + kernel()).replace("\n", "\r\n"),
    "through a macro": ABSENT + DEFAULT + "#define TWICE (2 * STEP)\n" + kernel("*a = TWICE;"),
    "through a condition": ABSENT + DEFAULT + kernel("#if STEP > 1\n*a = 1;\n#endif"),
    "pasted": ABSENT + DEFAULT + "#define J(x) ST##x\n" + kernel("*a = J(EP);"),
    "undefined after": ABSENT + DEFAULT + kernel() + "#undef STEP\n",
    "undefined too early": "#undef STEP\n" + ABSENT + DEFAULT + kernel(),
    "in the body": ABSENT + kernel(either("*a = 1;")),
    "elif": ABSENT + kernel("#if 0\n#elif defined(FAST) || LEVEL > 1\n*a = 1;\n#endif"),
    "type": ABSENT + either("typedef double R;", "typedef float R;") + kernel("*a = R(1) / 3;"),
    "member": ABSENT
    + f"struct P {{\n{either('int pad;')}float x; }};\n"
    + kernel("*a = sizeof(P);"),
    "base": ABSENT
    + f"struct B {{\n{either('int p;')}}}; struct P : B {{}};"
    + kernel("*a = sizeof(P);"),
    "helper": ABSENT
    + f"__device__ int f() {{\n{either('return 1;')}return 2; }}"
    + kernel("*a = f();"),
    "constant": ABSENT + DEFAULT + "constexpr int n = STEP;\n" + kernel("*a = n;"),
    "overload": ABSENT
    + either("__device__ float fabsf2(int);\n__device__ int abs(short);")
    + kernel("*a = abs(short(*a));"),
    "skipped redefinition": ABSENT + "#define STEP 1\n" + either("#undef STEP") + kernel(),
    "chosen header": ABSENT + either("", '#include "narrow.h"') + kernel("*a = NARROW;"),
    "header of defaults": ABSENT + '#include "defaults.h"\n' + kernel(),
    "two kernels": ABSENT + either(kernel("*a = 1;"), kernel("*a = 2;")),
    "text of the kernel": kernel(f"*a = 1;\n{ABSENT}"),
    "packing": ABSENT + either("#pragma pack(1)") + kernel("*a = 1;"),
    "a library's own macro": "#include <mpi.h>\n" + kernel("#if MPI_VERSION\n*a = 1;\n#endif"),
}
UNSHAPED = {
    "undefined before": ABSENT + "#undef STEP\n" + DEFAULT + kernel(),
    "system headers": "#include <vector>\n#include <mpi.h>\n#include <curand.h>\n"
    + "#include <cuda/std/limits>\n#include <CL/cl.h>\n#include <hip/hip_runtime.h>\n"
    + "#include <hipcub/hipcub.hpp>\n#include <hipblas.h>\n"
    + DEFAULT
    + kernel(),
    "quoted system header": '#include "cuda_runtime.h"\n#include "stdio.h"\n' + DEFAULT + kernel(),
    "included later": DEFAULT + ABSENT + kernel(),
    "defined here": ABSENT + "#define STEP 2\n" + DEFAULT + kernel(),
    "redefined here": ABSENT + DEFAULT + "#undef STEP\n#define STEP 2\n" + kernel(),
    "not included": f"#ifdef _WIN32\n{ABSENT}#endif\n" + DEFAULT + kernel(),
    "optional": f'#if __has_include("absent.h")\n{ABSENT}#endif\n' + DEFAULT + kernel(),
    "guard": ABSENT + '#include "narrow.h"\n' + kernel("*a = NARROW;"),
    "around the kernel": ABSENT + f"#ifndef NO_GPU\n#define STEP 2\n{kernel()}#endif\n",
    "host code": ABSENT + DEFAULT + kernel("*a = 2;") + f"int main() {{\n{either('k(STEP);')}}}",
    "after the kernel": ABSENT + kernel("enum { STEP }; *a = 2;") + DEFAULT,
    "host method": ABSENT
    + f"struct P {{ short x; void f() {{\n{either('g();')}}} }};"
    + kernel("*a = sizeof(P);"),
    "platform": ABSENT + kernel("#if defined(__HIPCC__) || _MSC_VER\n#else\n*a = 2;\n#endif"),
    "libc": ABSENT
    + "#ifndef M_PI\n#define M_PI 3\n#endif\n"
    + kernel("static_assert(M_PI > 3); *a = 2;"),
    "dead": ABSENT + kernel(f"#if 0\n{either('*a = 1;')}#endif\n*a = 2;"),
    "a hint": ABSENT + kernel(either('#pragma message("wide")') + "*a = 2;"),
}


def saved(folder, text):
    (folder / "narrow.h").write_text("#ifndef narrow\n#define narrow\n#define NARROW 2\n#endif\n")
    (folder / "defaults.h").write_text(DEFAULT.replace("2", "1"))
    (folder / "k.cu").write_bytes(text.encode())
    return folder / "k.cu"


@pytest.mark.parametrize("case", SHAPED)
def test_a_kernel_that_a_missing_header_might_change_is_refused(tmp_path, case):
    with pytest.raises(KernelError, match=r"missing header might define|was not found"):
        parse_kernel(saved(tmp_path, SHAPED[case]))


@pytest.mark.parametrize("case", UNSHAPED)
def test_any_other_is_taken(tmp_path, case):
    assert parse_kernel(saved(tmp_path, UNSHAPED[case])).kernel.body[-1].value.value == 2


def test_the_refusal_names_the_place_and_its_remedies_work(tmp_path):
    source = saved(tmp_path, SHAPED["default"])
    with pytest.raises(KernelError, match=r"(?s)k.cu:2:1: .*`STEP`.*absent.h"):
        parse_signature(source)
    assert parse_kernel(source, define={"STEP": "5"}).kernel.body[0].value.value == 5
    (tmp_path / "absent.h").touch()
    assert parse_kernel(source).kernel.body[0].value.value == 2


def test_a_template_argument_can_be_a_guess(tmp_path):
    source = saved(tmp_path, ABSENT + DEFAULT + "template <int N> " + kernel("*a = N;"))
    assert parse_kernel(source, "k<3>").entry == "k<3>"
    with pytest.raises(KernelError, match="`STEP`"):
        parse_kernel(source, "k<STEP>")
