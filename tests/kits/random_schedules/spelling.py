"""Spells a kernel in one of many ways, and makes a near miss of it.

A form is plain CUDA with a few marks. `$T` is the type of the values, `$I` that of an index, `$B`
the threads along x and `$W` the same as a literal or as `blockDim.x`. An index may be made off by
one where it has `@`.
"""

import re
from dataclasses import dataclass
from enum import Enum
from math import prod
from string import Template

BARRIER = "__syncthreads();"
BYTES = {"int": 4, "unsigned": 4, "float": 4, "double": 8}


class Miss(Enum):
    INDEX = "an index is off by one"
    BARRIER = "a barrier is left out"
    OPERATOR = "the operator can't be regrouped"
    STRICT = "floats are added under `math: strict`"


@dataclass(frozen=True)
class Sample:
    """`launch` and `lengths` are in terms of `n` and `m`, as a config has them."""

    name: str
    idiom: str
    form: str
    miss: Miss | None
    text: str
    type: str
    launch: dict
    lengths: dict


@dataclass(frozen=True)
class Operator:
    """`term` makes an operand of an input, so that a lost operand shows in the result."""

    pattern: str
    identity: str
    term: str = "{}"
    atomic: str = ""

    def __call__(self, left, right):
        return self.pattern.format(left, right)

    def update(self, target, value):
        if infix := re.fullmatch(r"\(\{0\} (\S) \{1\}\)", self.pattern):
            return f"{target} {infix[1]}= {value};"
        return f"{target} = {self(target, value)};"


