"""Finds the arguments that a file gives a kernel template.

Host code seldom compiles without its headers, so this reads the text. `k<T, 256>` inside another
template is followed to what the file gives that one's `T`.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice, product

_ARGUMENTS = r"<((?:[^;(){}<>]|<[^;(){}<>]*>){1,300})>"
_TEMPLATE = re.compile(
    rf"\btemplate\s*{_ARGUMENTS}[^;{{}}]{{0,300}}?"
    r"(?:\b(?:class|struct)\s+(\w+)|\b(?!__launch_bounds__|__align__)(\w+)\s*(?:\(|<[\w\s,]*>::))"
)
_USE = re.compile(rf"\b(\w+)\s*(?=<<<|{_ARGUMENTS})")
_CONSTANT = re.compile(r"\bconst(?:expr)?\s[\w\s]{0,200}?\b(\w+)\s*=\s*([\w\s*/+-]{1,300});")
_TYPEDEF = re.compile(r"\btypedef\s+([\w\s]{1,200}?)\s+(\w+)\s*;")
_LONGEST = 1000  # characters of an argument list, which may double at each level
_DEPTH = 4
_MOST = 8  # answers to each question


class Instances:
    def __init__(self, text: str) -> None:
        """`text` has no comments or strings."""
        self._templates = [
            (found.start(), found[2] or found[3], _parameter_names(found[1]))
            for found in _TEMPLATE.finditer(text)
        ]
        self._parameters = defaultdict(list)
        for _, name, parameters in self._templates:
            self._parameters[name].append(parameters)
        self._uses, self._launches = defaultdict(list), dict[str, int]()
        for use in _USE.finditer(text):
            if use[2]:
                self._uses[use[1]].append((use.start(), use[2]))
            else:
                self._launches.setdefault(use[1], use.start())
        self._named = defaultdict(list)  # each name's definitions: where it ends, and the meaning
        for found in _CONSTANT.finditer(text):
            value = found[2].strip()
            self._named[found[1]].append((found.end(), value if value.isalnum() else f"({value})"))
        for found in _TYPEDEF.finditer(text):
            self._named[found[2]].append((found.end(), found[1]))
        for meanings in self._named.values():
            meanings.sort()
        self._given = cache(self._first_given)

    def of(self, kernel: str) -> list[str]:
        """Argument lists such as `<float, 256>`, in the order of the text."""
        found = (f"<{', '.join(arguments)}>" for arguments in self._given(kernel, _DEPTH))
        return list(dict.fromkeys(found))[:_MOST]

    def _first_given(self, template: str, depth: int) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(islice(self._all_given(template, depth), 4 * _MOST)))

    def _all_given(self, template: str, depth: int) -> Iterator[tuple[str, ...]]:
        for at, given in self._uses[template][: 2 * _MOST]:
            yield from self._resolved(_split(given), at, depth)
        # Where they are deduced, the caller's parameters mostly have the same names.
        for names in self._parameters[template][:_MOST] if template in self._launches else ():
            resolved = self._resolved(names, self._launches[template], depth)
            yield from (arguments for arguments in resolved if list(arguments) != names)

    def _resolved(self, arguments: list[str], at: int, depth: int) -> Iterator[tuple[str, ...]]:
        text = "\0".join(arguments)
        words = list(dict.fromkeys(re.findall(r"\b[A-Za-z_]\w*", text)))
        for meanings in islice(product(*(self._meanings(w, at, depth) for w in words)), _MOST):
            known = dict(zip(words, meanings, strict=True))
            resolved = "".join(known.get(t, t) for t in re.split(r"(\w+)", text))
            if len(resolved) <= _LONGEST:
                yield tuple(resolved.split("\0"))

    def _meanings(self, word: str, at: int, depth: int) -> list[str]:
        if before := bisect_left(self._templates, at, key=lambda template: template[0]):
            _, name, parameters = self._templates[before - 1]
            if word in parameters:
                given = self._given(name, depth - 1)[:_MOST] if depth else ()
                place = parameters.index(word)
                found = list(dict.fromkeys(g[place] for g in given if len(g) > place))
                if found := [meaning for meaning in found if meaning != word]:
                    return found
        named = self._named[word] if word not in _KEYWORDS else []
        before = bisect_left(named, (at + 1, ""))
        return [named[before - 1][1] if before else word]


_KEYWORDS = {"int", "float", "double", "unsigned", "long", "short", "char", "true", "false"}


def _split(arguments: str) -> list[str]:
    return [" ".join(part.split()) for part in re.findall(r"(?:[^,<]|<[^>]*>)+", arguments)]


def _parameter_names(parameters: str) -> list[str]:
    return ["".join(re.findall(r"\w+", p.partition("=")[0])[-1:]) for p in _split(parameters)]
