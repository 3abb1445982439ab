"""Finds the kernels of a source file and parses one of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from types import MappingProxyType

from tilewright.diagnostics import KernelError
from tilewright.frontend import libclang, limits
from tilewright.frontend.faults import Faults
from tilewright.frontend.libclang import Language
from tilewright.frontend.lower import lower_kernel
from tilewright.frontend.refusal import line_at, refusal
from tilewright.frontend.tree import Node
from tilewright.ir import Kernel
from tilewright.targets.predefined import DEFAULT_ARCHITECTURE

LANGUAGES: dict[str, Language] = {".cu": "cuda", ".cuh": "cuda", ".cl": "opencl"}
_NO_MACROS: Mapping[str, str] = MappingProxyType({})
_INSTANCE = "tw_instance"


class NoSuchInstance(KernelError):
    """The template doesn't take these arguments."""


@dataclass(frozen=True)
class Parsed:
    kernel: Kernel
    entry: str  # as C++ would name it: `ns::k<float, 4>`
    dependencies: tuple[Path, ...]  # the source, and every header of the user's that it read
    missing_headers: tuple[str, ...] = ()  # in quotes and not found, so their macros are unset
    adapter: str = ""  # what `Original` needs to take the same parameters as `kernel`
    declared_shapes: Mapping[str, tuple[int | str, ...]] = field(default_factory=dict)
    missed: tuple[Path, ...] = ()  # where a header was looked for and not found
    tests_architecture: bool = False  # another `__CUDA_ARCH__` may give another kernel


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

    def __init__(
        self,
        path: Path,
        include: Sequence[Path],
        define: Mapping[str, str],
        architecture: int = DEFAULT_ARCHITECTURE,
        appendix: str = "",
    ) -> None:
        self.path, self._include, self._define = path, include, define
        self._architecture = architecture
        self.language = _language_of(path)
        self.text = _read(path)
        text = self.text + appendix.encode()
        self._unit = libclang.translate(path, text, self.language, include, define)
        self.faults = Faults(self._unit)
        self._root = Node(self._unit.cursor, {})
        self.kernels = list(_kernels_in(self._root, ""))

    @property
    def files(self) -> tuple[Path, ...]:
        """The source, and every header of the user's that it read."""
        names = [str(self.path), *(found.include.name for found in self._unit.get_includes())]
        return tuple(Path(name) for name in dict.fromkeys(names) if not libclang.is_ours(name))

    def parse(self, entry: str | None, *, with_body: bool = True) -> Parsed:
        wanted, bracket, arguments = (entry or "").strip().partition("<")
        name, function = self._find(wanted.strip())
        if bracket:
            entry = f"{name}<{arguments}"
            appendix = f"\n\nauto {_INSTANCE} = &{entry};\n"
            instantiated = SourceFile(
                self.path, self._include, self._define, self._architecture, appendix
            )
            return instantiated.lower(entry, instantiated._instance(entry, function), with_body)
        return self.lower(name, function, with_body)

    def lower(self, entry: str, function: Node, with_body: bool) -> Parsed:
        if function.kind == "FUNCTION_TEMPLATE":
            hint = f"Give its arguments, as in `entry: {entry}<float, 4>`."
            raise refusal(f"`{entry}` is a template", function.position, hint)
        for part in [function] if with_body else function.arguments:
            self.faults.check(part, is_whole=with_body)
        missing = tuple(dict.fromkeys(self.faults.missing_own_headers))
        found = lower_kernel(function, self.language, with_body)
        shapes = found.declared_shapes
        return Parsed(found.kernel, entry, self.files, missing, found.adapter, shapes)

    def _find(self, wanted: str) -> tuple[str, Node]:
        found = [(name, node) for name, node in self.kernels if name == wanted] or [
            (name, node) for name, node in self.kernels if wanted in ("", node.name)
        ]
        if len(found) == 1:
            return found[0]
        names = list(dict.fromkeys(name for name, _ in found or self.kernels))
        if found and len(names) == 1:
            raise refusal(f"the kernel `{names[0]}` is overloaded", found[1][1].position)
        if found:
            raise KernelError(
                f"{self.path} has several kernels: {', '.join(names)}", hint="Name one as `entry`."
            )
        raise self._not_found(wanted, names)

    def _not_found(self, wanted: str, names: list[str]) -> KernelError:
        is_in_text = re.search(rf"\b{re.escape(wanted)}\b".encode(), self.text)
        if self.faults.errors and (is_in_text or not names):  # an error may have hidden it
            return self.faults.refusal(self.faults.errors[0])
        if not names:
            return KernelError(f"{self.path} defines no `__global__` or `__kernel` function")
        nearest = get_close_matches(wanted, names, n=1, cutoff=0)[0]
        return KernelError(f"{self.path} has no kernel `{wanted}`", hint=f"Is it `{nearest}`?")

    def _instance(self, entry: str, template: Node) -> Node:
        last = self._root.children[-1]
        appended = [f for f in self.faults.errors if f.position.file == str(self.path)]
        appended = [f for f in appended if f.position.line > len(self.text.splitlines())]
        uses = [node for node in last.descendants() if node.kind == "DECL_REF_EXPR"]
        if last.name == _INSTANCE and not appended and uses and uses[0].definition:
            return uses[0].definition
        self.faults.check_text(template)  # a broken template takes no arguments at all
        reason = f": {appended[0].message}" if appended else ""
        cause = f"`{entry}` can't be instantiated{reason}"
        raise NoSuchInstance(cause, template.position, source_line=line_at(template.position))


def _language_of(path: Path) -> Language:
    if path.suffix.lower() not in LANGUAGES:
        raise KernelError(f"{path}: a kernel's file must end in .cu or .cl")
    return LANGUAGES[path.suffix.lower()]


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.SOURCE_BYTES:
            raise KernelError(f"{path} is larger than the limit of {limits.SOURCE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise KernelError(f"{path} can't be read: {error.strerror}") from None


def _kernels_in(scope: Node, prefix: str) -> Iterator[tuple[str, Node]]:
    for cursor in scope.cursor.get_children():
        if cursor.location.is_in_system_header:
            continue
        node = scope.node_for(cursor)
        if node.kind == "NAMESPACE":
            yield from _kernels_in(node, f"{prefix}{node.name}::" if node.name else prefix)
        elif node.kind in ("LINKAGE_SPEC", "UNEXPOSED_DECL"):
            yield from _kernels_in(node, prefix)
        elif node.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE") and _is_kernel(node):
            yield prefix + node.name, node


def _is_kernel(function: Node) -> bool:
    if function.kind == "FUNCTION_DECL" and function.cursor.specialized_template is not None:
        return False  # reached through its template
    is_marked = function.has("CUDAGLOBAL_ATTR") or "device_kernel" in function.cursor.type.spelling
    return is_marked and function.body is not None
