"""Draws OpenCL kernels whose every result the specification fixes to the bit.

Each statement stores one value in a row of `whole` or `real`, so a difference names its statement.
"""

import random
from dataclasses import dataclass, replace

import numpy as np

ITEMS, MOST_LANES = 8, 16
_BYTES = {"char": 1, "short": 2, "int": 4, "long": 8}
_SIGNED = {size: name for name, size in _BYTES.items()}
_BYTES |= {f"u{name}": size for name, size in _BYTES.items()} | {"float": 4, "double": 8}
_LANES = (1, 1, 1, 2, 2, 3, 3, 4, 4, 8, 16)
_INPUTS = 256


@dataclass(frozen=True)
class Type:
    base: str
    lanes: int = 1

    def __str__(self):
        return self.base + str(self.lanes) * (self.lanes > 1)

    @property
    def is_float(self):
        return self.base in ("float", "double")

    @property
    def bits(self):
        return 8 * _BYTES[self.base]

    @property
    def size(self):
        return _BYTES[self.base] * (4 if self.lanes == 3 else self.lanes)

    @property
    def scalar(self):
        return Type(self.base)

    @property
    def signed(self):
        return replace(self, base=_SIGNED[_BYTES[self.base]])

    @property
    def unsigned(self):
        return replace(self, base=f"u{self.signed.base}")


_TYPES = [Type(base, lanes) for base in _BYTES for lanes in sorted(set(_LANES))]


@dataclass(frozen=True)
class Drawn:
    text: str
    arrays: dict
    statements: list  # one for each row of the outputs


def draw(seed, statements):
    writer = _Writer(random.Random(seed))
    rows = [writer.statement(row) for row in range(statements)]
    head = "global const long* ints, global const double* reals, global long* whole"
    lines = [
        "#pragma OPENCL FP_CONTRACT OFF",
        *writer.declarations.values(),
        f"kernel void k({head}, global double* real) {{",
        "const int i = get_global_id(0);",
        *writer.variables.values(),
        *rows,
        "}",
    ]
    shape = (statements, ITEMS, MOST_LANES)
    outputs = {"whole": np.zeros(shape, np.int64), "real": np.zeros(shape)}
    return Drawn("\n".join(lines), _inputs(writer.rng) | outputs, rows)


def _inputs(rng):
    edges = [
        sign * 2**bit + by
        for bit in (0, 7, 8, 15, 16, 31, 32, 63)
        for sign in (1, -1)
        for by in (0, -1)
    ]
    draws = (
        rng.choice([rng.choice(edges), rng.randrange(-40, 70), rng.getrandbits(64)])
        for _ in range(_INPUTS)
    )
    ints = np.array([value % 2**64 for value in draws], np.uint64).view(np.int64)
    reals = [rng.choice([rng.randrange(-600, 600) / 2, rng.uniform(-4, 4)]) for _ in range(_INPUTS)]
    return {"ints": ints, "reals": np.array(reals)}


