"""The state of lowering a host function, beyond that of lowering a kernel."""

import re
from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.diagnostics import KernelError
from tilewright.frontend.lowering.arithmetic import advance, convert, wide
from tilewright.frontend.lowering.conversions import converted, folded
from tilewright.frontend.lowering.lower import Lowering
from tilewright.frontend.lowering.restarts import Requirements
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Array, Place, Pointer, number, pointer
from tilewright.frontend.programs.addresses import MEMORY, Refusals, start
from tilewright.frontend.programs.kernels import Callee, Kernels
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.contraction import Contraction
from tilewright.frontend.syntax.datatypes import ArrayOf, PointerTo
from tilewright.frontend.syntax.tree import Node

NULL = ir.Const(0, ir.Scalar.I64)


@dataclass(frozen=True)
class Call:
    """A call of a library's function. Its arguments are evaluated when they are asked for."""

    context: "HostContext"
    node: Node
    name: str

    def pointer(self, argument: int) -> Pointer:
        """Our declarations of CUDA's functions take references, so an array has not decayed."""
        context, node = self.context, self.node.arguments[argument]
        if isinstance(node.type, ArrayOf):
            found = places.address_of(context.place(node))
        else:
            found = pointer(converted(context, context.value(node), PointerTo(None)))
        return replace(found, offset=context.saved(found.offset), bytes=context.saved(found.bytes))

    def size(self, argument: int) -> ir.Expr:
        """0 if it is left out."""
        if argument >= len(self.node.arguments):
            return NULL
        value = number(folded(self.context, self.node.arguments[argument]))
        return self.context.saved(convert(value, ir.Scalar.I64), "bytes")


class HostContext(Lowering):
    def __init__(
        self, function: Node, required: Requirements, contraction: Contraction, kernels: Kernels
    ) -> None:
        super().__init__("cuda", function, required, contraction)
        self.kernels = kernels
        self.memory = Array(MEMORY, ir.Scalar.U8, ir.Space.PRIVATE, key="memory", is_flat=True)
        self.refusals = Refusals()
        self.symbols: dict[str, Place] = {}  # the device's globals that the host function names
        self._undeclared: dict[Node, KernelError] = {}  # why each of these variables was refused
        self.callees: dict[int, Callee] = {}  # by the `id` of each launched `ir.Kernel`

    def null(self) -> Pointer:
        """Once such a variable is needed before it has an array, it can't point to a local one."""
        return Pointer(self.memory, NULL) if self.required.tests_null else Pointer(None)

    def start_of(self, array: Array) -> Pointer:
        return Pointer(self.memory, start(array.name))

    def given_arrays(self) -> dict[str, Array]:
        """Those among the program's parameters."""
        leaves = (leaf for it in (*self.arguments, *self.globals.values()) for leaf in it.leaves)
        return {leaf.name: leaf.held for leaf in leaves if isinstance(leaf.held, Array)}

    def run(self, node: Node) -> None:
        """A refusal waits, as the statement may turn out to be in the branch for a failed call."""
        block, frames, nodes = self.block, len(self.frames), len(self.open_nodes)
        emitted, exits, depth = len(block), len(self.frame.exits), self._expression_depth
        try:
            return self._run_now(node)
        except Unsupported as unsupported:
            if unsupported.required or self.is_exhausted:
                raise
            error = unsupported.at(self.position)
        except KernelError as of_a_kernel:
            error = of_a_kernel
        if (failed := self.open_nodes[-1]).kind == "DECL_REF_EXPR" and failed.referenced:
            error = self._undeclared.get(failed.referenced, error)
        if node.kind == "VAR_DECL":
            self._undeclared[node] = error
        del block[emitted:], self.frames[frames:], self.frame.exits[exits:], self.open_nodes[nodes:]
        self.block, self._expression_depth = block, depth
        self.emit(self.refusals.statement(error))
        return None

    def _run_now(self, node: Node) -> None:
        super().run(node)

    def allocated(self, size: ir.Expr, on_host: bool, wish: str = "") -> Pointer:
        name = self.fresh_name(wish or self._receiver())
        self.emit(ir.Allocate(name, ir.Scalar.U8, size, on_host))
        return Pointer(self.memory, start(name))

    def _receiver(self) -> str:
        """The variable that gets the value being lowered."""
        for node in reversed(self.open_nodes):
            if node.kind == "VAR_DECL":
                return node.name
            if node.kind == "BINARY_OPERATOR" and node.operator == "=":
                return next((it.name for it in node.operands[0].descendants() if it.name), "memory")
        return "memory"

    def flat(self, address: Pointer) -> ir.Expr:
        """As an integer. It must be null or point into an array."""
        array = address.target
        if array is None and not address.may_be_null:
            return NULL
        if array is None:
            hint = "Give it an array before this statement, or pass `nullptr` itself."
            raise Unsupported(
                "passing a pointer variable that has no array yet",
                hint,
                Requirements(tests_null=True),
            )
        if not isinstance(array, Array):
            hint = "Copy the value to the device first."
            raise Unsupported("passing the address of a host variable", hint)
        if array.is_flat:
            return wide(address.offset)
        if array.choices or array.holds_pointers or not array.type:
            construct = (
                "an array of pointers" if array.holds_pointers else "one of several local arrays"
            )
            raise Unsupported(f"passing or copying {construct}", "Name the array itself.")
        return advance(
            advance(start(array.name), address.offset, array.type.size), address.bytes, 1
        )

    def unknown(self, construct: str, hint: str, type: ir.Scalar) -> ir.Expr:
        return self.refusals.value(Unsupported(construct, hint).at(self.position), type)


def pointer_name(offset: str) -> str:
    """The source's name for a pointer variable, from that of the integer that holds it."""
    return re.sub(r"_offset(_\d+)?$", "", offset)
