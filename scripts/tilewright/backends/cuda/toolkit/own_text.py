"""Gives the user's CUDA text the entry point that every exported kernel has.

__global__ void __launch_bounds__(B) k(float4* a)   ->   __device__ void k(float4* a)
                                                         extern "C" __global__ void
                                                         __launch_bounds__(B) k_tuned(float* a)
"""

import re

from tilewright.emulator.usertext.original import Original
from tilewright.ir import Kernel, Parameter

_BOUNDS = re.compile(r"\b__launch_bounds__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_POINTER = """
namespace tw {
struct Pointer {
  const void* tw_address;
  template <class tw_T> __device__ operator tw_T*() const { return (tw_T*)tw_address; }
};
}
"""


def exportable_text(original: Original, kernel: Kernel, entry: str) -> str:
    text = original.text()
    # Other kernels are pruned from the text. Which of several bounds holds, only `#if` can tell.
    bounds = set(_BOUNDS.findall(text))
    bound = f"{bounds.pop()} " if len(bounds) == 1 else ""
    text = re.sub(r"\b__global__\b", "__device__ __forceinline__", _BOUNDS.sub("", text))
    declared = ", ".join(map(_declaration, kernel.parameters))
    passed = ", ".join(map(_argument, kernel.parameters))
    return (
        f'{text}{_POINTER}\nextern "C" __global__ void {bound}{entry}({declared}) {{\n'
        f"  {original.kernel_expression}({passed});\n}}\n"
    )


def _declaration(parameter: Parameter) -> str:
    if not parameter.is_array:
        return f"{parameter.type.c_name} {_name(parameter)}"
    return f"{'const ' * parameter.is_const}{parameter.type.c_name}* {_name(parameter)}"


def _argument(parameter: Parameter) -> str:
    return f"tw::Pointer{{{_name(parameter)}}}" if parameter.is_array else _name(parameter)


def _name(parameter: Parameter) -> str:
    return f"tw_{parameter.name}"  # It must not hide the kernel.
