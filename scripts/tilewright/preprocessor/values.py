"""Asks clang's preprocessor what a source makes of some macros.

A `#pragma message` goes before each directive that can change one of them, and at the end. Those
that clang reaches tell the values in the stretch of text before them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from tilewright.diagnostics import KernelError
from tilewright.preprocessor.directives import (
    CONDITIONS,
    Directive,
    blank_comments,
    directives_in,
    macro_bodies,
    with_expansions,
    words_in,
)
from tilewright.preprocessor.guesses import Guesses, Needs, Span
from tilewright.preprocessor.translation import Request, Translation, translate

_SPELLING = {"TW_QUOTED(...)": "#__VA_ARGS__", "TW_EXPANDED(...)": "TW_QUOTED(__VA_ARGS__)"}
_MESSAGE = re.compile(r"tilewright (\d+)(?: (\w+) (.*))?")
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
_KERNEL = {"__global__", "__kernel", "kernel"}


@dataclass(frozen=True)
class Value:
    expanded: str
    written: str  # in its `#define`; as expanded, where that is in a header


@dataclass(frozen=True)
class _Stretch:
    start: int
    end: int
    values: dict[str, Value]


def values_in(request: Request, names: Collection[str], entry: str | None) -> dict[str, Value]:
    """What each macro is where the kernel uses it. One that is never defined is left out."""
    text = blank_comments(request.text.decode("latin-1"))
    directives = list(directives_in(text))
    bodies = macro_bodies(directives)
    bearing = with_expansions(names, bodies)
    changes = [it for it in directives if it.kind in ("define", "undef") and it.macro in bearing]
    probed = "".join(_with_probes(text, changes, names))
    request = replace(
        request, text=probed.encode("latin-1"), define={**request.define, **_SPELLING}
    )
    translation = translate(request)
    stretches = list(_stretches(translation.unit, changes))
    kernel, unneeded = _functions(translation, entry or "")
    needed, found = _blanked(probed, unneeded), {}
    for name in names:
        having = [it for it in stretches if name in it.values]
        if len({it.values[name].expanded for it in having}) > 1:
            words = (words_in(needed[it.start : it.end]) for it in having)
            uses = [name in with_expansions(it, bodies) for it in words]
            using = list(compress(having, uses))
            having = using or having[-1:]
        if len(distinct := dict.fromkeys(it.values[name].expanded for it in having)) > 1:
            raise KernelError(f"the kernel uses `{name}` as {' and as '.join(distinct)}")
        if having:
            found[name] = having[-1].values[name]
    if found and Guesses.may_arise(translation):
        recorded = translate(request, record=True)
        if guess := Guesses(recorded).shaping(Needs(kernel, (), set(), " ".join(found))):
            headers = ", ".join(guess.headers)
            raise KernelError(f"a missing header might define `{guess.macro}`: {headers}")
    return found


def _with_probes(text: str, changes: Sequence[Directive], names: Collection[str]) -> Iterator[str]:
    start = 3 if text.startswith("\xef\xbb\xbf") else 0
    for number, end in enumerate([*(change.start for change in changes), len(text)]):
        yield text[start:end] + "\n\n"
        for name in names:
            message = f'"tilewright {number} {name} " TW_EXPANDED({name})'
            yield f"#pragma message({message})\n"
        yield f'#pragma message("tilewright {number}")\n'
        start = max(start, end)


def _stretches(unit: Any, changes: Sequence[Directive]) -> Iterator[_Stretch]:
    start, values, written = 0, dict[str, Value](), dict[str, str]()
    for diagnostic in unit.diagnostics:
        if not (message := _MESSAGE.fullmatch(diagnostic.spelling)):
            continue
        number, name, expanded = message.groups()
        if name is None:
            yield _Stretch(start, diagnostic.location.offset, values)
            start, values = diagnostic.location.offset, {}
            for change in changes[int(number) : int(number) + 1]:
                written.pop(change.macro, None)
                if change.kind == "define":
                    written[change.macro] = change.text.removeprefix(change.macro).strip()
        elif expanded != name:
            values[name] = Value(expanded, written.get(name, expanded))


def _functions(translation: Translation, entry: str) -> tuple[Span, list[tuple[int, int]]]:
    """Where the kernel is, and the source's functions that it doesn't name, even through others."""
    source, text = next(iter(translation.texts.items()))
    spans, scopes = defaultdict(list), [translation.unit.cursor]
    while scopes:
        for cursor in scopes.pop().get_children():
            if cursor.location.is_in_system_header or str(cursor.location.file) != source:
                continue
            if cursor.kind.name in _SCOPES:
                scopes.append(cursor)
            elif cursor.kind.name.startswith("FUNCTION_"):
                spans[cursor.spelling].append(
                    (cursor.extent.start.offset, cursor.extent.end.offset)
                )
    words = {name: words_in(" ".join(text[a:b] for a, b in it)) for name, it in spans.items()}
    roots = words_in(entry) & spans.keys() or {name for name in words if words[name] & _KERNEL}
    needed = with_expansions(roots, macro_bodies(directives_in(text)) | words)
    start, end = max((span for name in roots for span in spans[name]), default=(0, 0))
    unneeded = [span for name in spans.keys() - needed for span in spans[name]] if roots else []
    return (source, start, end), unneeded


def _blanked(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Also of the directives that are no conditions."""
    characters = list(text)
    others = ((it.start, it.end) for it in directives_in(text) if it.kind not in CONDITIONS)
    for start, end in (*spans, *others):
        characters[start:end] = " " * (end - start)
    return "".join(characters)
