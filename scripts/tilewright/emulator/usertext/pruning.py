"""Leaves of a CUDA text what its kernel may need: no host code, other kernels or unused helpers.

Clang tells where each declaration lies, what it declares and whether it compiles. What it needs
goes by its words. That keeps every overload and specialisation, so the compiler of the result
chooses among them for itself.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from tilewright.emulator.usertext.declarations import Declaration, declarations_in
from tilewright.emulator.usertext.dialect import standard, with_device_marks
from tilewright.emulator.usertext.tokens import Token, code_tokens
from tilewright.preprocessor.host_types import TEMPLATES
from tilewright.preprocessor.isolation import ChildFailed, in_child
from tilewright.preprocessor.provided import provided_for
from tilewright.preprocessor.translation import Request, too_hard_for_clang, translate

_ON_DEVICE = {"__global__", "__device__", "__constant__", "__shared__", "__managed__"}
_ON_DEVICE |= {"constexpr", "texture", "surface"}
_CALLED_UNNAMED = ("operator", "begin", "end", "get", "uint3")
_VECTOR = re.compile(r"(?:u?(?:char|short|int|long|longlong)|float|double)[1-4]|half2?|bfloat162?")
_CODE = re.compile(r"^(?![ \t]*#(line|pragma (pack|STDC|clang fp))\b).+", re.MULTILINE)
# What only a GPU's compiler knows, and so may have left clang with no declaration at all.
_OF_TOOLKIT = re.compile(
    r"(using|typedef|namespace)\b.*\b(nvcuda|wmma|cuda|cub|cooperative_groups|cg|__nv_\w+)\b"
)
_SECONDS = 30
_WRAPPERS = "__device__ unsigned char* tw_globals();\n"


@dataclass(frozen=True)
class DeviceCode:
    text: str
    own_types: frozenset[str]  # such as `uint64_t`, if it defines that in another way than we do


@dataclass(frozen=True)
class _Source:
    text: str  # with a character for each byte
    tokens: list[Token]
    words: list[str]
    outermost: list[Declaration]
    own_types: frozenset[str]
    is_all_for_device: bool
    own_start: int  # the lines before it are ours


def only_device_code(
    file: Path,
    text: str,
    headers: tuple[str, ...],
    entry: str,
    with_toolkit: bool,
    is_program: bool = False,
) -> DeviceCode:
    """`text` and `entry` have no macros. `with_toolkit`, what clang can't compile may stay."""
    try:
        source = _read(text, headers)
        if source.is_all_for_device and not is_program:
            marked = with_device_marks(source.text, source.tokens, source.outermost)
            source = _read(marked[source.own_start :].encode("latin-1").decode(), headers)
    except ChildFailed:
        raise too_hard_for_clang(file) from None
    needs = _ProgramNeeds(source, entry) if is_program else _Needs(source, entry, with_toolkit)
    kept = _only(source, needs.tokens())
    finished = standard(kept, {*needs.types, *_VECTOR.findall(kept)})
    return DeviceCode(finished.encode("latin-1").decode(), source.own_types)


@lru_cache(maxsize=2)
def _read(text: str, headers: tuple[str, ...]) -> _Source:
    ours = [it.name for it in provided_for(headers, text) if not it.is_portable]
    others = [name for name in headers if not provided_for([name], text)]
    start = "".join(f"#include <{name}>\n" for name in (*others, *ours)) + _WRAPPERS
    raw = (start + text).encode()
    tokens = code_tokens(whole := raw.decode("latin-1"))

    def ask_clang() -> tuple[list[Declaration], frozenset[str], bool]:
        request = Request(Path("preprocessed.cu"), raw, "cuda", (), {}, is_isolated=True)
        translation = translate(request)
        declarations = declarations_in(tokens, translation.unit)
        return declarations, translation.own_types, translation.is_all_for_device

    words = [token.text for token in tokens]
    return _Source(whole, tokens, words, *in_child(ask_clang, _SECONDS), len(start))


