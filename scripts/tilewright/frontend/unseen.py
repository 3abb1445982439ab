"""Finds the kernels that are in a file's text and that clang never saw, and says why."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tilewright.diagnostics import KernelError, Position
from tilewright.frontend.parse import SourceFile
from tilewright.frontend.refusal import refusal
from tilewright.preprocessor.directives import (
    CONDITIONS,
    OPENING,
    Directive,
    blank_comments,
    directives_in,
    read_bytewise,
)
from tilewright.preprocessor.translation import Request, translate

_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"?')
_MARK = re.compile(r"\b(?:__global__|__kernel|kernel)\s[^#]{0,300}?\w\s*\(")
_PARENTHESIS = re.compile(r"(?:\b(\w+)\s*)?\(|\)")
_TRAILING = ("__attribute__", "__launch_bounds__", "noexcept", None)
_UP_TO_A_STOP = re.compile(r"([^;{}]*)([;{}]?)")
_SWITCH = re.compile(r"(!?)(?:defined)?([A-Za-z_]\w*)(?:(?:==|>=|<=)(\w+))?")

Branch = list[Directive]  # those of an `#if` group, up to the one that a place follows


class LeftOut(KernelError):
    """An `#if` leaves the kernel out."""

    macros: tuple[str, ...] = ()  # that the conditions around it test
    remedy: Mapping[str, str] = {}  # definitions that would bring it in, where those are evident


def written_kernels(path: Path) -> Iterator[tuple[str, Position]]:
    """Each definition in the text, in every branch of each `#if`."""
    return ((name, position) for name, position, _ in _written(path))


def unseen_kernels(
    source: SourceFile, files: Sequence[Path], include: Sequence[Path], define: Mapping[str, str]
) -> Iterator[tuple[str, Position, KernelError]]:
    seen = {function.name for _, function in source.kernels}
    recorded = None
    for file in files:
        unseen = {name: (at, byte) for name, at, byte in _written(file) if name not in seen}
        if not unseen:
            continue
        seen |= unseen.keys()
        request = Request(source.path, source.text, source.language, include, define)
        recorded = recorded or translate(request, record=True)
        skipped = recorded.skipped(str(file))
        around = _branches(recorded.texts[str(file)], [byte for _, byte in unseen.values()])
        for name, (position, byte) in unseen.items():
            before = bisect_right(skipped, (byte, 0))
            start, end = skipped[before - 1] if before else (0, 0)
            branches = [it for it in around[byte] if byte < end and it[-1].end >= start]
            why = _left_out(name, position, branches) if branches else _hidden(source, position)
            yield name, position, why


def _written(path: Path) -> Iterator[tuple[str, Position, int]]:
    text = _STRING.sub(lambda it: " " * len(it[0]), blank_comments(read_bytewise(path)))
    starts = [0, 0, *(end.end() for end in re.finditer("\n", text))]  # by the line's number
    for head in _UP_TO_A_STOP.finditer(text):
        opens_a_body = head[2] == "{" and head[1].rstrip().endswith(")")
        mark = _MARK.search(text, *head.span()) if opens_a_body else None
        if not (found := mark and _last_called(text, mark.start(), head.end())):
            continue
        at = found.start(1)
        line = bisect_right(starts, at) - 1
        is_continued = text[starts[line - 1] : starts[line]].rstrip().endswith("\\")
        if not is_continued and text.find("#", starts[line], at) < 0:  # not in a macro
            yield found[1], Position(str(path), line, at - starts[line] + 1), at


def _last_called(text: str, start: int, end: int) -> re.Match[str] | None:
    """The name before the parameters. Macros such as `BOUNDS(256)` may come before it."""
    depth, last = 0, None
    for found in _PARENTHESIS.finditer(text, start, end):
        last = found if depth == 0 and found[1] not in _TRAILING else last
        depth += -1 if found[0] == ")" else 1
    return last


def _branches(text: str, places: Sequence[int]) -> dict[int, list[Branch]]:
    """Those around each place, the outermost first."""
    pending, groups, found = sorted(places, reverse=True), list[Branch](), {}
    for directive in directives_in(text):
        while pending and pending[-1] < directive.start:
            found[pending.pop()] = groups
        if directive.kind in OPENING:
            groups = [*groups, [directive]]
        elif groups and directive.kind in (*CONDITIONS, "else"):
            groups = [*groups[:-1], [*groups[-1], directive]]
        elif directive.kind == "endif":
            groups = groups[:-1]
    return found | dict.fromkeys(pending, groups)


def _left_out(name: str, position: Position, branches: Sequence[Branch]) -> LeftOut:
    """The first of the branches is the one that was not taken."""
    *earlier, own = branches[0]
    test = earlier[-1] if own.kind == "else" else own
    shown = f"`#{test.kind} {test.text}`"
    cause = f"`{name}` is left out by {'the `#else` of ' * (own.kind == 'else')}{shown}"
    remedy = {macro: value for it in branches for macro, value in _definitions_for(it)}
    macros = sorted({word for branch in branches for it in branch for word in it.words})
    macros = [word for word in macros if word != "defined"]
    if remedy:
        options = " ".join(f"-D {macro}={value}" for macro, value in remedy.items())
        hint = f"To bring it in, give `{options}`, or the same under `define`."
    elif macros:
        hint = f"That depends on {', '.join(macros)}, which `-D` or `define` can set."
    else:
        hint = "Change that condition to bring it in."
    error = refusal(cause, position, hint, LeftOut)
    assert isinstance(error, LeftOut)
    error.macros, error.remedy = tuple(macros), remedy
    return error


def _definitions_for(branch: Branch) -> Iterator[tuple[str, str]]:
    """For tests such as `defined(A) && B == 2`, and for the `#else` of `#ifndef A`."""
    wants_true = branch[-1].kind != "else"
    test = branch[-1] if wants_true else branch[-2]
    text = "!" * test.kind.endswith("ndef") + re.sub(r"[\s()]", "", test.text)
    if "!(" in test.text.replace(" ", ""):
        return
    for term in text.partition("||")[0].split("&&") if wants_true else text.split("||"):
        if (found := _SWITCH.fullmatch(term)) and bool(found[1]) != wants_true:
            yield found[2], found[3] or "1"


def _hidden(source: SourceFile, position: Position) -> KernelError:
    """By the nearest error before it, or in its own head."""
    errors = source.errors.found
    before = [
        it
        for it in errors
        if it.position.file == position.file and it.position.line <= position.line
    ]
    if before or errors:
        return source.errors.refusal(before[-1] if before else errors[0])
    cause = "this is no kernel once its macros are expanded, or it is inside a class"
    return refusal(cause, position, "A kernel is a `__global__` or `__kernel` function.")
