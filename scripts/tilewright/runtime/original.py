"""The user's own text, in a form that NVRTC and the host executor both compile."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tilewright.diagnostics import KernelError
from tilewright.runtime.usertext.includes import line_directive, with_headers
from tilewright.runtime.usertext.opencl import as_cuda, renamed
from tilewright.runtime.usertext.pruning import only_device_code
from tilewright.runtime.usertext.tokens import with_aliases_replaced, without_comments

# OpenCL marks neither its helper functions nor its tables as being for the device.
NVRTC_OPTIONS = ("--device-as-default-execution-space",)

_PREPARED = "// The user's kernel, prepared by Tilewright to compile on its own.\n"


@dataclass(frozen=True)
class Original:
    source: Path
    entry: str  # as C++ names it, such as `ns::k<float, 4>`
    language: Literal["cuda", "opencl"]
    include: tuple[Path, ...] = ()
    define: Mapping[str, str] = field(default_factory=dict)

    @property
    def kernel_expression(self) -> str:
        """Names the kernel in `text()`."""
        return f"opencl::{renamed(self.entry)}" if self.language == "opencl" else self.entry

    def text(self) -> str:
        """CUDA C++ that needs no header or macro from outside, and has no host code.

        Such a text, saved and taken as a CUDA source, comes back unchanged.
        """
        defines = "".join(f"#define {name} {value}\n" for name, value in self.define.items())
        try:
            if self.source.read_bytes().startswith(_PREPARED.encode()):
                return self.source.read_text(encoding="utf-8")
            text = without_comments(defines) + with_headers(self.source, self.include)
        except OSError as error:
            raise KernelError(f"{error.filename}: {error.strerror}") from None
        start = _PREPARED + _header("c_library.h")
        if self.language == "cuda":
            text = with_aliases_replaced(text, "__shared__")
            start += _room_for_own_integers(text)
            return start + only_device_code(text, self.entry, has_host_code=True)
        text = as_cuda(with_aliases_replaced(text, "(?:__)?(?:local|constant)"))
        text = only_device_code(text, renamed(self.entry), has_host_code=False)
        start += _header("opencl_compat.h") + _header("opencl_vectors.h")
        return f"{start}namespace opencl {{\n{text}\n}}\n"


def _room_for_own_integers(text: str) -> str:
    """Kernels for NVRTC often define `uint64_t` and the like themselves, and not as we do."""
    name = r"(u?int(?:\d+|ptr)_t|ulong)\b"
    found = re.findall(rf"\btypedef\b[^;]*\b{name}\s*;|\busing\s+{name}\s*=", text)
    return "".join(f"#define {own} own_{own}\n" for own in sorted(set(map("".join, found))))


def _header(name: str) -> str:
    return line_directive(1, name) + (Path(__file__).parent / name).read_text(encoding="utf-8")