class _Writer:
    """An expression has exactly the type that is asked for, and is in parentheses if need be."""

    def __init__(self, rng):
        self.rng, self.pick = rng, rng.choice
        self.declarations, self.variables = {}, {}

    def any_type(self, lanes=None, is_float=None):
        bases = [*_BYTES, "float", "float"]
        bases = [base for base in bases if is_float in (None, Type(base).is_float)]
        return Type(self.pick(bases), lanes or self.pick(_LANES))

    def spelt(self, t):
        name = self.pick([str(t), f"{t}_t", str(t).upper()])
        if name != str(t):
            self.declarations[name] = (
                f"#define {name} {t}" if name.isupper() else f"typedef {t} {name};"
            )
        return name

    def statement(self, row):
        t = self.any_type()
        body = self.pick([self.plain, self.plain, self.updated, self.in_struct])(t)
        array, wide = ("real", "double") if t.is_float else ("whole", "long")
        value = f"convert_{replace(t, base=wide)}(r)"
        at = f"{array} + ({row * ITEMS} + i) * {MOST_LANES}"
        store = f"vstore{t.lanes}({value}, 0, {at})" if t.lanes > 1 else f"*({at}) = {value}"
        return f"{{ {body} {store}; }}"

    def plain(self, t):
        return f"{self.spelt(t)} r = {self.value(t, 3)};"

    def updated(self, t):
        target, part = "r", t
        while part.lanes > 1 and self.rng.random() < 0.7:
            lanes = self.pick([n for n in _LANES if n <= part.lanes])
            target, part = (
                f"{target}.{self.swizzle(part.lanes, lanes, True)}",
                replace(t, lanes=lanes),
            )
        signs = ["=", "+=", "-=", "*="] if t.is_float else ["=", "&=", "|=", "^=", "<<=", ">>="]
        if t.base in ("uint", "ulong", "char", "uchar"):  # these can't overflow
            signs += ["+=", "-=", "*=", "++", "--"]
        sign = self.pick(signs)
        right = self.pick([part, part.scalar])
        change = sign if sign in ("++", "--") else f" {sign} {self.value(right, 2)}"
        return f"{t} r = {self.value(t, 1)}; {target}{change};"

    def in_struct(self, t):
        name = f"struct Record{len(self.declarations)}"
        before, after = self.any_type(), self.any_type()
        self.declarations[name] = f"{name} {{ {before} lo; {t} xy; {after} s0; }};"
        values = ", ".join(self.value(member, 1) for member in (before, t, after))
        size = f"({t})(sizeof({name}) / 4 % 64)"
        sign = "+" if t.is_float else "^"
        return f"{name} s = {{{values}}}, c; c = s; {t} r = c.xy {sign} {size};"

    def swizzle(self, lanes, count, is_target=False):
        if 2 * count == lanes and self.rng.random() < 0.6:
            return self.pick(["lo", "hi", "even", "odd"])
        choose = self.rng.sample if is_target else self.rng.choices
        picked = choose(range(lanes), k=count)
        if max(lanes, count) <= 4 and self.rng.random() < 0.6:
            return "".join("xyzw"[lane] for lane in picked)
        return self.pick("sS") + "".join(f"{lane:x}" for lane in picked)

    def variable(self, t):
        name = f"{t}_{self.pick('ab')}"
        if name not in self.variables:
            array = "reals" if t.is_float else "ints"
            at = f"{array} + {self.rng.randrange(_INPUTS - 40)} + 3 * i"
            loaded = f"vload{t.lanes}(0, {at})" if t.lanes > 1 else f"*({at})"
            self.variables[name] = f"const {t} {name} = convert_{t}({loaded});"
        return name

    def value(self, t, depth):
        if depth <= 0:
            return self.variable(t)
        forms = [self.arithmetic, self.converted, self.chosen, self.swizzled, self.built_in]
        forms += [self.literal, self.reinterpreted]
        forms += [] if t.is_float else [self.shifted, self.tested, self.bitwise]
        text = self.pick(forms)(t, depth - 1)
        return f"(({t})({text}))" if t.lanes == 1 else f"({text})"

    def operands(self, t, depth):
        """A vector may meet a scalar, and scalars of any two types may meet."""
        other = self.any_type(1, t.is_float) if t.lanes == 1 else self.pick([t, t, t.scalar])
        return self.rng.sample([self.value(t, depth), self.value(other, depth)], 2)

    def arithmetic(self, t, depth):
        a, b = self.operands(t, depth)
        sign = self.pick("+-*/" if t.is_float else "+-*/%")
        if t.is_float:
            return f"{a} / (fabs({b}) + 1)" if sign == "/" else f"{a} {sign} {b}"
        if sign in "/%":
            return f"{a} {sign} (({self.value(t, depth)} & ({t.scalar})63) | ({t.scalar})2)"
        if t.lanes > 1 and (t == t.unsigned or t.bits < 32):
            return f"{a} {sign} {b}"
        return f"({a} % 30011) {sign} ({b} % 29009)"

    def bitwise(self, t, depth):
        a, b = self.operands(t, depth)
        return f"{self.pick(['', '~'])}({a} {self.pick('&|^')} {b})"

    def shifted(self, t, depth):
        count = self.value(self.pick([t, t.unsigned, self.any_type(1, False)]), depth)
        count = self.pick([count, count, str(self.rng.randrange(80))])
        return f"{self.value(t, depth)} {self.pick(['<<', '>>'])} {count}"

    def mask(self, t, depth):
        """Of the signed type of `t`'s lanes, or an `int`."""
        same = [other for other in _TYPES if (other.bits, other.lanes) == (t.bits, t.lanes)]
        compared = self.pick(same)
        a, b = self.operands(compared, depth)
        whole, other = self.value(compared, depth), self.variable(compared)
        forms = [f"{a} {self.pick(['<', '<=', '>', '>=', '==', '!=', '&&', '||'])} {b}"] * 3
        forms += [f"!{whole}"]
        if compared.is_float:
            forms += [f"{self.pick(['isless', 'isequal', 'isgreaterequal'])}({whole}, {other})"]
            forms += [f"{self.pick(['signbit', 'isfinite', 'isnan'])}({other})"]
        return f"({self.pick(forms)})"

    def tested(self, t, depth):
        if t.lanes == 1 and self.rng.random() < 0.3:
            return f"{self.pick(['any', 'all'])}({self.value(self.any_type().signed, depth)})"
        return f"convert_{t}({self.mask(t, depth)})"

    def chosen(self, t, depth):
        a, b = self.value(t, depth), self.value(t, depth)
        bits = self.value(self.pick([t.signed, t.unsigned]), depth)
        mask, scalar = self.mask(t, depth), self.value(t.scalar, depth)
        forms = [f"{mask} ? {a} : {b}", f"{bits} ? {a} : {scalar}", f"select({a}, {b}, {bits})"]
        return self.pick([*forms, f"{self.mask(Type('int'), depth)} ? {a} : {b}"])

    def swizzled(self, t, depth):
        lanes = self.pick([n for n in _LANES if n > 1])
        return f"{self.value(replace(t, lanes=lanes), depth)}.{self.swizzle(lanes, t.lanes)}"

    def literal(self, t, depth):
        if t.lanes == 1:
            return self.pick(["'a'", "3", "0x7f", "vec_step(short3)", "2.5f"])
        if self.rng.random() < 0.3:
            scalar = self.value(self.any_type(1, None if t.is_float else False), depth)
            return self.pick([f"({self.spelt(t)}){scalar}", f"({self.spelt(t)})(7)"])
        parts, left = [], t.lanes
        while left:
            lanes = self.pick([n for n in _LANES if left // 4 <= n <= left and n < t.lanes])
            parts.append(self.value(replace(t, lanes=lanes), depth - 1))
            left -= lanes
        return f"({self.spelt(t)})({', '.join(parts)})"

    def converted(self, t, depth):
        source = self.any_type(t.lanes)
        modes = [""] if t.is_float else ["", "_rte", "_rtz", "_rtp", "_rtn"]
        may_wrap = not source.is_float and self.rng.random() < 0.4
        saturation = "" if t.is_float or may_wrap else "_sat"
        value = self.value(source, depth)
        if t.is_float and not source.is_float:
            return f"convert_{t}({value}) / {1 << source.bits - 4}.0f"
        return f"convert_{t}{saturation}{self.pick(modes)}({value})"

    def reinterpreted(self, t, depth):
        """The bits of a NaN, of a zero and of a fourth lane after three are not fixed."""
        same = [it for it in _TYPES if it.size == t.size]
        source = self.pick([it for it in same if it.lanes != 3 or it.signed == t.signed])
        value = self.variable(source) if source.is_float else self.value(source, depth)
        if not t.is_float:
            return f"as_{t}({value})"
        one, kept = (
            ("0x3f800000u", "0x807fffffu")
            if t.bits == 32
            else ("0x3fful << 52", "0x800ffffffffffffful")
        )
        return f"as_{t}(as_{t.unsigned}({value}) & {kept} | {one})"

    def built_in(self, t, depth):
        a, b, c, scalar = (self.value(each, depth) for each in (t, t, t, t.scalar))
        forms = [
            f"min({a}, {b})",
            f"max({a}, {scalar})",
            f"clamp({a}, min({b}, {c}), max({b}, {c}))",
        ]
        if t.is_float:
            unary = self.pick(["floor", "ceil", "trunc", "rint", "round", "fabs", "sign"])
            forms += [f"{unary}({a})", f"step({scalar}, {b})", f"fma({a}, {b}, {c})"]
            forms += [
                f"fmin({a}, {scalar})",
                f"fdim({a}, {b})",
                f"copysign({a}, {self.variable(t)})",
            ]
            return self.pick(forms)
        other = self.pick([t.signed, t.unsigned])
        x, y = self.value(other, depth), self.value(other, depth)
        forms += [f"as_{t}(abs({x}))", f"as_{t}(abs_diff({x}, {y}))", f"bitselect({a}, {b}, {c})"]
        forms += [f"{name}({a}, {b})" for name in ("rotate", "mul_hi")]
        return self.pick([*forms, f"clz({a})", f"popcount({a})"])
