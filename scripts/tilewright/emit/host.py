"""The part of printing a program's host function that all targets share.

Pointers and allocations are plain C pointers, declared at the top. A backend says how to launch,
allocate and free, and how the host reaches an element.
"""

from abc import abstractmethod
from collections.abc import Mapping

from tilewright import ir
from tilewright.analysis.effects import written_arrays
from tilewright.analysis.programs.pointers import array_types
from tilewright.emit.names import c_name
from tilewright.emit.printer import Printer
from tilewright.ir.build import wide
from tilewright.ir.walk import expressions_of
from tilewright.problem.binding import MAX_BLOCKS_PER_AXIS

_MOST_BLOCKS = ir.Const(MAX_BLOCKS_PER_AXIS, ir.Scalar.U64)


class HostPrinter(Printer):
    kernel: ir.Kernel

    @abstractmethod
    def launch(self, stmt: ir.LaunchKernel) -> None:
        """Prints a launch that is known to have blocks."""

    @abstractmethod
    def allocation(self, stmt: ir.Allocate) -> str:
        """An expression for the new pointer."""

    @abstractmethod
    def free(self, stmt: ir.Free) -> None: ...

    @abstractmethod
    def transfer(self, stmt: ir.Memcpy | ir.Memset) -> None:
        """In normal form, one side is on the host."""

    def host_function(self) -> None:
        """The statements of the host function, without its signature."""
        given, written = {p.name for p in self.kernel.parameters}, written_arrays(self.kernel.body)
        self.types = array_types(self.kernel)
        self.constant = {name for name in self.types if name in given and name not in written}
        for name, type in self.types.items():
            if name not in given:
                self.line(f"{type.c_name}* {c_name(name)} = nullptr;")
        self.top_block(self.kernel.body)

    def statement(self, stmt: ir.Stmt, owned: Mapping[str, ir.Var]) -> None:
        match stmt:
            case ir.LaunchKernel():
                if tests := self._has_blocks(stmt):
                    with self.braces(f"if ({tests})"):
                        self.launch(stmt)
                else:
                    self.launch(stmt)
            case ir.Allocate(array):
                self.line(f"{c_name(array)} = {self.allocation(stmt)};")
            case ir.Free():
                self.free(stmt)
            case ir.Point(pointer, array, type):
                plain = f"({type.c_name}*)" * (array in self.constant)
                self.line(f"{c_name(pointer)} = {plain}{c_name(array)};")
            case ir.Memcpy() | ir.Memset():
                self.transfer(stmt)
            case _:
                super().statement(stmt, owned)

    def _has_blocks(self, stmt: ir.LaunchKernel) -> str:
        """A GPU refuses any other launch, and the program goes on."""
        tests = []
        for axis in expressions_of(stmt)[:6]:
            if not (isinstance(axis, ir.Const) and axis.value > 0):
                less = ir.Cast(wide("-", axis, 1), ir.Scalar.U64)
                tests.append(self.text(ir.Binary("<", less, _MOST_BLOCKS)))
        return " && ".join(dict.fromkeys(tests))
