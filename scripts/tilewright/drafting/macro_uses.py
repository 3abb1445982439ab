"""How a kernel's text uses its integer macros, which the IR no longer shows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from tilewright.frontend.parse import Parsed
from tilewright.ir import Kernel
from tilewright.ir.walk import statements
from tilewright.preprocessor.directives import (
    CONDITIONS,
    blank_comments,
    directives_in,
    macro_bodies,
    with_expansions,
    words_in,
)
from tilewright.problem.macros import read_source, value_of, without_definitions

_TILE_NAME = re.compile(
    r"TILE|BLOCK(?!S)|BLK|CHUNK|UNROLL|THREADS|PER_?THREAD|(GROUP|LOCAL|WG)_?SIZE|BDIM"
    r"|(?<![A-Z])(TPB|WPT|[BT][SMNK])(?![A-Z])",
    re.IGNORECASE,
)
_OTHER_NAME = re.compile(r"LOG|BITS|MASK|SHIFT|WARP|MAX|(NUM|N)_?(TILES|CHUNKS)", re.IGNORECASE)
_UNROLL = re.compile(r"#\s*pragma\s+unroll\b.*")
_ARRAY = re.compile(r"\b(?!return\b|else\b)\w+\s+\w+\s*((?:\[[^][;]*\]\s*)+)")


class MacroUses:
    """`numbers` has the macros that the kernel uses and that a config can set."""

    def __init__(self, parsed: Parsed, define: Mapping[str, str]) -> None:
        sources = {str(file): read_source(file) for file in parsed.dependencies}
        texts = {file: blank_comments(text) for file, text in sources.items()}
        self._kernel, self._code = parsed.kernel, _code_of(parsed.kernel, sources, texts)
        directives = [it for text in texts.values() for it in directives_in(text)]
        self._bodies = macro_bodies(directives)
        written = defaultdict(set)
        for directive in (it for it in directives if it.kind == "define"):
            written[directive.macro].add(directive.text.removeprefix(directive.macro).strip())
        self._constants = {
            name: value
            for name, texts in (written | {name: {it} for name, it in define.items()}).items()
            if len(texts) == 1 and isinstance(value := value_of(min(texts)), int) and value > 0
        }
        used = with_expansions(words_in(self._code), self._bodies)
        # One that an `#if` compares picks between texts, and a header's own can't be overridden.
        compared = (
            it.words for it in directives if it.kind in CONDITIONS and re.search("[<>=]", it.text)
        )
        used -= set[str]().union(*compared)
        headers = "\n".join(list(texts.values())[1:])
        self.numbers = {
            name: value
            for name, value in self._constants.items()
            if name in used
            and (name not in headers or without_definitions(headers, [name]) == headers)
        }

    def _any_of(self, name: str) -> str:
        """A pattern for it, and for the macros that are made of it."""
        made = (it for it in self._bodies if name in with_expansions([it], self._bodies))
        return rf"\b(?:{'|'.join({name, *made})})\b"

    def only_unrolls(self, name: str) -> bool:
        return not re.search(self._any_of(name), _UNROLL.sub("", self._code))

    def is_tile(self, name: str) -> bool:
        if not _TILE_NAME.search(name) or _OTHER_NAME.search(name) or self._is_tied(name):
            return False
        bounds = rf"(?:__launch_bounds__|reqd_work_group_size)\s*\([^()]*{self._any_of(name)}"
        return bool(self.array_axes(name) or self.block_axes(name) or re.search(bounds, self._code))

    def _is_tied(self, name: str) -> bool:
        """To a value of the result, or to a number that would have to change with it."""
        it, value = self._any_of(name), self._constants[name]
        is_in_result = re.search(
            rf"\b(?:float|double)\W{{0,4}}{it}|/=\s*{it}|\d\.\d*f?\s*[*/]\s*{it}", self._code
        )
        literals = {int(number) for number in re.findall(r"(?<![\w.])\d{1,9}(?![\w.])", self._code)}
        shifts = {1 << int(bits) for bits in re.findall(r"(?:<<|>>)\s*(\d\d?)\b", self._code)}
        stem = re.sub(r"_?(SIZE|DIM|WIDTH)$", "", name)
        has_twin = any(stem in other and _OTHER_NAME.search(other) for other in self._constants)
        is_spelt_out = value > 4 and {value, value - 1, value // 2} & (literals | shifts) - {
            2,
            3,
            4,
        }
        others = {it for other, it in self.numbers.items() if other != name and it > 1}
        is_a_factor = any(value * it in others for it in others)
        return bool(is_in_result or has_twin or is_spelt_out or is_a_factor)

    def array_axes(self, name: str) -> int:
        """The most axes of one declared array that it sizes."""
        declared = (found[1].split("]") for found in _ARRAY.finditer(self._code))
        pattern = re.compile(self._any_of(name))
        return max((sum(bool(pattern.search(it)) for it in axes) for axes in declared), default=0)

    def block_axes(self, name: str) -> list[int]:
        """Those along which it multiplies the block's index."""
        axes = []
        for axis, letter in enumerate("xyz"):
            index = rf"blockIdx\s*\.\s*{letter}|get_group_id\s*\(\s*{axis}\s*\)"
            copies = re.findall(rf"(\w+)\s*=\s*(?:{index})\s*[;,]", self._code)
            index, it = "|".join([index, *(rf"\b{copy}\b" for copy in copies)]), self._any_of(name)
            if re.search(rf"(?:{index})\s*\*[\s(]*{it}|{it}[\s)]*\*\s*(?:{index})", self._code):
                axes.append(axis)
        return axes

    def threads_needed(self, name: str) -> int:
        """Where the first so many threads have a job, such as loading a halo."""
        counts = re.findall(r"(?:threadIdx\.\w|get_local_id\(\d\))\s*<\s*(\w+)", self._code)
        return max((self._constants.get(it, 1) for it in counts if it != name), default=1)

    def is_stepped_through(self, name: str) -> bool:
        """By another macro, which is then more likely to be the block's width."""
        return bool(re.search(rf"<\s*{name}\s*;\s*\w+\s*\+=\s*[A-Za-z_]", self._code))

    def divisions(self, tuned: set[str]) -> Iterator[str]:
        """What the kernel divides, or steps through, without looking at the remainder."""
        scalars = {
            it.name for it in self._kernel.parameters if it.type.is_integer and not it.is_array
        }
        divided = re.findall(
            r"(?<![-+*.>])\b(\w+)\s*/\s*(\w+)", re.sub(r"[-+*]\s+", "+", self._code)
        )
        stepped = re.findall(r"<\s*(\w+)\s*;\s*\w+\s*\+=\s*(\w+)\s*\)", self._code)
        for whole, part in divided + [it for it in stepped if it[0] not in scalars]:
            terms = [
                it if it in tuned | scalars else self._constants.get(it) for it in (whole, part)
            ]
            if {whole, part} & tuned and None not in terms and part not in scalars:
                present = [self._constants.get(it) for it in (whole, part)]
                if not (present[0] and present[1] and present[0] % present[1]):
                    yield f"{terms[0]} % {terms[1]} == 0"


def _code_of(kernel: Kernel, written: Mapping[str, str], texts: Mapping[str, str]) -> str:
    """The kernel with its attributes, and then the lines that it inlines.

    `texts` have spaces for comments, even for their line ends.
    """
    starts = {
        file: [0, 0, *(end.end() for end in re.finditer("\n", text)), len(text)]
        for file, text in written.items()
    }
    if not (at := kernel.position) or at.file not in texts:
        return ""
    text, name = texts[at.file], starts[at.file][at.line] + at.column - 1
    start, end, depth = max(text.rfind(it, 0, name) for it in ";}") + 1, len(text), 0
    for brace in re.compile("[{}]").finditer(text, name):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            end = brace.end()
            break
    places = (it.position for it in statements(kernel.body))
    lines = dict.fromkeys((it.file, it.line) for it in places if it and it.file in texts)
    inlined = (
        texts[file][starts[file][line] : starts[file][line + 1]]
        for file, line in lines
        if file != at.file or not starts[file][at.line] <= starts[file][line] < end
    )
    return "\n".join([re.sub(r"(?m)^[ \t]*#.*", "", text[start:name]) + text[name:end], *inlined])
