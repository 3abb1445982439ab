"""The state of lowering a kernel: the statements so far, the names and the calls being inlined."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from tilewright import ir
from tilewright.analysis.effects import target_of
from tilewright.diagnostics import Position
from tilewright.frontend.adapter import Slot
from tilewright.frontend.identifiers import as_identifier, is_reserved
from tilewright.frontend.lowering.arithmetic import type_of
from tilewright.frontend.lowering.restarts import Requirements
from tilewright.frontend.memory.values import Array, Place, Pointer, Value
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.contraction import Contraction
from tilewright.frontend.syntax.datatypes import DataType
from tilewright.frontend.syntax.outline import Outline
from tilewright.frontend.syntax.tree import Node
from tilewright.ir.build import Names
from tilewright.ir.convention import GpuArray
from tilewright.ir.walk import statements, subexpressions
from tilewright.preprocessor.predefined import Language

_MEMORY = "*"  # stands for every array, as arguments may overlap


@dataclass
class Exit:
    """Where a `break`, `continue` or `return` goes. It gets a label when something takes it."""

    kind: str
    label: str = ""


@dataclass
class Frame:
    """One call of a function."""

    function: Node
    outline: Outline
    this: Place | None = None
    places: dict[Node, Place] = field(default_factory=dict)
    exits: list[Exit] = field(default_factory=list)
    result: Place | None = None


@dataclass
class Leaf:
    """A number or an array that the caller may have to give."""

    name: str
    origin: str
    held: ir.Scalar | Array
    offset: int = 0
    shape: tuple[int | str, ...] | None = None  # as declared
    copied_bytes: int = 0
    is_texture: bool = False


@dataclass
class Input:
    """An argument or a global. Leaves that go unused are dropped afterwards."""

    slot: Slot
    data: DataType
    leaves: list[Leaf] = field(default_factory=list)
    uses: set[tuple[Path, int]] = field(default_factory=set)
    initial: bytes = b""  # of a `__constant__` variable that has an initialiser
    symbol: str = ""  # a global's name, with its namespaces
    is_constant: bool = False  # a GPU keeps it in constant memory


class Context(ABC):
    """Lowering an expression emits its side effects as statements and returns a pure value."""

    def __init__(
        self, language: Language, kernel: Node, required: Requirements, contraction: Contraction
    ) -> None:
        self.language = language
        self.required = required
        self.contraction = contraction
        self.arguments: list[Input] = []
        self.globals: dict[Hashable, Input] = {}  # by their declarations
        self.volatile_uses = 0
        # A kernel that a GPU has better functions for is lowered again, with its textures known.
        self.has_gpu_functions = False
        self.gpu_arrays: Sequence[GpuArray] | None = None
        self._groups: dict[int, Array] = {}
        parameters = (parameter.name for parameter in kernel.arguments)
        self._names = Names(parameters, separator="_", is_reserved=is_reserved)
        self.open_nodes = [kernel]  # those being lowered, outermost first
        self.block: list[ir.Stmt] = []
        self.frames: list[Frame] = []
        self.buffers: list[Array] = []
        self.discarded: set[Node] = set()  # expressions whose values are not used
        self.statics: dict[Node, Place] = {}
        self._outlines: dict[Node, Outline] = {}

    @abstractmethod
    def value(self, node: Node) -> Value: ...

    @abstractmethod
    def place(self, node: Node) -> Place: ...

    @abstractmethod
    def run(self, node: Node) -> None:
        """Lowers a statement, or an expression whose value is not used."""

    @abstractmethod
    def inline(self, function: Node, this: Place | None, values: list[Value]) -> Value: ...

    def provided(self, node: Node, callee: Node) -> Value | None:
        """The value of a call that only host code can make. None for any other."""
        return None

    def null(self) -> Pointer:
        """What a pointer variable holds when it is set to null."""
        return Pointer(None)

    def start_of(self, array: Array) -> Pointer:
        """The pointer that the caller passes for an array."""
        return Pointer(array)

    @property
    def position(self) -> Position:
        return next(node for node in reversed(self.open_nodes) if not node.is_ours).position

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @contextmanager
    def inside(self, function: Node, this: Place | None = None) -> Iterator[Frame]:
        if function not in self._outlines:
            self._outlines[function] = Outline(function)
        self.frames.append(Frame(function, self._outlines[function], this))
        yield self.frame
        self.frames.pop()

    def enrolled(self, array: Array) -> Array:
        """A new array, with what earlier attempts have shown of it."""
        array.type = self.required.units.get(array.key, array.type)
        for number, keys in enumerate(self.required.groups):
            if array.key in keys:
                array.group = self._groups.setdefault(number, Array(array.key, None))
                if array.group.type:
                    raise Unsupported(f"a pointer that changes arrays before `{array.key}` exists")
                array.group.choices.append(array)
        return array

    def swizzle(self, node: Node) -> str | None:
        return self.frame.outline.swizzles.get(node) if self.language == "opencl" else None

    def emit(self, stmt: ir.Stmt) -> None:
        self.block.append(replace(stmt, position=self.position))

    @contextmanager
    def captured(self) -> Iterator[list[ir.Stmt]]:
        """Collects what is emitted meanwhile, for the caller to put somewhere."""
        outer, self.block = self.block, []
        yield self.block
        self.block = outer

    def fresh_name(self, wish: str) -> str:
        return self._names.fresh(as_identifier(wish))

    def variable(self, name: str, scalar: ir.Scalar) -> ir.Var:
        return ir.Var(self.fresh_name(name), scalar)

    def assigned(self, name: str, value: ir.Expr) -> ir.Var:
        """A new variable that starts as `value`."""
        variable = self.variable(name, type_of(value))
        self.emit(ir.Assign(variable, value))
        return variable

    def saved(self, expr: ir.Expr, name: str = "value") -> ir.Expr:
        """The value that `expr` has now, whatever is assigned later."""
        return expr if isinstance(expr, ir.Const | ir.LaunchValue) else self.assigned(name, expr)

    def cheap(self, expr: ir.Expr) -> ir.Expr:
        """`expr` in a form that may be written several times."""
        return expr if isinstance(expr, ir.Var) else self.saved(expr)

    def kept_from(self, changed: set[str], value: Value) -> Value:
        """Saves the parts of `value` that read anything in `changed`."""
        return map_value(value, lambda expr: self.saved(expr) if _reads(expr, changed) else expr)

    def in_order(self, steps: Iterable[Callable[[], Value]]) -> list[Value]:
        """Evaluates each step, keeping earlier values safe from the effects of later ones."""
        values: list[Value] = []
        for step in steps:
            with self.captured() as effects:
                value = step()
            if effects:
                changed = changed_by(effects)
                values = [self.kept_from(changed, earlier) for earlier in values]
                self.block += effects
            values.append(value)
        return values

    def values(self, nodes: Iterable[Node]) -> list[Value]:
        return self.in_order(partial(self.value, node) for node in nodes)


def map_value(value: Value, change: Callable[[ir.Expr], ir.Expr]) -> Value:
    if isinstance(value, tuple):
        return tuple(map_value(part, change) for part in value)
    if isinstance(value, Pointer):
        offset, odd, exists = map(change, (value.offset, value.bytes, value.exists))
        return replace(value, offset=offset, bytes=odd, exists=exists)
    return change(value)


def changed_by(effects: Iterable[ir.Stmt]) -> set[str]:
    changed = set()
    for stmt in statements(tuple(effects)):
        if target := target_of(stmt):
            changed.add(target.name)
        if isinstance(stmt, ir.Store | ir.Atomic | ir.Synchronisation | ir.HostOnly):
            changed.add(_MEMORY)
    return changed


def _reads(expr: ir.Expr, changed: set[str]) -> bool:
    return bool(changed) and any(
        (isinstance(part, ir.Var) and part.name in changed)
        or (isinstance(part, ir.Load) and _MEMORY in changed)
        for part in subexpressions(expr)
    )
