"""Finds the kernels of a source file and parses one of them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from tilewright.diagnostics import KernelError
from tilewright.frontend.adapter import Adapter, Launched
from tilewright.frontend.clang_errors import BrokenSource, ClangError, ClangErrors
from tilewright.frontend.entries import as_expression, split
from tilewright.frontend.lowering.lower import Lowered, lower_kernel
from tilewright.frontend.refusal import refusal
from tilewright.frontend.syntax.contraction import Contraction
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Kernel, Scalar
from tilewright.preprocessor.directives import directives_in
from tilewright.preprocessor.environment import definitions, tests_architecture
from tilewright.preprocessor.headers import missed_by
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE
from tilewright.preprocessor.sources import language_of, read_limited
from tilewright.preprocessor.translation import Request, translate

_NO_MACROS: Mapping[str, str] = MappingProxyType({})
_INSTANCE = "tw_instance"


class NoSuchInstance(KernelError):
    """The template doesn't take these arguments."""


@dataclass(frozen=True)
class Parsed:
    kernel: Kernel
    entry: str  # as C++ would name it: `ns::k<float, 4>`
    dependencies: tuple[Path, ...]  # the source, and every header of the user's that it read
    missing_headers: tuple[str, ...] = ()  # in quotes and not found, and not needed
    adapter: Adapter = ()  # what `Original` needs to take the same parameters as `kernel`
    declared_shapes: Mapping[str, tuple[int | str, ...]] = field(default_factory=dict)
    missed: tuple[Path, ...] = ()  # where a header was looked for and not found
    tests_architecture: bool = False  # another `__CUDA_ARCH__` may give another kernel
    launched: tuple[Launched, ...] = ()  # by a program


def parse_kernel(
    source: Path,
    entry: str | None = None,
    include: Sequence[Path] = (),
    define: Mapping[str, str] = _NO_MACROS,
    architecture: int = DEFAULT_ARCHITECTURE,
) -> Parsed:
    """Raises KernelError, with the place and the cause, for a kernel that can't be taken."""
    return SourceFile(source, include, define, architecture).parse(entry)


def parse_signature(
    source: Path,
    entry: str | None = None,
    include: Sequence[Path] = (),
    define: Mapping[str, str] = _NO_MACROS,
    architecture: int = DEFAULT_ARCHITECTURE,
) -> Parsed:
    """The arguments alone, with an empty body, whatever the kernel's own body holds."""
    return SourceFile(source, include, define, architecture).parse(entry, with_body=False)