class Writer:
    def __init__(self, rng, name, miss):
        self.rng, self.name, self.miss = rng, name, miss
        floats = ["float", "float", "double"]
        self.type = rng.choice(
            floats if miss is Miss.STRICT else [*floats, "int", "int", "unsigned"]
        )
        self.is_float = self.type in floats
        self.block = [self.pick(32, 64, 128, 256)]
        self.grid, self.lengths = [], {}
        self._names = {"T": self.type, "I": self.pick("int", "int", "unsigned")}
        self._is_dynamic = self.chance(0.3)
        self._dynamic, self._flat, self._functions = 0, {}, []

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def let(self, **names):
        self._names |= names

    def launch(self, *grid, a, out, b="1"):
        self.grid, self.lengths = grid, {"a": a, "b": b, "out": out}

    def shared(self, name, *shape):
        """The declaration of an array, which the form indexes by its `shape` however it lies."""
        if len(shape) == 2 and (self._is_dynamic or self.chance(0.3)):
            self._flat[name], shape = shape[1], (prod(shape),)
        if not self._is_dynamic:
            return f"__shared__ $T {name}{''.join(f'[{n}]' for n in shape)};"
        pool, start = f"{self.name}_pool", self._dynamic
        self._dynamic += shape[0]
        return f"extern __shared__ $T {pool}[];\n" * (not start) + f"$T* {name} = {pool} + {start};"

    def function(self, result, parameters, body):
        """Defines a device function, and gives its name."""
        name = f"{self.name}_part{len(self._functions)}"
        self._functions.append(f"__device__ {result} {name}({parameters}) {{\n{body}\n}}\n")
        return name

    def last(self, condition, body):
        """The end of a kernel, for the threads that meet `condition`."""
        return self.pick(f"if ({condition}) {{\n{body}\n}}", f"if (!({condition})) return;\n{body}")

    def fill(self, target, condition, value, otherwise="0"):
        return self.pick(
            f"{target} = {condition} ? {value} : ($T){otherwise};",
            f"if ({condition}) {target} = {value}; else {target} = {otherwise};",
            f"{target} = {otherwise};\nif ({condition}) {target} = {value};",
            f"{{ $T got = {otherwise};\nif ({condition}) got = {value};\n{target} = got; }}",
        )

    def operator(self, *, atomic=False):
        if self.miss is Miss.STRICT:
            return Operator("({0} + {1})", "0", "({} / 7)")
        if self.miss is Miss.OPERATOR:
            # The last one associates, but its operands can't change places.
            patterns = "({0} - {1})", "(({0} + {1}) / 2)", "({1} > 150 ? {1} : {0})"
            return Operator(self.pick(*patterns), "0")
        suffix = {"float": "f{}f", "double": "f{}"}.get(self.type, "{}")
        least = self.pick(suffix.format("min") + "({0}, {1})", "({1} < {0} ? {1} : {0})")
        most = self.pick(suffix.format("max") + "({0}, {1})", "({0} > {1} ? {0} : {1})")
        low, high = {"int": ("(-2147483647 - 1)", "2147483647"), "unsigned": ("0u", "~0u")}.get(
            self.type, self.pick(("(-1.0f / 0.0f)", "(1.0f / 0.0f)"), ("-1e30f", "1e30f"))
        )
        exact = not self.is_float
        choices = [Operator("({0} + {1})", "0", self.pick("{}", "(3 * {} + 1)"), "atomicAdd")] * 4
        choices += [
            Operator(least, high, "({} + 300)", "atomicMin" * exact),
            Operator(most, low, "({} - 300)", "atomicMax" * exact),
            Operator("({0} * {1})", "1", "({} | 1)" if exact else "($T)({} < 0 ? -1 : 1)"),
        ]
        choices += exact * [
            Operator("({0} ^ {1})", "0", "{}", "atomicXor"),
            Operator(
                "({0} | {1})", "0", "($T)({0} % 64 == 1 ? 1 << ({0} / 64 & 7) : 0)", "atomicOr"
            ),
            Operator("({0} & {1})", "~0", "($T)({0} % 64 == 1 ? ~({0} & 192) : ~0)", "atomicAnd"),
        ]
        return self.pick(*(choice for choice in choices if choice.atomic or not atomic))

    def finish(self, idiom, form, body):
        signature = "const $T* a, const $T* b, $T* out, int n, int m"
        text = "".join(self._functions) + f"__global__ void {self.name}({signature}) {{\n{body}\n}}"
        text = self._with_whiles(text)
        for name, pitch in self._flat.items():
            text = re.sub(rf"\b{name}\[([^]]*)\]\[([^]]*)\]", rf"{name}[(\1) * {pitch} + \2]", text)
        self.let(B=self.block[0], W=self.pick(self.block[0], "blockDim.x", "(int)blockDim.x"))
        if self.miss is Miss.INDEX:
            text = self._with_one_changed(text, "@", self.pick(" + 1", " - 1"))
        if self.miss is Miss.BARRIER:
            text = self._with_one_changed(text, BARRIER, "")

        def spelt(template):
            return Template(str(template)).substitute(self._names)

        launch = {"grid": tuple(map(spelt, self.grid)), "block": tuple(map(str, self.block))}
        launch["shared_bytes"] = str(self._dynamic * BYTES[self.type])
        room = " + 600" * (self.miss is Miss.INDEX)  # Then more of those are well defined.
        lengths = {name: spelt(length) + room for name, length in self.lengths.items()}
        text = _indented(spelt(text.replace("@", "")))
        return Sample(self.name, idiom, form, self.miss, text, self.type, launch, lengths)

    def _with_one_changed(self, text, old, new):
        if not (places := [found.start() for found in re.finditer(re.escape(old), text)]):
            return text
        place = self.pick(*places)
        return text[:place] + new + text[place + len(old) :]

    def _with_whiles(self, text):
        for loop in reversed([*re.finditer(r"for \(([^;]*); ([^;]*); (.*)\) \{\n", text)]):
            if self.chance(0.2):
                end, depth = loop.end(), 1
                while depth := depth + {"{": 1, "}": -1}.get(text[end], 0):
                    end += 1
                start, condition, step = loop.groups()
                head = f"{{\n{start};\nwhile ({condition}) {{\n"
                text = (
                    f"{text[: loop.start()]}{head}{text[loop.end() : end]}{step};\n}}\n{text[end:]}"
                )
        return text


def _indented(text):
    lines, depth = [], 0
    for line in filter(None, map(str.strip, text.splitlines())):
        lines.append("    " * (depth - line.startswith("}")) + line + "\n")
        depth += line.count("{") - line.count("}")
    return "".join(lines)
