"""Empty stand-ins for the types that only host code can use, whose headers we don't read.

One method with an unknown type, such as `void print(std::ostream&)`, would make clang give up on
every instance of a class template. Each stand-in is marked, so that a use counts as an error of
just the declaration that it stands in.
"""

import re
from collections.abc import Collection
from typing import Any

from tilewright.preprocessor.directives import words_in

MARK = "only the host has it"

_ERROR = 3
_MARKED = f'__attribute__((deprecated("{MARK}")))'
_CLASSES = re.compile(r"w?string(_view)?|[io]stream|[io]?(f|string)stream|mt19937(_64)?")
TEMPLATES = re.compile(
    r"(device_|host_)?vector|device_ptr|(unordered_)?(map|set)|list|deque|function|optional"
    r"|(shared|unique)_ptr"
)
_OF_RUNTIME = re.compile(
    r"FILE|(cuda|hip)(Error_t|Event_t|Array_t|MemcpyKind|DeviceProp(_t)?)|hipStream_t"
    r"|(cu|hip)(blas|sparse|dnn)Handle_t|cufftHandle"
)
_SPACES = ("std::", "thrust::", "const std::", "const thrust::")
_QUALIFIED = re.compile(r"\b(std|thrust)\s*::\s*(\w+)")
_OPENED = re.compile(r"\busing\s+namespace\s+std\s*;")


def stand_ins_for(text: str, included: Collection[str]) -> str:
    """`text` has no comments. `included` are the names in its `#include`s."""
    words, named = words_in(text), set(_QUALIFIED.findall(text))
    if _OPENED.search(text):
        has_streams = any(re.search("stream|string", name) for name in included)
        named |= {("std", it) for it in words if it in included}
        named |= {("std", it) for it in words if has_streams and _CLASSES.fullmatch(it)}
    lines = [
        f"typedef struct tw_Host* {it} {_MARKED};" for it in words if _OF_RUNTIME.fullmatch(it)
    ]
    for space, name in named:
        head = "template <class...> " if TEMPLATES.fullmatch(name) else ""
        if head or _CLASSES.fullmatch(name):
            lines.append(f"namespace {space} {{ {head}struct {_MARKED} {name} {{}}; }}")
    return "".join(f"{line}\n" for line in sorted(lines))


def is_error(diagnostic: Any) -> bool:
    """Clang's own errors, and each use of a stand-in."""
    return bool(diagnostic.severity >= _ERROR or diagnostic.spelling.endswith(MARK))


def stood_in_for(data: Any) -> str:
    """The name of a stand-in. Clang reports no use of one that a template's argument completes."""
    data = data.get_canonical()
    while data.kind.name.endswith("ARRAY"):
        data = data.element_type
    declaration = data.get_declaration()
    is_stand_in = TEMPLATES.fullmatch(declaration.spelling) and data.spelling.startswith(_SPACES)
    return str(declaration.spelling) if is_stand_in else ""