class _Needs:
    def __init__(self, source: _Source, entry: str, with_toolkit: bool) -> None:
        self._source, self._entry = source, set(re.findall(r"\w+", entry))
        self._scope_of: dict[Declaration, Declaration | None] = {}
        self._note_scopes(source.outermost, None)
        kernels = [it for it in self._scope_of if "__global__" in self._head(it)]
        self._kernels = set(kernels)
        # What the kernel needs may then be broken too.
        self._is_lenient = with_toolkit or any(
            k.is_broken and k.names & self._entry for k in kernels
        )
        self.types = {name for it in self._scope_of if it.kind == "type" for name in it.names}
        self._on_host = self._names_on_host()
        self._shared: dict[object, Declaration] = {}
        self._kept: set[Declaration] = set()
        self._reached: set[str | Declaration] = set()
        self._waiting = defaultdict[str | Declaration, list[Declaration]](list)
        self._pending = [it for it in self._scope_of if self._is_usable(it)]
        self._unknown = list(self._unknown_to_clang()) if self._is_lenient else []
        self._reach([*self._entry, *_CALLED_UNNAMED, *_VECTOR.findall(entry)])
        self._reach(source.words[place] for places in self._unknown for place in places)
        while self._pending:
            self._consider(self._pending.pop())

    def tokens(self) -> dict[int, str]:
        """The new text of each that stays, by its place."""
        words = self._source.words
        places = [place for places in self._unknown for place in places]
        places += [place for it in self._kept for place in self._places(it)]
        # With one branch of `#ifdef __CUDA_ARCH__` gone, no function is the host's any more.
        new = {place: "" if words[place] == "__host__" else words[place] for place in places}
        new |= dict.fromkeys(self._real_constants(), "constexpr")
        return new | {it.body: ";" for it in self._kept if self._loses_body(it)}

    def _real_constants(self) -> Iterator[int]:
        """The places of their `const`. NVRTC lets only a `constexpr` one initialise another."""
        unfit: set[str] = set(_ON_DEVICE)
        for variable in sorted(self._kept, key=lambda it: it.first):
            head = self._head(variable) if variable.kind == "variable" else []
            if variable.is_known_real and "const" in head and unfit.isdisjoint(head):
                yield variable.first + head.index("const")
            elif head and "constexpr" not in head and (variable.is_known_real or unfit & {*head}):
                unfit |= variable.names

    def _note_scopes(self, declarations: list[Declaration], scope: Declaration | None) -> None:
        for declaration in declarations:
            self._scope_of[declaration] = scope
            self._note_scopes(declaration.parts, declaration)

    def _head(self, declaration: Declaration) -> list[str]:
        is_simple = declaration.kind in ("function", "variable")
        return self._source.words[declaration.first : declaration.body] if is_simple else []

    def _places(self, declaration: Declaration) -> Iterable[int]:
        if self._loses_body(declaration):
            return range(declaration.first, declaration.body)
        return (place for own in declaration.own_places() for place in own)

    def _class_of(self, declaration: Declaration) -> Declaration | None:
        scope = self._scope_of[declaration]
        return scope if scope and scope.kind != "scope" else None

    def _is_on_host(self, declaration: Declaration) -> bool:
        head = set(self._head(declaration))
        is_constant = declaration.kind == "variable" and "const" in head
        return bool(head) and not (head & _ON_DEVICE or is_constant)

    def _shapes_its_class(self, declaration: Declaration) -> bool:
        """As a constructor does, even one that only the host may call."""
        owner = self._class_of(declaration)
        if not owner or declaration.kind != "function":
            return False
        head = " ".join(self._head(declaration))
        return bool(declaration.names & owner.names or re.search(r"\b(operator =|virtual) ", head))

    def _loses_body(self, declaration: Declaration) -> bool:
        return declaration.last - declaration.body > 1 and self._is_on_host(declaration)

    def _names_on_host(self) -> set[str]:
        outside = [it for it in self._scope_of if not self._class_of(it)]
        names = {name for it in outside if self._is_on_host(it) for name in it.names}
        return names - {name for it in outside if not self._is_on_host(it) for name in it.names}

    def _is_usable(self, declaration: Declaration) -> bool:
        words = self._source.words
        if declaration.is_broken and not (self._is_lenient and declaration.names):
            return False
        if "__shared__" in self._head(declaration):  # Several headers may each declare it.
            place = self._scope_of[declaration], frozenset(declaration.names)
            return self._shared.setdefault(place, declaration) is declaration
        if declaration in self._kernels:
            # A plain prototype adds nothing, and one that is out of date would be an overload.
            adds = {"template", "=", "__launch_bounds__"}.intersection(self._head(declaration))
            has_body = declaration.body < declaration.last
            return bool(declaration.names & self._entry and (has_body or adds))
        if self._is_on_host(declaration):
            has_host_type = any(map(TEMPLATES.fullmatch, self._head(declaration)))
            is_whole = not declaration.is_broken and not has_host_type
            return is_whole and self._shapes_its_class(declaration)
        head = set(self._head(declaration))
        if declaration.kind == "variable" and not head & _ON_DEVICE:
            return not (head & self._on_host or declaration.is_broken)
        return words[declaration.first] != "static_assert"

    def _conditions(self, declaration: Declaration) -> Iterator[Sequence[str | Declaration]]:
        """It is needed once something of each has been reached."""
        words = self._source.words
        if owner := self._class_of(declaration):
            yield [owner]
        if declaration.owner:
            yield [declaration.owner]
        if "operator" in declaration.names and not owner and not declaration.owner:
            head = self._head(declaration)
            yield from ([it] for it in head if it in self.types)
            yield from ([found[0]] for it in head if (found := _VECTOR.search(it)))
        elif words[declaration.first : declaration.first + 2] == ["using", "namespace"]:
            yield from ([scope] for scope in [self._scope_of[declaration]] if scope)
        elif not self._shapes_its_class(declaration):
            yield [*declaration.names]

    def _consider(self, declaration: Declaration) -> None:
        for options in self._conditions(declaration):
            if not self._reached.intersection(options):
                for option in options:
                    self._waiting[option].append(declaration)
                return
        self._keep(declaration)

    def _keep(self, declaration: Declaration | None) -> None:
        while declaration and declaration not in self._kept:
            self._kept.add(declaration)
            words = self._words(declaration)
            self._reach([declaration, *words, *_VECTOR.findall(" ".join(words))])
            declaration = self._scope_of[declaration]

    def _words(self, declaration: Declaration) -> set[str]:
        return {self._source.words[place] for place in self._places(declaration)}

    def _reach(self, found: Iterable[str | Declaration]) -> None:
        for new in set(found) - self._reached:
            self._reached.add(new)
            self._pending += self._waiting.pop(new, ())

    def _unknown_to_clang(self) -> Iterator[range]:
        words = self._source.words
        covered = {p for it in self._scope_of for own in it.own_places() for p in own}
        start = 0
        for place, word in enumerate(words):
            if place in covered or word in (";", "{", "}"):
                if place not in covered and _OF_TOOLKIT.match(" ".join(words[start:place])):
                    yield range(start, place + 1)
                start = place + 1


