"""Finds the arguments that a file gives a kernel template.

Host code seldom compiles without its headers, so this reads the text. `k<T, 256>` inside another
template is followed to what the file gives that one's `T`.
"""

import re
from collections.abc import Iterator
from itertools import islice, product

_ARGUMENTS = r"<((?:[^;(){}<>]|<[^;(){}<>]*>){1,300})>"
_TEMPLATE = re.compile(
    rf"\btemplate\s*{_ARGUMENTS}[^;{{}}]{{0,300}}?"
    r"(?:\b(?:class|struct)\s+(\w+)|\b(?!__launch_bounds__|__align__)(\w+)\s*(?:\(|<[\w\s,]*>::))"
)
_NAMED = r"\bconst(?:expr)?\s[\w\s]*?\b{0}\s*=\s*([\w\s*/+-]+);|\btypedef\s+([\w\s]+?)\s+{0}\s*;"
_DEPTH = 4
_MOST = 8  # answers to each question


class Instances:
    def __init__(self, text: str) -> None:
        """`text` has no comments or strings."""
        self._text = text
        self._templates = [
            (found.start(), found[2] or found[3], _parameter_names(found[1]))
            for found in _TEMPLATE.finditer(text)
        ]

    def of(self, kernel: str) -> list[str]:
        """Argument lists such as `<float, 256>`, in the order of the text."""
        found = (f"<{', '.join(arguments)}>" for arguments in self._given(kernel, _DEPTH))
        return list(dict.fromkeys(islice(found, 4 * _MOST)))[:_MOST]

    def _given(self, template: str, depth: int) -> Iterator[tuple[str, ...]]:
        name = re.escape(template)
        for use in islice(re.finditer(rf"\b{name}\s*{_ARGUMENTS}", self._text), 2 * _MOST):
            yield from self._resolved(_split(use[1]), use.start(), depth)
        # Where they are deduced, the caller's parameters mostly have the same names.
        for launch in islice(re.finditer(rf"\b{name}\s*<<<", self._text), 1):
            for _, _, names in (t for t in self._templates if t[1] == template):
                resolved = self._resolved(names, launch.start(), depth)
                yield from (arguments for arguments in resolved if list(arguments) != names)

    def _resolved(self, arguments: list[str], at: int, depth: int) -> Iterator[tuple[str, ...]]:
        text = "\0".join(arguments)
        words = list(dict.fromkeys(re.findall(r"\b[A-Za-z_]\w*", text)))
        for meanings in islice(product(*(self._meanings(w, at, depth) for w in words)), _MOST):
            known = dict(zip(words, meanings, strict=True))
            yield tuple("".join(known.get(t, t) for t in re.split(r"(\w+)", text)).split("\0"))

    def _meanings(self, word: str, at: int, depth: int) -> list[str]:
        around = [template for template in self._templates if template[0] < at][-1:]
        for _, name, parameters in around:
            if word in parameters:
                given = islice(self._given(name, depth - 1), _MOST) if depth else ()
                place = parameters.index(word)
                found = list(dict.fromkeys(g[place] for g in given if len(g) > place))
                if found := [meaning for meaning in found if meaning != word]:
                    return found
        named = re.findall(_NAMED.format(word), self._text[:at]) if word not in _KEYWORDS else []
        for value, type in named[-1:]:
            return [type or (value.strip() if value.strip().isalnum() else f"({value.strip()})")]
        return [word]


_KEYWORDS = {"int", "float", "double", "unsigned", "long", "short", "char", "true", "false"}


def _split(arguments: str) -> list[str]:
    return [" ".join(part.split()) for part in re.findall(r"(?:[^,<]|<[^>]*>)+", arguments)]


def _parameter_names(parameters: str) -> list[str]:
    return ["".join(re.findall(r"\w+", p.partition("=")[0])[-1:]) for p in _split(parameters)]
