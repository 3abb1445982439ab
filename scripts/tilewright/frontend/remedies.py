"""Says what a compile error means for a kernel, and what the user can do about it."""

import re
from collections.abc import Sequence

from tilewright.frontend.refusal import Unsupported
from tilewright.preprocessor.headers import is_installed
from tilewright.preprocessor.host_types import MARK

_UNKNOWN_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|no template named|no member named|no type named"
    r"|undeclared function) '(\w+)'(?: in namespace '([\w:]+)')?"
)
_TUNE_MACROS = "On a GPU, you can still tune the kernel's own macros."
_SPLIT = "Split the kernel in two."
# By the name, with its namespace if the error gives one.
_FEATURES = {
    r"__match.*|(get_)?sub_group.*": ("the warp operation", "Use shuffles or shared memory."),
    r"cooperative_groups::.*": ("the cooperative group feature", "Use blocks and their tiles."),
    r"tex([123]D|Cubemap)\w*|surf[123]D\w*|cudaBoundaryMode\w+": ("the texture feature", ""),
    r"(roc)?wmma|nvcuda": ("the tensor core interface", _TUNE_MACROS),
    r"__(nv|hip)_fp[468]\w*": ("the type", _TUNE_MACROS),
    r"clock(64)?": ("reading the clock with", "Its value differs in each run. Remove the call."),
    r"malloc|free": ("the library call", "Pass the memory as an argument."),
    r"(cu|hip|roc)rand\w+": ("the random number library's", "Pass the numbers in an array."),
    r"cub::.*": ("the primitive", _TUNE_MACROS),
    r"(cuda|hip)[A-Z]\w+": ("in a kernel, the runtime's", "Leave that to the host."),
    r"(std|thrust|cuda)::.*|thrust|cuda": (
        "in a kernel, the library's",
        "Use plain arrays and loops there.",
    ),
}
_BY_MESSAGE = {
    r"'sync'.*grid_group|grid_group.*'sync'": ("a barrier across the grid", _SPLIT),
    r"kernel launch from __device__": ("launching a kernel from a kernel", _SPLIT),
}


def unsupported_feature(message: str) -> Unsupported | None:
    """If the error only says that our headers lack something of the toolkit's."""
    if message.endswith(MARK):
        name = re.findall(r"\w+", message)[0]
        return Unsupported(f"in a kernel, the host's type `{name}`", "Use a pointer or an array.")
    if unknown := _UNKNOWN_NAME.search(message):
        name = "::".join(filter(None, (unknown[2], unknown[1])))
        for pattern, (feature, remedy) in _FEATURES.items():
            if re.fullmatch(pattern, name):
                return Unsupported(f"{feature} `{name}`", remedy)
    found = (it for pattern, it in _BY_MESSAGE.items() if re.search(pattern, message))
    return next((Unsupported(*it) for it in found), None)


def remedy(message: str, missing_headers: Sequence[str]) -> str:
    if "reference to __host__" in message:
        return "Mark it `__device__`, or pass its value as an argument."
    unknown = _UNKNOWN_NAME.search(message)
    if not unknown and "not defined" not in message:
        return ""
    if missing := [header for header in missing_headers if not is_installed(header)]:
        return f"Headers not found: {', '.join(missing)}. Add their folders to `include` (`-I`)."
    if unknown and not unknown[2] and "member" not in message:
        return f"If your build sets `{unknown[1]}` with `-D`, give it under `define` (`-D`)."
    return ""