class _ProgramNeeds(_Needs):
    """Host code stays too. Clang has read no host header, so its errors there say little."""

    def __init__(self, source: _Source, entry: str) -> None:
        super().__init__(source, entry, with_toolkit=True)

    def tokens(self) -> dict[int, str]:
        words = self._source.words
        return {place: new or words[place] for place, new in super().tokens().items()}

    def _loses_body(self, declaration: Declaration) -> bool:
        return False

    def _is_usable(self, declaration: Declaration) -> bool:
        head = self._head(declaration)
        if declaration in self._kernels:  # One that is only declared is in an OpenCL file.
            named = (it for it in self._kernels if it.names & declaration.names)
            return any(it.body < it.last for it in named)
        if not self._is_on_host(declaration):
            return super()._is_usable(declaration)
        is_doubtful = declaration.kind == "variable" or "operator" in declaration.names
        has_library_type = "std" in head or any(map(TEMPLATES.fullmatch, head))
        return not (is_doubtful and declaration.is_broken and (has_library_type or "<" in head))

    def _conditions(self, declaration: Declaration) -> Iterator[Sequence[str | Declaration]]:
        """A host function such as `init` isn't needed for a variable of its name."""
        yield from super()._conditions(declaration)
        is_plain = declaration.kind == "function" and not self._shapes_its_class(declaration)
        is_named = declaration.names.isdisjoint((*self._entry, "operator"))
        if is_plain and is_named and self._is_on_host(declaration):
            yield [f"{name}(" for name in declaration.names]

    def _words(self, declaration: Declaration) -> set[str]:
        words = self._source.words
        pairs = pairwise(words[place] for place in self._places(declaration))
        called = {f"{word}(" for word, following in pairs if following in ("(", "<")}
        return super()._words(declaration) | called


def _only(source: _Source, kept: dict[int, str]) -> str:
    """Every line stays where it is. A pragma stays if the token after it does."""
    pieces, text, tokens, copied = [], source.text, source.tokens, source.own_start
    for place in sorted(place for place in kept if tokens[place].start >= source.own_start):
        gap = max(tokens[place - 1].end, copied)
        if gap > copied:
            pieces.append(_CODE.sub("", text[copied:gap]))
        pieces += [text[gap : tokens[place].start], kept[place]]
        copied = tokens[place].end
    return "".join(pieces) + _CODE.sub("", text[copied:]) + "\n"
