"""Lets a program's host function launch OpenCL kernels by their plain names.

    __kernel void k(__global Cell* cells, __local float* tile)

gets a CUDA kernel beside it, to which a launch passes the bytes of each `__local` argument:

    template <class T0, class T1> __global__ void k(T0 a0, T1 a1) {
        opencl::k(tw_cl::Passed<T0>{a0}, tw_cl::Passed<unsigned char*>{tw_local});
    }
"""

import re

from tilewright.emulator.usertext.opencl.translation import as_cuda, preprocessed
from tilewright.emulator.usertext.opencl.words import renamed
from tilewright.emulator.usertext.tokens import code_tokens, partners
from tilewright.ir.kernel import LOCAL_ALIGNMENT

# The two files each declare their own structs and vectors.
_PASSED = """
namespace tw_cl {
template <class T> struct Passed {
    T value;
    template <class To> __device__ operator To() const {
        if constexpr (__is_class(T)) return same_bits<To>(value);
        else return (To)value;
    }
};
}
"""


def kernels_named_in(text: str, host: str) -> str:
    """As `as_cuda`, for the kernels that `host` names."""
    named = set(re.findall(r"\w+", host))
    kernels = {name: local for name, local in _kernels(preprocessed(text)).items() if name in named}
    launchable = (_launchable(name, are_local) for name, are_local in kernels.items())
    return as_cuda(text, " ".join(kernels)) + _PASSED + "".join(launchable)


def _kernels(text: str) -> dict[str, list[bool]]:
    """Each definition's name, and whether each of its parameters is `__local`."""
    words = [token.text for token in code_tokens(text)]
    partner, found = partners(words), {}
    for place in (place for place, word in enumerate(words) if word in ("kernel", "__kernel")):
        while words[place] != "(" or words[place - 1].startswith("__attribute"):
            place = max(place, partner.get(place, place)) + 1
        parameters = " ".join(words[place + 1 : partner[place]])
        each = parameters.split(",") if parameters not in ("", "void") else []
        found[words[place - 1]] = [bool(re.search(r"\b(__)?local\b", it)) for it in each]
    return found


def _launchable(name: str, are_local: list[bool]) -> str:
    numbers, local, passed = range(len(are_local)), "tw_local", []
    for number, is_local in enumerate(are_local):
        value = f"<unsigned char*>{{{local}}}" if is_local else f"<T{number}>{{a{number}}}"
        passed.append(f"tw_cl::Passed{value}")
        local += f" + (((long)a{number} + {LOCAL_ALIGNMENT - 1}) & -{LOCAL_ALIGNMENT})" * is_local
    types = ", ".join(f"class T{number}" for number in numbers) or "class = void"
    parameters = ", ".join(f"T{number} a{number}" for number in numbers)
    shared = f"extern __shared__ __align__({LOCAL_ALIGNMENT}) unsigned char tw_local[];"
    return (
        f"template <{types}> __global__ void {name}({parameters}) {{\n"
        f"    {shared * any(are_local)}\n"
        f"    opencl::{renamed(name)}({', '.join(passed)});\n}}\n"
    )
