"""From the user's OpenCL C to text that follows opencl_compat.h and opencl_vectors.h."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from tilewright.emulator.usertext.macros import expanded
from tilewright.emulator.usertext.opencl import declarations
from tilewright.emulator.usertext.opencl.editor import Editor
from tilewright.emulator.usertext.opencl.expressions import Expressions
from tilewright.emulator.usertext.tokens import DIRECTIVE, tokenise
from tilewright.frontend.syntax.tree import Node
from tilewright.preprocessor.environment import as_target_sees
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE, predefined_macros
from tilewright.preprocessor.provided import OWN_HEADERS
from tilewright.preprocessor.stand_ins import CLANG_HEADERS
from tilewright.preprocessor.translation import Request, translate

_CONTRACTION = re.compile(
    r"\s*#\s*pragma\s+(?:(?:OPENCL|STDC)\s+FP_CONTRACT\s+|clang\s+fp\b.*\bcontract\s*\(\s*)(\w+)"
)
# What remains of `#pragma unroll N` where N is no macro might not be in the text any more.
_KEPT_DIRECTIVE = re.compile(r"\s*#\s*(line\b.*|pragma\s+(pack\b.*|unroll\b[^A-Za-z_]*))")
# C's `#if` needs numbers for these. In code they are `bool`s, as `(int2)true` sets all bits.
_TRUTHS = {"true": f"0x{1:030}", "false": f"0x{0:030}"}


@lru_cache(maxsize=8)
def as_cuda(text: str, entry: str) -> str:
    """`text` has its headers inlined. The result has no macro of the user's."""
    text = preprocessed(text)
    # Clang has OpenCL's macros again, which the text may have removed to use their names.
    names = {token.text for token in tokenise(text) if token.is_word and token.text.isupper()}
    start = "".join(f"#undef {name}\n" for name in sorted(names))
    source = (start + text).encode()
    editor, root, kept = _read(source, entry, has_doubles=True)
    if _have_errors(kept, root):  # The front end then reads it in this way too.
        editor, root, kept = _read(source, entry, has_doubles=False)
    declarations.drop_attributes(editor)
    _revise(editor, root, kept)
    finished = editor.finished().encode("latin-1").decode()
    text = DIRECTIVE.sub(lambda it: it[0] if _KEPT_DIRECTIVE.fullmatch(it[0]) else "", finished)
    lines = (line.rstrip() for line in text.split("\n")[len(names) :])
    return "\n".join(["namespace opencl {", *lines, "}", ""])


def _read(source: bytes, entry: str, *, has_doubles: bool) -> tuple[Editor, Node, list[Node]]:
    """Also gives the syntax tree, and those declarations that the kernel needs."""
    request = Request(Path("preprocessed.cl"), source, "opencl", (), {}, has_doubles=has_doubles)
    unit = translate(request).unit
    root = Node(unit.cursor, {})
    own = (it for it in unit.cursor.get_children() if not it.location.is_in_system_header)
    declared = [root.node_for(it) for it in own if it.kind.is_declaration()]
    editor = Editor(source.decode("latin-1"))
    return editor, root, declarations.keep_only_kernel(editor, declared, entry)


def _have_errors(nodes: list[Node], root: Node) -> bool:
    diagnostics = root.cursor.translation_unit.diagnostics
    errors = sorted(it.location.offset for it in diagnostics if it.severity >= it.Error)
    spans = ((node.cursor.extent.start.offset, node.cursor.extent.end.offset) for node in nodes)
    return any(bisect_right(errors, start) < bisect_right(errors, end) for start, end in spans)


def _revise(editor: Editor, root: Node, kept: list[Node]) -> None:
    expressions, seen = Expressions(editor, _fusion(editor)), set()
    pending = [(node, root) for node in kept]
    while pending:
        node, parent = pending.pop()
        if node in seen:  # a struct is also a child of what is declared with it
            continue
        seen.add(node)
        if node.is_expression:
            children = expressions.revise(node, parent)
        else:
            declarations.revise_declaration(editor, node)
            children = node.children
        pending += [(child, node) for child in reversed(children)]


def _fusion(editor: Editor) -> Callable[[int], bool]:
    """Whether a multiplication and an addition may be fused at an offset in a function.

    A pragma holds until the next one, or to the end of its braces.
    """
    pragmas = ((it.start(), _CONTRACTION.match(it[0])) for it in DIRECTIVE.finditer(editor.text))
    events = [(start, found[1].lower()) for start, found in pragmas if found]
    events += [(token.start, token.text) for token in editor.tokens if token.text in "{}"]
    offsets, allowed, scopes = [0], [True], [True]
    for offset, event in sorted(events):
        if event == "{":
            scopes.append(scopes[-1])
        elif event == "}":
            scopes = scopes[:-1] or scopes
        else:
            scopes[-1] = event != "off"
        offsets.append(offset)
        allowed.append(scopes[-1] or len(scopes) == 1)
    return lambda offset: allowed[bisect_right(offsets, offset) - 1]


def preprocessed(text: str) -> str:
    """`text` has its headers inlined. Of the directives, `#line` and `#pragma` remain."""
    text = as_target_sees(text, "opencl", DEFAULT_ARCHITECTURE)
    macros = predefined_macros("opencl", DEFAULT_ARCHITECTURE) | _TRUTHS
    flags = ["-x", "c", "-std=c99", "-undef", "-nostdinc"]
    flags += [f"-D{name}={value}" for name, value in macros.items()]
    flags += [f"-I{CLANG_HEADERS}", "-imacros", str(OWN_HEADERS / "tilewright_opencl.h")]
    text = expanded(text, *flags)
    for word, number in _TRUTHS.items():
        text = text.replace(number, word)
    return text
