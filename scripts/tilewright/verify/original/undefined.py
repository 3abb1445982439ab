"""Finds what a kernel leaves undefined where the watcher of its own text can't see it.

The parsed kernel knows each private array behind a pointer or in a struct, so it is run with a
check at each such site:

    float own[4];                    float own[4];  bool own_written[4] = {};
    y[i] = (int)own[k];       ->     y[i] = converted(read_private(own, own_written, inside(k, 4)));

An index outside is a fault. An unwritten value is one if it reaches an output, and so is a
conversion or a shift that gives another result on a GPU than here: see `emulator.hazards`.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tilewright.analysis.effects import exposed
from tilewright.diagnostics import Position
from tilewright.emit.cuda import cuda_source
from tilewright.emulator.executor import Schedule, compile_kernel
from tilewright.emulator.faults import AT_SITES, Fault, Site
from tilewright.emulator.memory import Array, allocate_copy, pattern_of
from tilewright.ir import (
    FALSE,
    TRUE,
    Address,
    Assign,
    Binary,
    Body,
    Buffer,
    Call,
    Cast,
    Const,
    Expr,
    Kernel,
    Load,
    Perform,
    Problem,
    Scalar,
    Space,
    Stmt,
    Store,
)
from tilewright.ir.build import Names, cast, integer, scalar_of
from tilewright.ir.walk import map_expressions, rewrite, rewrite_statements
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.verify.inputs import arguments_of, constant_arrays

_ENTRY = "with_checks"


def require_defined(
    problem: Problem, arrays: Mapping[str, Array], schedule: Schedule, cache: Path
) -> None:
    """Raises `Fault`, but leaves to the watcher what it can see. `arrays` stay as they are."""
    checks = _Checks(remove_jumps(problem.kernel))
    checked = checks.kernel()
    if not checks.sites:
        return
    source = cuda_source(checked, _ENTRY, [], launch=None, alignment=1)
    compiled = compile_kernel(f"#include <site_checks.h>\n{source}", _ENTRY, cache, watched=True)
    fixed = constant_arrays(problem)
    copies = {
        name: array if name in fixed or pattern_of(array) is not None else allocate_copy(array)
        for name, array in arrays.items()
    }
    try:
        replace(compiled, sites=tuple(checks.sites)).launch(
            problem.launch, arguments_of(problem, copies), schedule, fixed
        )
    except Fault as fault:
        if fault.kind in AT_SITES:
            raise


class _Checks:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, names = kernel, Names(kernel)
        self.sites: dict[Site, int] = {}
        self._position: Position | None = None
        own = [b for b in kernel.buffers if b.space in (Space.PRIVATE, Space.CONSTANT)]
        self._buffers = {buffer.name: buffer for buffer in own}
        self._flags = {
            b.name: Buffer(names.fresh(f"{b.name}_written"), Scalar.BOOL, b.space, b.size, (0,))
            for b in own
            if b.space is Space.PRIVATE
        }
        bare = rewrite_statements(kernel.body, lambda stmt: () if _is_unset(stmt) else (stmt,))
        self._maybe_unset = exposed(bare)

    def kernel(self) -> Kernel:
        body = rewrite_statements(self._kernel.body, self._statement)
        return replace(
            self._kernel, buffers=(*self._kernel.buffers, *self._flags.values()), body=body
        )

    def _statement(self, stmt: Stmt) -> Body:
        self._position = stmt.position or self._kernel.position
        stmt = map_expressions(stmt, lambda expr: rewrite(expr, self._expression))
        match stmt:
            case Assign(target, zero) if _is_unset(stmt) and target.name in self._maybe_unset:
                site = self._site(f"uses `{target.name}` before it has a value")
                stmt = Assign(target, Call("undefined", (zero, integer(0), site), target.type))
            case Store(array, index, value) if array in self._flags:
                given = (*self._with_flags(array), self._inside(array, index, "writes"), value)
                stmt = Perform(Call("write_private", given, value.type))
        return (stmt,)

    def _expression(self, expr: Expr) -> Expr:
        type = scalar_of(expr.type)
        match expr:
            case Load(array, index) if array in self._flags:
                site = self._site(f"reads {self._element(array)} before it has a value")
                given = (*self._with_flags(array), self._inside(array, index, "reads"), site)
                return Call("read_private", given, type)
            case Load(array, index) if array in self._buffers:
                return Load(array, self._inside(array, index, "reads"), type)
            case Cast(value) if scalar_of(value.type).is_float and type.is_integer:
                site = self._site(
                    f"converts a value that `{type.c_name}` can't hold, "
                    "with another result on a GPU than on a CPU"
                )
                low, high = (Const(limit, type) for limit in type.limits)
                return Call("converted", (value, low, high, site), type)
            case Binary("<<" | ">>" as op, value, count) if not _is_below(count, 8 * type.size):
                site = self._site(
                    f"shifts {8 * type.size} bits by {{detail}}, "
                    "with another result on a GPU than on a CPU"
                )
                return Call("shifted", (value, count, TRUE if op == "<<" else FALSE, site), type)
        return expr

    def _with_flags(self, array: str) -> tuple[Address, ...]:
        both = self._buffers[array], self._flags[array]
        return tuple(Address(buffer.name, integer(0), buffer.type) for buffer in both)

    def _inside(self, array: str, index: Expr, verb: str) -> Expr:
        size = self._buffers[array].size or 0
        if _is_below(index, size):
            return index
        site = self._site(f"{verb} out of bounds at {self._element(array)}, which has {size}")
        return Call("inside", (cast(index, Scalar.I64), integer(size), site), Scalar.I64)

    def _element(self, array: str) -> str:
        kind = "private array" if array in self._flags else "table"
        return f"element {{detail}} of the {kind} `{array}`"

    def _site(self, text: str) -> Const:
        at = self._position
        site = Site(text, f"{Path(at.file).name}:{at.line}" if at else "")
        return integer(self.sites.setdefault(site, len(self.sites) + 1))


def _is_unset(stmt: Stmt) -> bool:
    return isinstance(stmt, Assign) and stmt.unset


def _is_below(number: Expr, limit: int) -> bool:
    """Whether it is plainly from 0 to below `limit`."""
    match number:
        case Const(value) | Binary("&", _, Const(value)):
            return 0 <= value < limit
    return False