class SourceFile:
    """A file that clang has read. `kernels` has each definition with its qualified name."""

    NOUN = "kernel"

    def __init__(
        self,
        path: Path,
        include: Sequence[Path],
        define: Mapping[str, str],
        architecture: int = DEFAULT_ARCHITECTURE,
        instances: Sequence[str] = (),
        has_doubles: bool = True,
    ) -> None:
        """`instances` are entries with template arguments or types, for clang to resolve."""
        self.path, self._include, self._define = path, include, define
        self._architecture = architecture
        self._instances = {it: n for n, it in enumerate(instances)}
        self.language = language_of(path)
        self.text = read_limited(path)
        lines = (f"auto {_INSTANCE}{n} = &{as_expression(it)};\n" for n, it in enumerate(instances))
        text = self.text + b"\n\n" * bool(instances) + "".join(lines).encode()
        self._first_appended = len((self.text + b"\n\n").splitlines()) + 1
        request = Request(
            path, text, self.language, include, define, architecture, has_doubles=has_doubles
        )
        request = self._adjusted(request)
        self._translation = translate(request)
        self.errors = ClangErrors(self._translation, partial(translate, request, record=True))
        self._contraction = Contraction(self._translation, define)
        self._root = self._root_of(self._translation.unit.cursor)
        self.kernels = [it for it in functions_in(self._root) if self._is_entry(it[1])]
        self._by_name, self._by_last_name = defaultdict(list), defaultdict(list)
        for name, node in self.kernels:
            self._by_name[name].append((name, node))
            self._by_last_name[node.name].append((name, node))

    def _adjusted(self, request: Request) -> Request:
        return request

    def _root_of(self, cursor: Any) -> Node:
        return Node(cursor, {})

    def _is_entry(self, function: Node) -> bool:
        return is_kernel(function)

    @cached_property
    def files(self) -> tuple[Path, ...]:
        """The source, and every header of the user's that it read."""
        return tuple(map(Path, self._translation.texts))

    @cached_property
    def missed(self) -> tuple[Path, ...]:
        """Where a header was looked for and not found, or would be in another branch."""
        texts, given = self._translation.texts, definitions(self._define)
        asked = [(header, Path(file)) for (file, _), header in self._translation.missing.items()]
        for file, text in texts.items():
            directives = directives_in(f"{text}\n{given}")
            asked += [(it, Path(file)) for directive in directives for it in directive.headers]
        # Where a macro names the header, only clang knows which it is.
        for found in self._translation.unit.get_includes():
            includer, read = found.location.file, Path(found.include.name)
            text = texts.get(includer.name, "") if includer else ""
            if text and not text.startswith(("<", '"'), found.location.offset):
                names = (read.relative_to(it) for it in self._include if read.is_relative_to(it))
                asked += [(f'"{name}"', Path(includer.name)) for name in names]
        return missed_by(asked, self._include)

    @cached_property
    def tests_architecture(self) -> bool:
        texts = [definitions(self._define), *self._translation.texts.values()]
        return self.language == "cuda" and tests_architecture("\n".join(texts))

    def with_instances(self, entries: Sequence[str]) -> "SourceFile":
        return SourceFile(self.path, self._include, self._define, self._architecture, entries)

    def parse(self, entry: str | None, *, with_body: bool = True) -> Parsed:
        file, entry, function = self._resolved(entry)
        return file.lower(entry, function, with_body)

    def lowered(self, entry: str, units: Mapping[str, Scalar]) -> Lowered:
        """A kernel for a program to launch, with some of its arrays held in these `units`."""
        file, entry, function = self._resolved(entry)
        return file._lowered(entry, function, with_body=True, units=units)

    def _resolved(self, entry: str | None) -> tuple["SourceFile", str, Node]:
        wanted, arguments, parameters = split(entry or "")
        name, function = self._find(wanted, picks_one=bool(arguments or parameters))
        if not arguments and not parameters:
            return self, name, function
        entry = name + arguments + parameters
        if entry not in self._instances:
            return self.with_instances([entry])._resolved(entry)
        return self, entry, self._instance(entry, function)

    def lower(self, entry: str, function: Node, with_body: bool) -> Parsed:
        try:
            return self._lower(entry, function, with_body)
        except BrokenSource:
            if self.language == "opencl":
                with suppress(KernelError):
                    other = self._without_doubles
                    return other._lower(*other._find(entry, picks_one=False), with_body)
            raise

    @cached_property
    def _without_doubles(self) -> "SourceFile":
        given = self.path, self._include, self._define, self._architecture
        return SourceFile(*given, has_doubles=False)

    def _lower(self, entry: str, function: Node, with_body: bool) -> Parsed:
        return self._parsed(entry, self._lowered(entry, function, with_body, {}))

    def _lowered(
        self, entry: str, function: Node, with_body: bool, units: Mapping[str, Scalar]
    ) -> Lowered:
        self._check(entry, function, with_body)
        return lower_kernel(function, self.language, self._contraction, with_body, units)

    def _check(self, entry: str, function: Node, with_body: bool) -> None:
        if function.kind == "FUNCTION_TEMPLATE":
            hint = f"Give its arguments, as in `entry: {entry}<float, 4>`."
            raise refusal(f"`{entry}` is a template", function.position, hint)
        for part in [function] if with_body else function.arguments:
            self.errors.check(part, is_whole=with_body)
        self.errors.check_guesses(function, entry)

    def _parsed(self, entry: str, found: Lowered) -> Parsed:
        return Parsed(
            found.kernel,
            entry,
            self.files,
            self.errors.missing_own_headers,
            found.adapter,
            found.declared_shapes,
            self.missed,
            self.tests_architecture,
        )

    def named(self, name: str) -> list[tuple[str, Node]]:
        """With or without its namespaces."""
        return self._by_name.get(name) or self._by_last_name.get(name, [])

    def _find(self, wanted: str, picks_one: bool) -> tuple[str, Node]:
        found = self.named(wanted) if wanted else self.kernels
        if len(found) == 1:
            return found[0]
        names = list(dict.fromkeys(name for name, _ in found or self.kernels))
        if found and len(names) == 1:
            if picks_one:
                return found[0]
            types = found[0][1].cursor.displayname.partition("(")[2]
            hint = f"Add the types of its parameters, as in `entry: {names[0]}({types}`."
            raise refusal(f"the {self.NOUN} `{names[0]}` is overloaded", found[1][1].position, hint)
        if found:
            raise KernelError(
                f"{self.path} has several kernels: {', '.join(names)}", hint="Name one as `entry`."
            )
        raise self._not_found(wanted, names)

    def _not_found(self, wanted: str, names: list[str]) -> KernelError:
        for name, function in functions_in(self._root) if self.language == "cuda" else ():
            if wanted in (name, function.name) and not function.has("CUDADEVICE_ATTR"):
                hint = "If it launches kernels, it is a program, whose config has no `launch`."
                return refusal(
                    f"`{name}` is a host function, not a kernel", function.position, hint
                )
        is_in_text = re.search(rf"\b{re.escape(wanted)}\b".encode(), self.text)
        if self.errors.found and (is_in_text or not names):  # an error may have hidden it
            return self.errors.refusal(self.errors.found[0])
        if not names:
            return KernelError(f"{self.path} defines no `__global__` or `__kernel` function")
        nearest = get_close_matches(wanted, names, n=1, cutoff=0)[0]
        return KernelError(f"{self.path} has no kernel `{wanted}`", hint=f"Is it `{nearest}`?")

    def _instance(self, entry: str, template: Node) -> Node:
        number = self._instances[entry]
        appended = self._appended_errors.get(number, [])
        variable = self._variables.get(f"{_INSTANCE}{number}")
        uses = (
            [it for it in variable.descendants() if it.kind == "DECL_REF_EXPR"] if variable else []
        )
        if not appended and uses and uses[0].definition:
            return uses[0].definition
        self.errors.check_text(template)  # a broken template takes no arguments at all
        reason = f": {appended[0].message}" if appended else ""
        cause = f"`{entry}` can't be instantiated{reason}"
        raise refusal(cause, template.position, kind=NoSuchInstance)

    @cached_property
    def _variables(self) -> dict[str, Node]:
        return {node.name: node for node in self._root.children[-len(self._instances) :]}

    @cached_property
    def _appended_errors(self) -> dict[int, list[ClangError]]:
        """By the number of the instance."""
        errors = defaultdict(list)
        for error in self.errors.found:
            if error.position.file == str(self.path):
                number = error.position.line - self._first_appended
                errors[min(number, len(self._instances) - 1)].append(error)
        return errors


def functions_in(scope: Node) -> Iterator[tuple[str, Node]]:
    """The user's definitions outside classes, with their qualified names."""
    for cursor in scope.cursor.get_children():
        if cursor.location.is_in_system_header:
            continue
        node = scope.node_for(cursor)
        if node.kind in ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL"):
            yield from functions_in(node)
        elif node.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE") and _is_definition(node):
            yield qualified_name(node), node


def qualified_name(function: Node) -> str:
    return _prefix(function.cursor.semantic_parent) + function.name


def _prefix(scope: Any) -> str:
    """Its namespaces, also where it is defined outside them."""
    if scope is None or scope.kind.name == "TRANSLATION_UNIT":
        return ""
    is_named = scope.kind.name == "NAMESPACE" and scope.spelling
    return _prefix(scope.semantic_parent) + (f"{scope.spelling}::" if is_named else "")


def _is_definition(function: Node) -> bool:
    if function.kind == "FUNCTION_DECL" and function.cursor.specialized_template is not None:
        return False  # reached through its template
    return function.body is not None


def is_kernel(function: Node) -> bool:
    return function.has("CUDAGLOBAL_ATTR") or "device_kernel" in function.cursor.type.spelling
