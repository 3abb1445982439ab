"""Finds where a kernel rests on a guess about a header that was not found.

    #include "params.h"     // not found
    #ifndef GAIN            // so this branch is a guess,
    #define GAIN 1.0f       // and so is GAIN, with all that uses it
    #endif

The directives are walked in clang's order and along the branches that clang took.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from tilewright.preprocessor.directives import (
    CONDITIONS,
    OPENING,
    PASTE,
    Directive,
    directives_in,
    macro_bodies,
    with_expansions,
    words_in,
)
from tilewright.preprocessor.headers import might_define
from tilewright.preprocessor.translation import Translation

Span = tuple[str, int, int]  # a file, and a range of its bytes

# What a compiler, a system or the build sets, and no header of a project.
_PLATFORM = re.compile(
    r"defined|true|false|and|or|not|compl|bit(and|or)|xor|not_eq|NDEBUG|_?_?WIN(32|64)(__)?"
    r"|_(MSC_\w+|M_\w+|OPENMP|OPENACC|AIX|CRAYC|WINDOWS)|cl(es)?_[a-z]+_\w+|FP_FAST_FMAF?"
    r"|__(CUDA|NV|HIP|HCC|AMD|SYCL|OPENCL|opencl|SPIR|INTEL|GNU|clang|llvm|APPLE|MACH|MINGW|CYGWIN"
    r"|ANDROID|FreeBSD|PGI|ibmxl|xlC|AVX|SSE|SSSE|FMA|ARM|arm|aarch|x86|i386|ppc|powerpc|PPC|cpp_"
    r"|cplusplus|STDC|has_|FAST_|OPTIMIZE|IMAGE_SUPPORT|EMBEDDED_PROFILE|DEVICE_EMULATION)\w*"
)
_GUARD_NAME = re.compile(r"\w*(_H|_HH|_HPP|_HXX|_CU|_CUH|_CL|INCLUDED?)_*", re.IGNORECASE)
_WITHOUT_EFFECT = re.compile(r"\s*#\s*(pragma\s+(no)?unroll|pragma\s+message|error|warning)\b.*")
_FAR_REACHING = re.compile(r"pack\b|.*\bFP_CONTRACT\b|(push|pop)_macro\b")
_HEADERS_NAMED = 8


@dataclass(frozen=True)
class Guess:
    file: str
    byte: int
    headers: tuple[str, ...]
    macro: str = ""  # none where the header is itself a part of the kernel's text


@dataclass
class _Group:
    """From an `#if` to its `#endif`."""

    file: str
    directives: list[Directive] = field(default_factory=list)  # its own `#if`, `#else` and so on
    taken: int | None = None  # the branch; none is, in text that is skipped
    guess: Guess | None = None


@dataclass(frozen=True)
class Needs:
    """What a kernel is made of."""

    kernel: Span
    spans: Sequence[Span]  # of it, and of all that it reaches
    names: set[str]  # that those declare or call
    entry: str


class Guesses:
    def __init__(self, translation: Translation) -> None:
        """`translation` has a record."""
        self.texts, unit = translation.texts, translation.unit
        self.missing = _by_file(translation.missing)
        self.included = _by_file(
            {
                (found.source.name, found.location.offset): found.include.name
                for found in unit.get_includes()
                if found.location.file
            }
        )
        self.directives = {file: list(directives_in(text)) for file, text in self.texts.items()}
        self.predefined = translation.predefined()
        self._skipped = {file: translation.skipped(file) for file in self.texts}
        self.has_any = _Walk(self, Needs(("", 0, 0), (), set(), "")).has_met_one

    @staticmethod
    def may_arise(translation: Translation) -> bool:
        """A quick test, which spares most sources a second reading."""
        missing = set(translation.missing.values())
        directives = (
            it for text in translation.texts.values() if missing for it in directives_in(text)
        )
        words = {""}.union(*(it.words for it in directives if it.kind in CONDITIONS))
        return any(might_define(header, word) for header in missing for word in words)

    def shaping(self, needs: Needs) -> Guess | None:
        return next(iter(_Walk(self, needs).found), None)

    def is_skipped(self, file: str, byte: int) -> bool:
        ranges = self._skipped[file]
        before = bisect_left(ranges, (byte, 0))
        return bool(before) and byte < ranges[before - 1][1]


class _Walk:
    def __init__(self, source: Guesses, needs: Needs) -> None:
        self._source, self._needs, self._needed = source, needs, _Spans(needs.spans)
        self._defined, self._read = set(source.predefined), set[str]()
        self._absent: dict[str, None] = {}  # the headers so far
        self._unset_after: dict[str, int] = {}  # how many of those came before a macro's `#undef`
        self._bodies: dict[str, set[str]] = {}  # of the definitions that clang read
        self._guessed: dict[str, Guess] = {}  # macros that a guess defines, or leaves undefined
        self._guards: dict[str, Guess] = {}  # an include guard is a guess at its own macro alone
        self.found: list[Guess] = []  # those that shape the kernel
        self.has_met_one = False
        self._through(next(iter(source.texts)), None)
        self._note_use(needs.entry)

    def _through(self, file: str, around: Guess | None) -> None:
        if file in self._read or file not in self._source.texts:
            return
        self._read.add(file)
        size = len(self._source.texts[file])
        if around:
            self._note_span((file, 0, size), around)
        directives = self._source.directives[file]
        chains = _chains(directives)
        groups, passed = [_Group(file, taken=0, guess=around)], 0
        for index, directive in enumerate(directives):
            group = groups[-1]
            if _is_in_taken_branch(group, passed):
                self._note_code((file, passed, directive.start))
            passed = directive.end
            if index in chains:
                chain = [directives[at] for at in chains[index]]
                groups.append(self._opened(file, chain, directives[index + 1], group))
            elif directive.kind == "endif" and len(groups) > 1:
                groups.pop()
            else:
                self._note(file, directive, group.guess, _is_in_taken_branch(group, passed))
        self._note_code((file, passed, size))

    def _note_code(self, span: Span) -> None:
        for file, start, end in self._needed.within(span) if self._guessed else ():
            self._note_use(self._source.texts[file][start:end])

    def _note_use(self, text: str) -> None:
        words = with_expansions(words_in(text), self._bodies)
        names = words & self._guessed.keys()
        if PASTE in words:
            names |= {name for name in self._guessed if _is_made_of(name, words)}
        self.found += [self._guessed[name] for name in sorted(names)]

    def _note_span(self, span: Span, guess: Guess) -> None:
        self.has_met_one = True
        if self._needed.within(span):
            self.found.append(guess)

    def _opened(self, file: str, chain: list[Directive], next_: Directive, outer: _Group) -> _Group:
        group = _Group(file, chain, guess=outer.guess)
        if not _is_in_taken_branch(outer, chain[0].start):
            return group
        guess = None
        for branch, directive in enumerate(chain[:-1]):
            guess = guess or self._guess_in(file, directive)
            if not self._source.is_skipped(file, directive.end + 1):
                group.taken = branch
                break
        self.has_met_one |= guess is not None
        if guess and self._is_include_guard(group, next_):
            self._guards[next_.macro] = guess
        elif guess and not self._only_holds_the_kernel(group):
            group.guess = outer.guess or guess
            if not outer.guess:
                self._note_text(group, guess)
        return group

    def _guess_in(self, file: str, condition: Directive) -> Guess | None:
        expanded = condition.words - set(re.findall(r"\bdefined[\s(]*(\w+)", condition.text))
        expanded = set() if condition.kind.endswith("def") else expanded
        for word in sorted(condition.words | with_expansions(expanded, self._bodies)):
            if word in self._guessed:
                return self._guessed[word]
            if word == PASTE or word in self._defined or _PLATFORM.fullmatch(word):
                continue
            since = islice(self._absent, self._unset_after.get(word, 0), None)
            suspects = (it[1:-1] for it in since if might_define(it, word))
            if headers := tuple(dict.fromkeys(islice(suspects, _HEADERS_NAMED))):
                return Guess(file, condition.start, headers, word)
        return None

    def _note(self, file: str, directive: Directive, guess: Guess | None, is_active: bool) -> None:
        name = directive.macro
        if directive.kind in ("define", "undef"):
            if guess := guess or self._guards.pop(name, None):
                self._guessed.setdefault(name, guess)
            elif is_active:
                self._guessed.pop(name, None)
            if is_active and directive.kind == "define":
                self._defined.add(name)
                self._bodies.setdefault(name, set()).update(macro_bodies([directive])[name])
            elif is_active:
                self._defined.discard(name)
                self._unset_after[name] = len(self._absent)
        elif directive.kind == "pragma" and guess and _FAR_REACHING.match(directive.text):
            self.found.append(guess)
        elif directive.kind.startswith("include") and is_active:
            if header := _within(self._source.missing, file, directive):
                self._absent[header] = None
                if might_define(header, ""):
                    span = file, directive.start, directive.end
                    self._note_span(span, Guess(file, directive.start, (header[1:-1],)))
            elif read := _within(self._source.included, file, directive):
                self._through(read, guess)

    def _note_text(self, group: _Group, guess: Guess) -> None:
        branches = self._branches(group)
        lines = (line for branch in branches for line in branch.split("\n"))
        if all(not line.strip() or _WITHOUT_EFFECT.match(line) for line in lines):
            return
        self._note_span((group.file, group.directives[0].start, group.directives[-1].end), guess)
        for number, branch in enumerate(branches):
            chosen = set(re.findall(r"\busing\s[\w\s:]{0,200}?(\w+)\s*;", branch))
            if number != group.taken and words_in(branch) & {"__device__", "template"}:
                chosen |= _outer_functions(branch)  # overloads and specialisations
            if chosen & self._needs.names:
                self.found.append(guess)

    def _branches(self, group: _Group) -> list[str]:
        text = self._source.texts[group.file]
        return [text[first.end : second.start] for first, second in pairwise(group.directives)]

    def _is_include_guard(self, group: _Group, next_: Directive) -> bool:
        opening, *others = group.directives
        negated = re.fullmatch(r"(?:!\s*defined[\s(]*)?(\w+)[\s)]*", opening.text)
        if len(others) > 1 or group.taken != 0 or not negated or next_.kind != "define":
            return False
        if next_.text.split() not in ([negated[1]], [negated[1], "1"]):
            return False
        text = self._source.texts[group.file]
        outside = (text[: opening.start], text[others[0].end :])
        is_whole_file = all(re.fullmatch(r"\W*(pragma\s+once\s*)?", part) for part in outside)
        return is_whole_file or bool(_GUARD_NAME.fullmatch(negated[1]))

    def _only_holds_the_kernel(self, group: _Group) -> bool:
        """The other way there would be no kernel, and one is asked for."""
        file, start, end = self._needs.kernel
        if group.taken is None or file != group.file:
            return False
        first, last = group.directives[group.taken : group.taken + 2]
        if not (first.end <= start and end <= last.start):
            return False
        others = (it for number, it in enumerate(self._branches(group)) if number != group.taken)
        return not any(
            words_in(it) & {"__global__", "__kernel", "kernel", "include"} for it in others
        )


def _is_in_taken_branch(group: _Group, byte: int) -> bool:
    if group.taken is None or not group.directives:
        return group.taken is not None
    first, last = group.directives[group.taken : group.taken + 2]
    return first.end <= byte <= last.start


def _chains(directives: Sequence[Directive]) -> dict[int, list[int]]:
    """For each `#if`, the places in `directives` of itself, its other branches and its `#endif`."""
    closed: dict[int, list[int]] = {}
    opened: list[list[int]] = []
    for index, directive in enumerate(directives):
        if directive.kind in OPENING:
            opened.append([index])
        elif directive.kind in (*CONDITIONS, "else", "endif") and opened:
            opened[-1].append(index)
            if directive.kind == "endif":
                chain = opened.pop()
                closed[chain[0]] = chain
    return closed


def _outer_functions(text: str) -> set[str]:
    """The names before a `(` or a `<`, outside all braces."""
    names, depth = set(), 0
    for found in re.finditer(r"[{}]|\b(operator\b|\w+(?=\s*[(<]))", text):
        depth += (found[0] == "{") - (found[0] == "}")
        if depth == 0 and found[1]:
            names.add(found[1])
    return names - {"template"}


def _is_made_of(name: str, words: set[str]) -> bool:
    return any(
        name[:cut] in words and (name[cut:] in words or name[cut:].isdigit())
        for cut in range(1, len(name))
    )


def _by_file(places: Mapping[tuple[str, int], str]) -> dict[str, list[tuple[int, str]]]:
    found = defaultdict(list)
    for (file, byte), value in sorted(places.items()):
        found[file].append((byte, value))
    return dict(found)


def _within(places: Mapping[str, list[tuple[int, str]]], file: str, directive: Directive) -> str:
    known = places.get(file, [])
    index = bisect_left(known, (directive.start, ""))
    return known[index][1] if index < len(known) and known[index][0] <= directive.end else ""


class _Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans: list[Span] = []  # in order, and joined where they overlap
        for file, start, end in sorted(spans):
            if self._spans and self._spans[-1][0] == file and start <= self._spans[-1][2]:
                _, start, before = self._spans.pop()
                end = max(end, before)
            self._spans.append((file, start, end))

    def within(self, span: Span) -> list[Span]:
        """The parts of them that lie in `span`."""
        file, start, end = span
        parts, index = [], bisect_left(self._spans, (file, end, 0))
        while index and (last := self._spans[index - 1])[0] == file and last[2] > start:
            parts.append((file, max(start, last[1]), min(end, last[2])))
            index -= 1
        return parts
