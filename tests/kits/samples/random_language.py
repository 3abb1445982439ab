"""Seeded random kernels that use the whole language. All have the arguments in `SIGNATURE`.

None races, leaves its arrays or does anything undefined, so every result is exact.
"""

import random
from contextlib import contextmanager
from enum import IntEnum

from tilewright.ir import Launch

SIGNATURE = (
    "const unsigned* a, const float* f, unsigned long long* out, double* real, unsigned* bins, "
    "int n, int r"
)
SIZES = {"a": 512, "f": 512, "out": 256, "real": 256, "bins": 8}
INTEGERS = {
    "signed char": 8, "unsigned char": 8, "char": 8, "short": 16, "unsigned short": 16, "int": 32,
    "unsigned": 32, "long long": 64, "unsigned long long": 64, "size_t": 64, "bool": 1,
}  # fmt: skip
FLOATS = ("float", "float", "double")
BLOCKS = ((32, 1, 1), (64, 1, 1), (16, 4, 1), (40, 1, 1), (5, 3, 2), (96, 1, 1))


class Step(IntEnum):
    """Which threads surely reach a place together."""

    NONE = 0
    WARP = 1
    BLOCK = 2


def random_kernel(seed):
    """The text of the kernel `k<seed>`, its launch, and its scalars."""
    rng = random.Random(seed)
    block = rng.choice(BLOCKS)
    launch = Launch((2, 1, 1), block)
    scalars = {"n": 2 * launch.threads_per_block - rng.choice([0, 3, 17]), "r": rng.randrange(6)}
    return _Writer(rng, f"k{seed}", launch.threads_per_block).kernel(), launch, scalars


