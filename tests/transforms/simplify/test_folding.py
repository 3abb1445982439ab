"""Folding and ranges, against an independent evaluator of C's rules for integers."""

import operator
import random

import pytest
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import (
    Assign,
    Binary,
    Call,
    Cast,
    Const,
    For,
    If,
    Kernel,
    Scalar,
    Select,
    Store,
    Unary,
    Var,
)
from tilewright.transforms.simplify.fold import fold, fold_index
from tilewright.transforms.simplify.propagation import simplify

WIDE = (Scalar.I32, Scalar.I32, Scalar.U32, Scalar.I64, Scalar.U64)
NARROW = (Scalar.I8, Scalar.U8, Scalar.I16, Scalar.U16)
NUMBERS = (0, 1, 1, 2, 3, 4, 7, 8, 16, 100, 255, -1, -3, -8, 2**16, 2**31 - 1, 2**31, 2**32 - 1)
COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Undefined(Exception):
    """C gives the expression no value."""


def converted(number, type):
    if type is Scalar.BOOL:
        return int(number != 0)
    bits = 8 * type.size
    number &= (1 << bits) - 1
    return number - (1 << bits) if type.is_signed and number >> bits - 1 else number


def result(number, type):
    if type.is_signed and converted(number, type) != number:
        raise Undefined
    return converted(number, type)


def value_of(expr, values):
    match expr:
        case Const(number, type):
            assert converted(number, type) == number
            return number
        case Var(name):
            return values[name]
        case Cast(operand, type):
            return converted(value_of(operand, values), type)
        case Select(condition, then, otherwise):
            assert then.type == otherwise.type
            return value_of(then if value_of(condition, values) else otherwise, values)
        case Call(function, arguments):
            return {"min": min, "max": max}[function](value_of(a, values) for a in arguments)
        case Unary(op, operand):
            number = value_of(operand, values)
            return result({"-": -number, "~": ~number, "!": not number}[op], expr.type)
        case Binary("&&", left, right):
            return value_of(left, values) and value_of(right, values)
        case Binary("||", left, right):
            return value_of(left, values) or value_of(right, values)
    assert expr.left.type == expr.right.type
    return operate(expr.op, value_of(expr.left, values), value_of(expr.right, values), expr.type)


def operate(op, left, right, type):
    if op in ("<<", ">>"):
        if not 0 <= right < 8 * type.size:
            raise Undefined
        return converted(left << right, type) if op == "<<" else left >> right
    if op in ("/", "%"):
        if not right:
            raise Undefined
        quotient = result(abs(left) // abs(right) * (-1 if left * right < 0 else 1), type)
        return quotient if op == "/" else left - quotient * right
    return result((COMPARE | BITWISE | ARITHMETIC)[op](left, right), type)


def run(body, values, stored):
    for stmt in body:
        match stmt:
            case Assign(target, value):
                values[target.name] = value_of(value, values)
            case Store(_, _, value):
                stored.append(value_of(value, values))
            case If(condition, then, otherwise):
                run(then if value_of(condition, values) else otherwise, values, stored)
            case For(counter, count, inner):
                for trip in range(value_of(count, values)):
                    values[counter.name] = trip
                    run(inner, values, stored)
    return stored


class Writer:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.variables = [Var(name, rng.choice(WIDE + NARROW[:2])) for name in "xyz"]
        self.ranges = {v: self.interval(v.type) for v in self.variables}
        self.loops = 0

    def interval(self, type):
        ends = [converted(self.rng.choice(NUMBERS), type) for _ in range(2)]
        return self.rng.choice([(min(ends), max(ends)), (0, 15), (0, 100), type.limits])

    def values(self):
        rng = self.rng
        return {
            v.name: rng.choice([low, high, rng.randint(low, high), min(max(low, 5), high)])
            for v, (low, high) in self.ranges.items()
        }

    def constant(self, type):
        return Const(converted(self.rng.choice(NUMBERS), type), type)

    def number(self, type, depth):
        rng = self.rng
        if not depth:
            variable = rng.choice(self.variables)
            return variable if variable.type is type else Cast(variable, type)
        left, right = self.number(type, depth - 1), self.number(type, rng.randrange(depth))
        other = rng.choice(WIDE)
        match rng.randrange(10):
            case 0:
                return Cast(Cast(self.number(other, depth - 1), rng.choice(NARROW + WIDE)), type)
            case 1:
                return Select(self.condition(depth - 1), left, right)
            case 2:
                return Call(rng.choice(["min", "max"]), (left, right), type)
            case 3:
                return Unary(rng.choice("-~"), left)
            case 4 | 5:
                return Binary(rng.choice("++--*/%&|^"), left, right)
        return Binary(rng.choice([*"+-**//%%&", "<<", ">>"]), left, self.constant(type))

    def condition(self, depth):
        rng, type = self.rng, self.rng.choice(WIDE)
        if depth and rng.random() < 0.3:
            both = Binary(rng.choice(["&&", "||"]), self.condition(0), self.condition(depth - 1))
            return rng.choice([both, Unary("!", both)])
        limit = rng.choice([self.constant(type), self.number(type, 0)])
        return Binary(rng.choice([*COMPARE]), self.number(type, depth), limit)

    def block(self, depth):
        return tuple(self.statement(depth) for _ in range(self.rng.randint(1, 3)))

    def statement(self, depth):
        rng = self.rng
        match rng.randrange(5 if depth else 3):
            case 0:
                return Store("out", Const(0, Scalar.I32), self.number(rng.choice(WIDE), 2))
            case 1 | 2:
                target = rng.choice(self.variables[:3])
                return Assign(target, Cast(self.number(Scalar.U32, rng.randrange(3)), target.type))
            case 3:
                return If(self.condition(1), self.block(depth - 1), self.block(depth - 1))
        self.loops += 1
        self.variables.append(counter := Var(f"k{self.loops}", Scalar.I32))
        body = self.block(depth - 1)
        self.variables.pop()
        return For(counter, Const(rng.randrange(4), Scalar.I32), body)


def defined_cases(writer, evaluate):
    for _ in range(8):
        values = writer.values()
        try:
            answer = evaluate(dict(values))
        except Undefined:
            continue
        yield values, answer


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_a_folded_expression_keeps_its_value_which_lies_in_its_range(first):
    compared = 0
    for seed in range(first, first + 500):
        writer = Writer(seed)
        expr, facts = writer.number(writer.rng.choice(WIDE), 3), Facts(writer.ranges)
        folded, index, (low, high) = fold(expr, facts), fold_index(expr, facts), facts.range(expr)
        assert folded.type == expr.type
        for values, want in defined_cases(writer, lambda v, expr=expr: value_of(expr, v)):
            assert value_of(folded, values) == value_of(index, values) == want, seed
            assert low <= want <= high, seed
            compared += 1
    assert compared > 1000


@pytest.mark.parametrize("first", range(0, 600, 300))
def test_a_simplified_body_stores_the_same_values(first):
    compared = 0
    for seed in range(first, first + 300):
        writer = Writer(seed)
        shown = (Store("out", Const(0, Scalar.I32), v) for v in writer.variables[:2])
        body = (*writer.block(2), *shown)
        simple = simplify(Kernel("k", "cuda", (), (), body)).body
        for values, want in defined_cases(writer, lambda v, body=body: run(body, v, [])):
            assert run(simple, values, []) == want, seed
            compared += 1
    assert compared > 500
