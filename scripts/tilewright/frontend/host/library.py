"""What the functions of C, C++, CUDA and Thrust do to sizes, allocations and their contents."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from tilewright.frontend.host.expressions import Result, element, loaded, number
from tilewright.frontend.host.memory import (
    NULL,
    Block,
    Cell,
    Element,
    Memory,
    Place,
    Pointer,
    Record,
    Value,
    address_of,
    category,
    cell_at,
    plain_type,
    size_of,
)
from tilewright.frontend.host.terms import (
    FUNCTIONS,
    Symbol,
    Term,
    apply,
    span_of,
    value_of,
    varying,
)
from tilewright.frontend.syntax.tree import Node

_VECTORS = ("vector", "device_vector", "host_vector", "array", "valarray")
_POINTERS = ("unique_ptr", "shared_ptr", "__shared_ptr", "__shared_ptr_access", "device_ptr")
_WRAPPERS = (*_POINTERS, "__normal_iterator", "function", "__half", "__nv_bfloat16")
_DISTRIBUTIONS = ("uniform_int_distribution", "uniform_real_distribution")
_GREATEST_RAND = 2**31 - 1


@dataclass(frozen=True)
class Call:
    memory: Memory
    node: Node
    callee: Node
    arguments: list[tuple[Result, Node]]
    owner: Place | None = None  # of a method

    def value(self, place: int) -> Value:
        return loaded(*self.arguments[place]) if -1 <= place < len(self.arguments) else None

    def number(self, place: int) -> Term | None:
        return number(self.value(place))

    def put(self, place: int, value: Value) -> int:
        """Through an argument such as `&pointer`. Returns the code for success."""
        if target := element(self.value(place), 0, 0, ""):
            self.memory.store(target, value)
        return 0


Meaning = Callable[[Call], Result]


def meaning_of(callee: Node) -> Meaning | None:
    if callee.kind in ("CONSTRUCTOR", "CXX_METHOD", "CONVERSION_FUNCTION"):
        name = callee.cursor.semantic_parent.spelling
        if name in _DISTRIBUTIONS:
            return _distribution
        if callee.kind != "CONSTRUCTOR":
            return _method if name in (*_VECTORS, *_WRAPPERS) else None
        if name == "dim3":
            return _dim3
        return _vector if name in _VECTORS else _same if name in _WRAPPERS else None
    name = re.sub("^hip(?=[A-Z])", "cuda", callee.name).removesuffix("Async")
    for spelling in (name, name.removesuffix("f"), name.removeprefix("f").removesuffix("f")):
        if spelling in FUNCTIONS:
            return lambda call: apply(spelling, *map(call.number, range(len(call.arguments))))
    return _vector_type if re.fullmatch(r"make_[a-z]+[234]", name) else _MEANINGS.get(name)


def _same(call: Call) -> Result:
    return call.arguments[0][0] if call.arguments else None


def _dim3(call: Call) -> Value:
    return call.value(0) if len(call.arguments) == 1 else _vector_type(call)


def _vector_type(call: Call) -> Record:
    names = "xyzw"[: len(call.arguments)]
    return Record({name: Cell(name, call.value(at)) for at, name in enumerate(names)})


def _allocated(size: Term | None, filling: Term | None = None) -> Pointer:
    return Pointer(Block(size, span=span_of(filling), is_written=filling is not None))


def _pitched(call: Call) -> int:
    call.put(1, call.number(2))
    return call.put(0, _allocated(apply("*", call.number(2), call.number(3))))


def _copy(memory: Memory, target: Value, source: Value) -> int:
    if not isinstance(target, Pointer) or target is NULL:
        return 0
    given = source if isinstance(source, Pointer) else Pointer(Block())
    if target.block.variable:
        memory.store(target.block.variable, cell_at(Element(given)).value)
    elif given.block.variable:
        memory.store(Element(target), given.block.variable.value)
    elif value_of(target.offset) == 0:
        target.block.overwrite(given.block.span)
        target.block.cells = {at: replace(cell) for at, cell in given.block.cells.items()}
    else:
        target.block.note(given.block.span)
    return 0


def _symbol(call: Call, place: int) -> Value:
    result, node = call.arguments[place]
    is_variable = isinstance(result, Place) and category(node) != "array"
    return address_of(result) if is_variable and isinstance(result, Place) else call.value(place)


def _fill(target: Value, low: Term | None, high: Term | None = None) -> int:
    if isinstance(target, Pointer) and target is not NULL:
        target.block.overwrite(span_of(low if high is None else varying(low, low, high)))
    return 0


def _memset(call: Call) -> int:
    """Bytes of all ones are -1 in any signed integer."""
    return _fill(call.value(0), {0: 0, 255: -1, -1: -1}.get(int(value_of(call.number(1)) or 0)))


def _element_size(call: Call) -> int:
    """Of the class whose method is called."""
    own = plain_type(call.callee.cursor.semantic_parent.type).get_template_argument_type(0)
    if call.callee.cursor.semantic_parent.spelling == "__normal_iterator":
        own = own.get_pointee()
    return size_of(own.element_type if own.kind.name == "INCOMPLETEARRAY" else own)


def _vector(call: Call) -> Value:
    """A vector is a pointer to its elements."""
    first = call.value(0)
    if isinstance(first, Pointer):
        return Pointer(replace(first.block, cells=dict(first.block.cells)))
    filling = call.value(1) if len(call.arguments) > 1 else None
    size = apply("*", number(first), _element_size(call))
    return _allocated(size, number(filling) if value_of(number(filling)) else None)


def _method(call: Call) -> Result:
    assert call.owner
    cell, size = cell_at(call.owner), _element_size(call)
    if call.callee.name in ("operator=", "reset", "resize", "assign"):
        is_vector = call.callee.cursor.semantic_parent.spelling in _VECTORS
        call.memory.store(cell, _vector(call) if is_vector else call.value(0))
        return cell
    if cell.value is None:
        cell.value = Pointer(Block())
    if not isinstance(pointer := cell.value, Pointer):
        return cell.value
    match call.callee.name:
        case "operator[]" | "at" | "operator*" | "front":
            return element(pointer, call.number(0) if call.arguments else 0, size, cell.name)
        case "operator+":
            return pointer.moved(call.number(0), size)
        case "size":
            if pointer.block.bytes is None:
                pointer.block.bytes = apply("*", Symbol(f"{cell.name}_size"), size)
            return apply("/", pointer.block.bytes, size)
        case "push_back" | "emplace_back" | "insert":
            pointer.block.bytes = None
            call.memory.store(Element(Pointer(pointer.block, None)), call.value(-1))
        case "data" | "get" | "begin" | "end" | "operator->":
            return pointer
    return None


def _distribution(call: Call) -> Value:
    """It is held as the number that it draws."""
    if call.owner:
        return cell_at(call.owner).value if call.callee.name == "operator()" else None
    low, high = call.number(0), call.number(1)
    return varying(low, low, high) if len(call.arguments) == 2 else low


def _made_unique(call: Call) -> Value:
    held = plain_type(call.node.cursor.type).get_template_argument_type(0)
    if held.kind.name != "INCOMPLETEARRAY":
        return None
    return _allocated(apply("*", call.number(0), size_of(held.element_type)))


def _each(names: str, meaning: Meaning) -> dict[str, Meaning]:
    return dict.fromkeys(names.split(), meaning)


_MEANINGS: dict[str, Meaning] = {
    **_each(
        "cudaMalloc cudaMallocManaged cudaMallocHost cudaHostAlloc cudaHostMalloc",
        lambda call: call.put(0, _allocated(call.number(1))),
    ),
    "cudaMallocPitch": _pitched,
    "cudaHostGetDevicePointer": lambda call: call.put(0, call.value(1)),
    "cudaGetSymbolAddress": lambda call: call.put(0, _symbol(call, 1)),
    "posix_memalign": lambda call: call.put(0, _allocated(call.number(2))),
    "malloc": lambda call: _allocated(call.number(0)),
    **_each("aligned_alloc memalign realloc", lambda call: _allocated(call.number(1))),
    "calloc": lambda call: _allocated(apply("*", call.number(0), call.number(1)), 0),
    "make_unique": _made_unique,
    **_each("cudaMemcpy memcpy", lambda call: _copy(call.memory, call.value(0), call.value(1))),
    "cudaMemcpy2D": lambda call: _copy(call.memory, call.value(0), call.value(2)),
    "cudaMemcpyToSymbol": lambda call: _copy(call.memory, _symbol(call, 0), call.value(1)),
    "copy": lambda call: _copy(call.memory, call.value(2), call.value(0)),
    **_each("cudaMemset memset", _memset),
    **_each("fill fill_n", lambda call: _fill(call.value(0), call.number(2))),
    **_each("rand random", lambda _: varying(0, 0, _GREATEST_RAND)),
    "drand48": lambda _: varying(0.0, 0.0, 1.0),
    **_each(
        "raw_pointer_cast device_pointer_cast move forward __float2half __builtin_expect", _same
    ),
    # These leave the values in an array as they are, or only put them in another order.
    **_each("cudaFree free cudaMemPrefetch cudaMemAdvise cudaHostRegister", lambda _: 0),
    **_each("printf fprintf sort shuffle random_shuffle", lambda _: None),
}