class _Writer:
    def __init__(self, rng, name, threads):
        self.rng, self.name, self.threads = rng, name, threads
        self.integers, self.floats, self.counters, self.exits = {}, {}, [], []
        self.names = 0

    def kernel(self):
        rng, name = self.rng, self.name
        self.step = rng.choice([Step.NONE, Step.BLOCK])
        lines = [
            "int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;",
            f"int i = blockIdx.x * {self.threads} + t;",
            "unsigned own[4] = {a[i], 2, 3}; short grid[2][3] = {{1, -2, 3}, {4}};",
            "const unsigned* p = a + i;",
        ]
        if self.step:
            lines += [f"__shared__ unsigned s[{self.threads}]; s[t] = t; __syncthreads();"]
        if not self.step or rng.random() < 0.3:
            lines += ["if (i >= n) return;"]
        for place, kind in enumerate([*rng.sample(list(INTEGERS), 3), rng.choice(FLOATS)]):
            source = "f[i]" if kind in FLOATS else f"a[i + {place}] * 0x9e3779b97f4a7c15ULL >> 9"
            lines += [self.declared(kind, source)]
        lines += [self.statement(2) for _ in range(rng.randint(2, 4))]
        digest = "own[0] + own[1] + own[2] + own[3] + grid[1][i % 3] + *p"
        for variable in self.integers:
            digest = f"({digest}) * 31ULL + {variable}"
        lines += [f"out[i] = {digest};", f"real[i] = {' + '.join(self.floats)};"]
        helper = (
            f"template <class T> __device__ T {name}_mix(T& x, const unsigned* from, int k) {{\n"
            "for (int j = 0; j < 3; j++) { if (from[j] % 4 == k) return x; x ^= (T)from[j]; }\n"
            "return (T)k;\n}\n"
        )
        body = "\n".join(lines).replace("; ", ";\n")
        return f"{helper}__global__ void {name}({SIGNATURE}) {{\n{body}\n}}\n"

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def declared(self, kind, value):
        name = self.fresh("v")
        (self.floats if kind in FLOATS else self.integers)[name] = kind
        return f"{kind} {name} = {value};"

    @contextmanager
    def scope(self, step, counter=None, exits=None):
        before = dict(self.integers), dict(self.floats), self.counters, self.exits, self.step
        self.counters = self.counters + [counter] * bool(counter)
        self.exits = self.exits if exits is None else exits
        self.step = min(self.step, step)
        yield
        self.integers, self.floats, self.counters, self.exits, self.step = before

    def block(self, depth, step, counter=None, exits=None):
        """`exits` are the jumps that may be made, with the threads that must agree on them."""
        with self.scope(step, counter, exits):
            parts = [self.statement(depth - 1) for _ in range(self.rng.randint(1, 2))]
            if self.exits and self.rng.random() < 0.4:
                jump, together = self.rng.choice(self.exits)
                if together <= self.step:
                    test = self.shared_test(together) if together else f"a[i + {depth}] & 1"
                    parts.insert(self.rng.randint(0, len(parts)), f"if ({test}) {jump};")
        return f"{{ {' '.join(parts)} }}"

    def statement(self, depth):
        kinds = [self.assignment] * 3 + [self.float_assignment, self.declaration, self.memory]
        if depth:
            kinds += [self.branch, self.branch, self.loop, self.loop, self.switch]
        if self.step >= Step.WARP:
            kinds += [self.in_warp] * 2
        if self.step == Step.BLOCK:
            kinds += [self.in_block] * 2
        return self.rng.choice(kinds)(depth)

    def variable(self):
        return self.rng.choice(list(self.integers))

    def assignment(self, _):
        rng, name = self.rng, self.variable()
        kind, value = self.integers[name], self.integer(2)
        wide = "unsigned long long" if INTEGERS[kind] == 64 else "unsigned"
        forms = [f"{name} = {value};", f"{name} {rng.choice('+-*^|&')}= ({wide}){value};"]
        forms += [f"{name} >>= {self.small(8)};", f"{name} {rng.choice('/%')}= {self.divisor()};"]
        if kind.startswith("unsigned") or 1 < INTEGERS[kind] < 32:
            forms += [f"{name}++;", f"own[1] += --{name};", f"own[{name}-- & 3] ^= 5;"]
        if kind != "bool":
            forms += [f"own[2] = {self.name}_mix({name}, a + i, {self.small(4)});"]
        return rng.choice(forms)

    def float_assignment(self, _):
        name = self.rng.choice(list(self.floats))
        return f"{name} {self.rng.choice(['=', '+=', '-=', '*='])} {self.real(2)};"

    def declaration(self, _):
        kind = self.rng.choice([*INTEGERS, *FLOATS])
        return self.declared(kind, self.real(1) if kind in FLOATS else self.integer(2))

    def memory(self, _):
        value, q = self.integer(1), self.fresh("q")
        operation = self.rng.choice(["Add(bins", "Max(bins + 2", "Xor(bins + 4", "Or(bins + 6"])
        return self.rng.choice(
            [
                f"own[{self.small(4)}] += (unsigned){value};",
                f"grid[{self.small(2)}][{self.small(3)}] = {value};",
                f"p = a + i + {self.small(16)}; own[0] ^= *p++;",
                f"p = {self.test(1)} ? a + t : &a[i + 3];",
                f"unsigned* {q} = own + {self.small(3)}; {q}[1] = *{q} + (unsigned){value};",
                f"for (const unsigned* {q} = p; {q} != p + 3; ++{q}) own[3] += *{q};",
                f"atomic{operation} + {self.small(2)}, (unsigned){value});",
            ]
        )

    def some_step(self):
        return Step(self.rng.randint(0, self.step))

    def shared_test(self, step):
        tests = ["r > 2", "blockIdx.x == 1", "a[blockIdx.x] & 4"]
        return self.rng.choice(tests if step == Step.BLOCK else ["t < 32", "a[t / 32] & 8"])

    def count(self, step):
        counts = [["a[i] % 4", "t % 3", "3"], ["t / 32 + 1", "a[t >> 5] % 3"], ["r % 4", "2"]]
        return f"(int)({self.rng.choice(counts[step])})"

    def branch(self, depth):
        step = self.some_step()
        text = f"if ({self.shared_test(step) if step else self.test(2)}) {self.block(depth, step)}"
        if self.rng.random() < 0.1:
            return f"{text} else if (a[i] % 8 == 0) return;"
        return text + (f" else {self.block(depth, step)}" if self.rng.random() < 0.5 else "")

    def loop(self, depth):
        step, j = self.some_step(), self.fresh("j")
        count = self.count(step)
        body = self.block(depth, step, j, [("break", step), ("continue", step)])
        return self.rng.choice(
            [
                f"for (int {j} = 0; {j} < {count}; {j}++) {body}",
                f"for (unsigned char {j} = 254; {j} != {count}; {j}++) {body}",
                f"for (long long {j} = {count}; {j} >= 0; {j} -= 2) {body}",
                f"{{ int {j} = 0; do {body} while (++{j} < {count}); own[0] += {j}; }}",
                f"{{ unsigned {j} = {count}; while ({j}--) {body} own[1] ^= {j}; }}",
            ]
        )

    def switch(self, depth):
        labels = ["case 0:", "case 1: case 4:", "case 3:", "default:"]
        exits = [("break", Step.NONE), *(jump for jump in self.exits if jump[0] == "continue")]
        cases = [
            f"{label} {self.block(depth, Step.NONE, exits=exits)} {self.rng.choice(['', 'break;'])}"
            for label in self.rng.sample(labels, self.rng.randint(1, 3))
        ]
        return f"switch ({self.small(6)}) {{ {' '.join(cases)} }}"

    def in_block(self, _):
        name, other = self.variable(), f"s[(t + {self.small(9)}) % {self.threads}]"
        vote = self.rng.choice(["count", "and", "or"])
        return self.rng.choice(
            [
                f"s[t] = {self.integer(1)}; __syncthreads(); {name} ^= {other}; __syncthreads();",
                f"{name} ^= __syncthreads_{vote}({self.test(1)});",
                "for (int h = 8; h; h /= 2) { if (t < h) s[t] += s[t + h]; __syncthreads(); } "
                f"{name} ^= s[0]; __syncthreads();",
            ]
        )

    def in_warp(self, _):
        rng, name, mask = self.rng, self.variable(), self.fresh("m")
        moved = rng.choice([*self.integers, *self.floats])
        shuffle = f"__shfl{rng.choice(['', '_up', '_down', '_xor'])}_sync"
        lane = rng.choice(["1", "5", "16", self.small(32)]) + rng.choice(["", "", ", 8", ", 16"])
        vote = rng.choice(["ballot", "any", "all"])

        def warp_operation(mask):
            return rng.choice(
                [
                    f"{moved} = {shuffle}({mask}, {moved}, {lane});",
                    f"{name} ^= __{vote}_sync({mask}, {self.test(1)});",
                    f"{name} ^= __match_any_sync({mask}, {self.small(5)});",
                    f"for (int h = 16; h; h >>= 1) own[0] += __shfl_down_sync({mask}, own[0], h);",
                ]
            )

        return rng.choice(
            [
                warp_operation("~0u"),
                f"bool on{mask} = {self.test(1)}; unsigned {mask} = __ballot_sync(~0u, on{mask}); "
                f"if (on{mask}) {warp_operation(mask)}",
                f"s[t] = {self.integer(1)}; __syncwarp(); {name} ^= s[t ^ 1]; __syncwarp();",
            ]
        )

    def small(self, limit):
        """An int from 0 up to `limit`."""
        if self.rng.random() < 0.3:
            return str(self.rng.randrange(limit))
        source = self.rng.choice(["a[i]", "t", *self.integers, *self.counters])
        return f"(int)((unsigned){source} % {limit})"

    def divisor(self):
        return self.rng.choice(["3", "8", "(-7)", "10u", f"(1 + {self.small(9)})"])

    def integer(self, depth):
        rng = self.rng
        if not depth or rng.random() < 0.15:
            constants = ["1", "(-3)", "255", "0x80000000u", "(-2147483647 - 1)", "0x123456789abLL"]
            loads = ["*p", f"a[i + {self.small(9)}]", f"own[{self.small(4)}]", "grid[0][1]"]
            others = ["i", "r", "n", "threadIdx.x", *self.counters]
            return rng.choice(rng.choice([constants, loads, others, *[list(self.integers)] * 2]))
        x, y = self.integer(depth - 1), self.integer(depth - 1)
        wide = rng.choice(["unsigned long long"] * 2 + ["unsigned"] * 3)
        narrow = rng.choice(["short", "signed char", "unsigned char"])
        kind = rng.choice(["int", "unsigned", "long long"])
        forms = [
            f"(({wide}){x} {rng.choice('+-*')} ({wide}){y})",
            f"(({narrow}){x} {rng.choice('+-*')} (short){y})",
            f"({x} {rng.choice('&|^')} {y})",
            f"({x} {rng.choice('/%')} {self.divisor()})",
            f"({x} >> {self.small(32)})",
            f"(({wide}){x} << {self.small(32)})",
            f"(({rng.choice(list(INTEGERS))}){x})",
            f"({rng.choice(['~', '!', f'-({wide})', f'-({narrow})'])}{x})",
            f"({self.test(depth - 1)} ? {x} : {y})",
            f"({x} {rng.choice(['<', '>=', '=='])} {y})",
            f"{rng.choice(['min', 'max'])}(({kind}){x}, ({kind}){y})",
            rng.choice([f"__popc({x})", f"__clz({x})", f"__umulhi({x}, {y})", f"abs((short){x})"]),
            f"((int)fmin(fmax((double){self.real(depth - 1)}, -1e9), 1e9))",
            "__float_as_uint(f[i])",
        ]
        return rng.choice(forms)

    def real(self, depth):
        rng = self.rng
        if not depth or rng.random() < 0.15:
            return rng.choice([*self.floats, f"f[i + {self.small(5)}]", "0.1f", "(-2.5)"])
        x, y = self.real(depth - 1), self.real(depth - 1)
        return rng.choice(
            [
                f"({x} {rng.choice('+-*')} {y})",
                f"({x} / (fabs({y}) + 1))",
                f"(({rng.choice(FLOATS)}){rng.choice([x, self.integer(depth - 1)])})",
                f"({self.test(depth - 1)} ? {x} : {y})",
                rng.choice([f"sqrt(fabs({x}))", f"floor({x})", f"fmaxf({x}, {y})", f"(-{x})"]),
            ]
        )

    def test(self, depth):
        rng = self.rng
        forms = [
            f"({self.integer(depth)} {rng.choice(['<', '>', '!='])} {self.integer(0)})",
            f"({self.real(0)} {rng.choice(['<', '>='])} {self.real(0)})",
            f"(({self.integer(0)} & 1) != 0)",
            "(i < n - 5)",
        ]
        if depth:
            forms += [f"({self.test(depth - 1)} {rng.choice(['&&', '||'])} !{self.test(0)})"]
        return rng.choice(forms)
