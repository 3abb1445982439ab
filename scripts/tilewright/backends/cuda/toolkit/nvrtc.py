"""Finds NVRTC, and compiles CUDA C++ to a cubin with it. That needs no GPU and no driver."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tilewright.backends.cuda.toolkit.extras import installing, suitable_extra
from tilewright.diagnostics import ToolError
from tilewright.ir.convention import Convention
from tilewright.workers.errors import CompileError


@dataclass(frozen=True)
class Cubin:
    """A compiled kernel, and what `ptxas` says it needs."""

    image: bytes
    symbol: str  # the kernel's mangled name
    registers: int  # per thread
    shared_bytes: int  # static, per block
    spill_bytes: int  # stored, per thread
    stack_bytes: int
    barriers: int = 0  # named ones, with that of `__syncthreads`
    convention: Convention | None = None  # with the globals' mangled names
    is_baseline: bool = False  # its user sets the globals and textures once, not for each launch


@dataclass(frozen=True)
class Module:
    """All the kernels of one text, which share its image."""

    image: bytes
    kernels: Mapping[str, Cubin] = field(repr=False)  # by symbol
    symbols: Mapping[str, str]  # by the C++ expressions that were asked for


def cubin_flags(architecture: str, relaxed: bool) -> list[str]:
    fused = "true" if relaxed else "false"
    return ["--std=c++17", f"--gpu-architecture={architecture}", f"--fmad={fused}"]


def compile_cubin(
    text: str,
    kernel_expression: str,
    architecture: str,
    relaxed: bool,
    options: Sequence[str] = (),
    convention: Convention | None = None,
) -> Cubin:
    """`kernel_expression` names the kernel as C++ would: `scale` or `ns::scale<float, 4>`."""
    records = convention.globals if convention else ()
    addresses = [f"&{record.symbol}" for record in records]
    module = compile_module(text, [kernel_expression, *addresses], architecture, relaxed, options)
    if (symbol := module.symbols[kernel_expression]) not in module.kernels:
        raise ToolError(f"NVRTC's log does not say what `{symbol}` needs")
    pairs = zip(records, addresses, strict=True)
    mangled = tuple(replace(record, symbol=module.symbols[name]) for record, name in pairs)
    convention = convention and replace(convention, globals=mangled)
    return replace(module.kernels[symbol], convention=convention)


def compile_module(
    text: str,
    expressions: Sequence[str],
    architecture: str,
    relaxed: bool,
    options: Sequence[str] = (),
) -> Module:
    """Only templates and globals need to be among the `expressions`."""
    nvrtc = nvrtc_bindings()
    flags = [*cubin_flags(architecture, relaxed), "--ptxas-options=-v", *options]
    if nvrtc.nvrtcVersion()[1:] >= (12, 9):
        flags.append("--no-cache")  # With a driver it keeps one, and a hit has no log from ptxas.
    if "#include" in text:
        flags += [f"--include-path={folder}" for folder in cuda_header_folders()]
    source = text.encode(errors="surrogateescape")
    handle = _checked(nvrtc.nvrtcCreateProgram(source, b"kernel.cu", 0, [], []))
    names = [expression.encode() for expression in expressions]
    try:
        for name in names:
            _checked(nvrtc.nvrtcAddNameExpression(handle, name))
        (status,) = nvrtc.nvrtcCompileProgram(handle, len(flags), [f.encode() for f in flags])
        log = _read(handle, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        message = log.rstrip(b"\0").decode(errors="replace").strip()
        if status:
            raise CompileError(message or status.name)
        lowered = [_checked(nvrtc.nvrtcGetLoweredName(handle, name)).decode() for name in names]
        image = _read(handle, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
    finally:
        nvrtc.nvrtcDestroyProgram(handle)
    parts = (part.partition("'") for part in message.split("Compiling entry function '")[1:])
    kernels = {
        symbol: _with_resources(image, symbol, part)
        for symbol, _, part in parts
        if "registers" in part
    }
    return Module(image, kernels, dict(zip(expressions, lowered, strict=True)))


def _with_resources(image: bytes, symbol: str, part: str) -> Cubin:
    """The log has a part for each kernel in the text, and the kernel's own figures come first."""

    def figure(unit: str) -> int:
        found = re.search(rf"(\d+) {unit}", part)
        return int(found[1]) if found else 0

    return Cubin(
        image,
        symbol,
        registers=figure("registers"),
        shared_bytes=figure("bytes smem"),
        spill_bytes=figure("bytes spill stores"),
        stack_bytes=figure("bytes stack frame"),
        barriers=figure("barriers"),
    )


def _read(handle: Any, get_size: Any, get_bytes: Any) -> bytes:
    buffer = bytearray(_checked(get_size(handle)))
    _checked(get_bytes(handle, buffer))
    return bytes(buffer)


def _checked(reply: tuple[Any, ...]) -> Any:
    """The bindings return a status, and then the value if there is one."""
    if reply[0]:
        raise ToolError(f"NVRTC failed with {reply[0].name}")
    return reply[-1]


def nvrtc_bindings() -> Any:
    """The `cuda.bindings.nvrtc` module, with its library loaded. It needs no driver."""
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        hint = installing(suitable_extra())
        raise ToolError(f"the cuda target needs NVRTC: {error}", hint=hint) from None
    return nvrtc


def cuda_header_folders() -> list[str]:
    """Those of the `cuda` or `cuda12` extra, or else of an installed toolkit."""
    from cuda.pathfinder import find_nvidia_header_directory

    is_12 = nvrtc_bindings().nvrtcVersion()[1] == 12  # Its wheels have `crt/` with nvcc.
    parts = ("cudart", "cccl", "nvcc") if is_12 else ("cudart", "cccl")
    return [folder for part in parts if (folder := find_nvidia_header_directory(part))]


def nvrtc_identity() -> str:
    _, major, minor = nvrtc_bindings().nvrtcVersion()
    return f"nvrtc {major}.{minor}"
