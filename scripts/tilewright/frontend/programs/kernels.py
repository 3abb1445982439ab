"""The kernels that a program may launch, in its own file and in the others under `source`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tilewright.frontend.adapter import Launched
from tilewright.frontend.host.instances import instance_of
from tilewright.frontend.lowering.lower import Lowered
from tilewright.frontend.parse import SourceFile, qualified_name
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Scalar
from tilewright.preprocessor.directives import blank_comments, read_bytewise


@dataclass(frozen=True)
class Callee:
    """A kernel, or one instance of a template."""

    file: SourceFile
    entry: str


class Kernels:
    def __init__(self, files: Sequence[SourceFile]) -> None:
        """The first file has the host function."""
        self.files = files
        self._lowered: dict[tuple[Callee, frozenset[tuple[str, Scalar]]], Lowered] = {}

    def prototypes(self) -> str:
        """For the other files' kernels that the host's file does not declare itself."""
        text = "\n".join(blank_comments(read_bytewise(path)) for path in self.files[0].files)
        names = {name for file in self.files[1:] for name, _ in file.kernels if name.isidentifier()}
        return "".join(
            f"template <class... A> __global__ void {name}(A...);\n"
            for name in sorted(names)
            if not re.search(rf"\bvoid\b[^;{{}}=]*\b{name}\s*\(", text)
        )

    def callee(self, declaration: Node) -> Callee:
        """The kernel that a launch in the host's reading of the file names."""
        name = qualified_name(declaration)
        defining = [file for file in self.files if name in dict(file.kernels)]
        if not defining:
            hint = "Add the file that defines it to `source`, which may be a list."
            raise Unsupported(f"launching `{name}`, which is not defined here,", hint)
        file, *others = defining
        if others and file is not self.files[0]:
            raise Unsupported(f"launching `{name}`, which several of the sources define,")
        found, instance = (
            [node for it, node in file.kernels if it == name],
            instance_of(declaration),
        )
        if declaration.is_ours:  # Its template is one of `prototypes`.
            return Callee(file, name)
        if instance.obstacle:
            hint = "Declare a struct for it outside the function."
            raise Unsupported(f"a kernel whose template takes {instance.obstacle}", hint)
        return Callee(file, name + instance.arguments + instance.parameters * (len(found) > 1))

    def lowered(self, callee: Callee, units: Mapping[str, Scalar] | None = None) -> Lowered:
        key = callee, frozenset((units or {}).items())
        if key not in self._lowered:
            self._lowered[key] = callee.file.lowered(callee.entry, units or {})
        return self._lowered[key]

    def described(self, callee: Callee) -> Launched:
        return Launched(callee.file.path, callee.entry, self.lowered(callee).adapter)
