"""The part of printing that C, C++ and CUDA share."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from tilewright.analysis.effects import assigned, touched_arrays, written_arrays
from tilewright.emit.declarations import declarations, initialises
from tilewright.emit.names import c_name
from tilewright.emit.sizes import spelt_out
from tilewright.emit.storage import with_storage_as_bits
from tilewright.ir import (
    TRUE,
    Address,
    Assign,
    Atomic,
    Binary,
    Binding,
    Body,
    Buffer,
    Call,
    Cast,
    Const,
    Expr,
    For,
    If,
    Kernel,
    LaunchValue,
    Load,
    Perform,
    Print,
    Scalar,
    Select,
    Size,
    Stmt,
    Stop,
    Store,
    Type,
    Unary,
    Var,
    While,
)
from tilewright.ir.build import cast, element_of, scalar_of
from tilewright.ir.walk import contains, expressions, loops_in

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}
_BITWISE = {"<<", ">>", "&", "|", "^"}
_TABLE_COLUMNS = 92
_SUM = _PRECEDENCE["+"]
_PREFIX = len(_LEVELS) + 1
_SUFFIXES = {Scalar.I32: "", Scalar.U32: "u", Scalar.I64: "LL", Scalar.U64: "ULL"}


def literal(value: int | float, type: Scalar) -> str:
    if type is Scalar.BOOL:
        return "true" if value else "false"
    if type.is_float:
        suffix = "f" if type is Scalar.F32 else ""
        if math.isfinite(value):
            return f"{np.dtype(type.value).type(value)!s}{suffix}"
        numerator = 0.0 if math.isnan(value) else math.copysign(1.0, value)
        return f"({numerator}{suffix} / 0.0{suffix})"
    if type not in _SUFFIXES:
        return f"({type.c_name}){value}"
    if value < 0 and value == type.limits[0]:
        return f"({value + 1}{_SUFFIXES[type]} - 1)"
    return f"{value}{_SUFFIXES[type]}"


def quoted(text: str) -> str:
    """A string literal, from a character for each byte. Two question marks may be a trigraph."""
    escapes = {"\n": "\\n", "\t": "\\t", '"': '\\"', "\\": "\\\\", "?": "\\?"}
    spelt = (escapes.get(c) or (c if " " <= c <= "~" else f"\\{ord(c):03o}") for c in text)
    return f'"{"".join(spelt)}"'


def comment(lines: Sequence[str]) -> list[str]:
    """Line breaks and a closing backslash would let the text out of the comment."""
    return [f"// {' '.join(line.splitlines())}".rstrip("\\ ") for line in lines]


class Printer(ABC):
    printf, flush = "tw_print", "tw_flush();"

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = with_storage_as_bits(kernel)
        self.lines: list[str] = []
        self.depth = 0

    @abstractmethod
    def call(self, call: Call) -> str: ...

    @abstractmethod
    def atomic(self, stmt: Atomic) -> str: ...

    @abstractmethod
    def unroll_pragma(self, factor: int) -> str: ...

    def launch_value(self, value: LaunchValue) -> str:
        """Without a GPU, the launch is an argument: see `Emitted`."""
        return f"launch[{value.axis + {'gridDim': 0, 'blockDim': 3}[value.name]}]"

    def type_name(self, type: Type) -> str:
        return scalar_of(type).c_name

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text if text else "")

    @contextmanager
    def braces(self, opening: str) -> Iterator[None]:
        self.line(f"{opening} {{".lstrip())
        self.depth += 1
        yield
        self.depth -= 1
        self.line("}")

    def parameters(self, restrict: str) -> list[str]:
        written = written_arrays(self.kernel.body)
        return [
            f"{'' if p.name in written else 'const '}{p.type.c_name}*{restrict} {c_name(p.name)}"
            if p.is_array
            else f"{p.type.c_name} {c_name(p.name)}"
            for p in self.kernel.parameters
        ]

    def to_allocations(self) -> None:
        """Moves each pointer that has an offset to where its indices count from."""
        for name, offset in self.kernel.offsets:
            self.line(f"{c_name(name)} -= {self.text(offset)};")

    def used_buffers(self) -> list[Buffer]:
        names = touched_arrays(self.kernel.body)
        return [buffer for buffer in self.kernel.buffers if buffer.name in names]

    def array(self, buffer: Buffer) -> str:
        text = f"{buffer.type.c_name} {c_name(buffer.name)}[{buffer.size}]"
        spelt_as = Scalar.I32 if buffer.type.is_integer and buffer.type.size < 4 else buffer.type
        values = ", ".join(literal(value, spelt_as) for value in buffer.values)
        if len(values) > _TABLE_COLUMNS:
            rows = textwrap.wrap(values, _TABLE_COLUMNS, break_on_hyphens=False)
            margin = "\n" + "    " * self.depth
            values = "".join(f"{margin}    {row}" for row in rows) + margin
        return f"{text} = {{{values}}};" if values else f"{text};"

    def top_block(self, body: Body) -> None:
        # Code that never runs may still read a variable whose assignment was proved dead.
        given = {parameter.name for parameter in self.kernel.parameters}
        given |= {loop.counter.name for loop in loops_in(body)}
        read = {e.name: e for e in expressions(body) if isinstance(e, Var) and e.name not in given}
        owned = assigned(body)
        self.block(body, owned | {name: read[name] for name in read if name not in owned})
        if self.flush and contains(body, Print):
            self.line(self.flush)

    def block(self, body: Body, owned: Mapping[str, Var]) -> None:
        places, nested = declarations(body, owned)
        for stmt, variables in zip(body, places, strict=True):
            prefix = ""
            for variable in variables:
                if initialises(stmt, variable):
                    prefix = f"{self.type_name(variable.type)} "
                else:
                    self.line(f"{self.type_name(variable.type)} {c_name(variable.name)}{{}};")
            if prefix and isinstance(stmt, Assign):
                self.line(f"{prefix}{self.text(stmt.target)} = {self.text(stmt.value)};")
            else:
                self.statement(stmt, nested)

    def statement(self, stmt: Stmt, owned: Mapping[str, Var]) -> None:
        match stmt:
            case Assign(target, value):
                self.update(target, value)
            case Store(value=value):
                self.update(element_of(stmt), value)
            case Atomic(result=result):
                self.line(f"{self.text(result) + ' = ' if result else ''}{self.atomic(stmt)};")
            case Perform(call):
                self.line(f"{self.call(call)};")
            case Print(format, values):
                self.line(f"{self.printf}({', '.join([quoted(format), *map(self.text, values)])});")
            case Stop():
                self.line(f"{self.stop(stmt)};")
            case If(condition, then, otherwise):
                with self.braces(f"if ({self.text(condition)})"):
                    self.block(then, owned)
                    if otherwise:
                        self.lines.append("    " * (self.depth - 1) + "} else {")
                        self.block(otherwise, owned)
            case While(condition, body):
                with self.braces(f"while ({self.text(condition)})"):
                    self.block(body, owned)
            case For():
                with self.braces(self.loop_header(stmt)):
                    self.block(stmt.body, owned)
            case _:
                raise TypeError(f"a {type(stmt).__name__} is left for {type(self).__name__}")

    def stop(self, stmt: Stop) -> str:
        cause = f"assertion `{stmt.condition}` failed" if stmt.condition else "the kernel trapped"
        return f"tw_stop({quoted(f'{stmt.file}:{stmt.line}: {cause}')})"

    def update(self, place: Expr, value: Expr) -> None:
        if isinstance(value, Binary) and value.op in ("+", "-", "*", "/") and value.left == place:
            self.line(f"{self.text(place)} {value.op}= {self.text(value.right)};")
        else:
            self.line(f"{self.text(place)} = {self.text(value)};")

    def loop_header(self, loop: For) -> str:
        if loop.binding is Binding.UNROLLED and isinstance(loop.count, Const):
            self.line(self.unroll_pragma(int(loop.count.value)))
        elif loop.unroll != 1:
            self.line(self.unroll_pragma(loop.unroll or 1))
        counter = self.text(loop.counter)
        is_signed = scalar_of(loop.count.type).is_signed  # Mixed signs would draw a warning.
        count = loop.count if is_signed else cast(loop.count, loop.counter.type)
        test = f"{counter} < {self.text(count, _SUM)}"
        if loop.proceed != TRUE:
            test += f" && {self.text(loop.proceed, _PRECEDENCE['&&'])}"
        return f"for ({self.type_name(loop.counter.type)} {counter} = 0; {test}; {counter}++)"

    def arguments(self, arguments: Sequence[Expr]) -> str:
        return ", ".join(self.text(argument) for argument in arguments)

    def text(self, expr: Expr, context: int = 0) -> str:
        """`context` is the precedence that the place needs; anything looser gets brackets."""
        level = _PREFIX + 1
        match expr:
            case Const(value, type):
                text = literal(value, type)
                level = _PREFIX - 1 if text.startswith("-") else level
            case Var(name):
                text = c_name(name)
            case (Size() as size) | Cast(Size() as size):
                return self.text(spelt_out(size, expr.type), context)
            case LaunchValue():
                text = self.launch_value(expr)
            case Load(array, index):
                text = f"{c_name(array)}[{self.text(index)}]"
            case Address(array, index):
                text = f"&{c_name(array)}[{self.text(index)}]"
            case Call("not_null", (Address(array),)):
                text, level = f"{c_name(array)} != 0", _PRECEDENCE["!="]
            case Call():
                text = self.call(expr)
            case Cast(operand, type):
                text, level = f"({self.type_name(type)}){self.text(operand, _PREFIX)}", _PREFIX
            case Unary(op, operand):
                text, level = f"{op}{self.text(operand, _PREFIX + 1)}", _PREFIX
            case Binary(op, left, right):
                level = _PRECEDENCE[op]
                # Few readers know how shifts and bitwise operators bind.
                first, second = (_PREFIX, _PREFIX) if op in _BITWISE else (level, level + 1)
                first += op in _BITWISE and isinstance(left, Unary)  # `!a & b` draws a warning.
                text = f"{self.text(left, first)} {op} {self.text(right, second)}"
            case Select(condition, then, otherwise):
                sides = f"{self.text(then, 1)} : {self.text(otherwise, 1)}"
                text, level = f"{self.text(condition, 1)} ? {sides}", 0
        return f"({text})" if level < context else text
