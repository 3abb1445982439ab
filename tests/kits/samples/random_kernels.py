"""Seeded random kernels, with a config for each. None races or leaves its arrays."""

import random
from dataclasses import dataclass

SIZES = (1, 3, 17, 37, 64, 67, 131)
REACH = 40  # how far past a work-item's own place the inputs extend


@dataclass
class Sample:
    text: str
    scalars: dict
    launch: dict
    arrays: dict
    relaxed: bool

    def config(self):
        return {key: getattr(self, key) for key in ("scalars", "launch", "arrays", "relaxed")}


def random_kernel(seed):
    """Floats are compared under `math: strict`, since a branch on a rounded value is chaotic."""
    rng = random.Random(seed)
    return _Writer(rng, rng.choice(["unsigned", "unsigned", "float", "float", "double"])).sample()


def random_sizes(rng, tiles):
    """Scalars for a call. `tiles` are the lengths into which tuned code cuts each size."""

    def size(name, most):
        near = [n * k + d for n in tiles.get(name, ()) for k in (1, 2) for d in (-1, 0, 1)]
        choices = [0, 1, 2, 13, 31, *near, *rng.choices(range(1, most + 1), k=5)]
        return rng.choice([n for n in choices if n <= most])

    sizes = {"W": size("W", 140), "H": size("H", 40), "R": size("R", REACH), "S": size("S", REACH)}
    return sizes | {"P": sizes["W"] + REACH + rng.choice([0, 0, 1, 7])}


class _Writer:
    def __init__(self, rng, number):
        self.rng, self.number = rng, number
        self.values, self.loops, self.names = [], [], 0

    def sample(self):
        rng, T = self.rng, self.number
        width, height = rng.choice(SIZES), rng.choice(SIZES[:5])
        style = rng.choice(["guard", "return", "flat", "stride", "group", "group"])
        self.values = ["v", "w"]
        start = f"{T} v = a[y * P + x], w = 3; {T} own[4] = {{1, 2, 3, 4}};"
        body = start + "".join(self.statement(2) for _ in range(rng.randint(1, 4)))
        finish = rng.choice(
            ["out[y * W + x] = v + w;", "out[x * H + y] = v - w;", "out[y * W + x] += v * w;"]
        )
        launch = {"threads": ["W", "H"], "block": rng.choice([[16, 4], [32, 2], [5, 3]])}
        ids = "".join(f"int {a} = blockIdx.{a} * blockDim.{a} + threadIdx.{a}; " for a in "xy")
        if style == "guard":
            text = f"{ids} if (x < W && y < H) {{ {body} {finish} }}"
        elif style == "return":
            text = f"{ids} if (x < {rng.randint(0, 2)} || x >= W || y >= H) return; {body} {finish}"
        elif style == "group":
            text = ids + self.group(start, finish)
        else:
            first = "blockIdx.x * blockDim.x + threadIdx.x"
            inside = f"{{ int y = id / W, x = id % W; {body} {finish} }}"
            kind = rng.choice(["int", "unsigned", "unsigned long long"])
            text = f"{kind} id = {first}; if (id < W * H) {inside}"
            launch = {"threads": ["W * H"], "block": [64]}
            if style == "stride":
                step = "id += gridDim.x * blockDim.x"
                text = f"for ({kind} id = {first}; id < W * H; {step}) {inside}"
                launch = {"grid": [2], "block": [32]}
        text = text.replace("; ", ";\n").replace("} ", "}\n")
        arguments = f"const {T}* a, const {T}* b, const int* pick, {T}* out, int* bins"
        values = {"range": [0, 100]} if T == "unsigned" else {}
        return Sample(
            f"__global__ void k({arguments}, int W, int H, int P, int R, int S) {{\n{text}\n}}\n",
            {
                "W": width,
                "H": height,
                "P": width + REACH,
                "R": rng.choice([1, 5, 9, 33, REACH]),
                "S": rng.choice([0, 2, 7]),
            },
            launch,
            {
                "a": {"shape": [f"H + {REACH}", "P"], **values},
                "b": {"shape": [f"({REACH} + 1) * (W + H + {REACH})"], **values},
                "pick": {"shape": ["W * H"], "range": [0, 7]},
                "out": {"shape": ["W * H"], **values},
                "bins": {"shape": [16], "fill": 0},
            },
            relaxed=T == "unsigned",
        )

    def group(self, start, finish):
        """Work-items past the edge repeat the edge, so that all of them reach the barriers."""
        T, rng, self.values = self.number, self.rng, ["v", "w"]
        text = (
            f"__shared__ {T} s[64]; int t = threadIdx.y * blockDim.x + threadIdx.x; "
            "int n = blockDim.x * blockDim.y; bool inside = x < W && y < H; "
            f"x = min(x, W - 1); y = min(y, H - 1); {start}"
        )
        for _ in range(rng.randint(1, 2)):
            text += self.statement(1)
            exchange = (
                f"s[t] = v; __syncthreads(); w += s[(t + {rng.randint(1, 9)}) % n]; "
                f"{{ {self.block(2)} }} __syncthreads();"
            )
            text += rng.choice(
                [
                    exchange,
                    f"for (int r = 0; r < R % 4; r++) {{ {exchange} }}",
                    f"for (int r = 0; r < pick[blockIdx.x % W]; r++) {{ {exchange} }}",
                    f"if (pick[0] > 2) {{ {exchange} }}",
                    "s[t] = w; __syncthreads(); for (int h = 4; h > 0; h >>= 1) "
                    "{ if (t < h) s[t] += s[t + h]; __syncthreads(); } v += s[0]; __syncthreads();",
                ]
            )
        return f"{text} if (inside) {finish}"

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def statement(self, depth):
        rng = self.rng
        kinds = [self.assignment] * 3 + [self.declaration, self.own_array, self.count]
        if depth:
            kinds += [self.branch, self.sum_loop, self.sum_loop, self.counted_loop, self.open_loop]
        return rng.choice(kinds)(depth)

    def block(self, depth):
        known = list(self.values)
        text = " ".join(self.statement(depth - 1) for _ in range(self.rng.randint(1, 2)))
        if self.loops and self.rng.random() < 0.3:
            text += f" if ({self.condition()}) {self.rng.choice(['break', 'continue'])}; v += 1;"
        self.values = known
        return text

    def assignment(self, _):
        return (
            f"{self.rng.choice(self.values)} {self.rng.choice(['=', '+=', '-='])} {self.value(2)};"
        )

    def declaration(self, _):
        text = f"{self.number} {(name := self.fresh('d'))} = {self.value(2)};"
        self.values.append(name)
        return text

    def own_array(self, _):
        index = self.rng.choice(["x & 3", "pick[y * W + x] & 3", "2"])
        return f"own[{index}] += {self.value(1)}; w += own[{self.rng.choice(['y & 3', '1'])}];"

    def count(self, _):
        return f"atomicAdd(&bins[{self.rng.choice(['3', 'pick[y * W + x]', 'x & 15'])}], 1);"

    def branch(self, depth):
        text = f"if ({self.condition()}) {{ {self.block(depth)} }}"
        return text + (f" else {{ {self.block(depth)} }}" if self.rng.random() < 0.5 else "")

    def in_loop(self, name, write):
        self.loops.append(name)
        text = write()
        self.loops.pop()
        return text

    def sum_loop(self, depth):
        i, total = self.fresh("i"), self.rng.choice(["v", "w"])
        if depth > 1 and self.rng.random() < 0.4:
            inner = self.in_loop(i, lambda: self.sum_loop(1))
            return f"for (int {i} = 0; {i} < 3; {i}++) {inner}"
        term = self.in_loop(i, lambda: f"{self.load()} * {self.load()}")
        return f"for (int {i} = 0; {i} < R; {i}++) {total} += {term};"

    def counted_loop(self, depth):
        i = self.fresh("i")
        head = self.rng.choice(
            [
                f"int {i} = 0; {i} < R % 7; {i}++",
                f"int {i} = 6; {i} >= 0; {i} -= 2",
                f"unsigned {i} = 1; {i} <= 5; ++{i}",
                f"int {i} = 0; {i} < pick[y * W + x]; {i}++",
                f"int {i} = x % 5; {i} < 9; {i} += 3",
                f"int {i} = pick[y]; {i} < 6; {i}++",
                f"int {i} = 1; {i} < 20; {i} *= 2",
                f"int {i} = S; {i} < min(R, 9); {i}++",
            ]
        )
        return f"for ({head}) {{ {self.in_loop(i, lambda: self.block(depth))} }}"

    def open_loop(self, depth):
        i = self.fresh("i")
        body = self.in_loop(i, lambda: self.block(depth))
        return f"int {i} = 0; while ({i} < 5 && ({self.condition()})) {{ {i}++; {body} }} w += {i};"

    def load(self):
        rng = self.rng
        i, j = (rng.choice(self.loops[-2:] or ["0", "1", "2"]) for _ in range(2))
        return rng.choice(
            [
                f"a[y * P + x + {i}]",
                f"a[(y + {i}) * P + x + {j}]",
                f"a[y * P + {i}]",
                f"a[{i} * P + x]",
                f"b[x * {REACH} + {i}]",
                f"b[{i}]",
                f"b[S + {i}]",
                f"a[S * P + x + {i}]",
                f"a[y * P + (x + {i}) % W]",
                f"b[W - 1 - x + {i}]",
                f"b[pick[y * W + x] + {i}]",
                "b[pick[y] + x]",
                f"a[y * P + min(max(x + (int){i} - 2, 0), W - 1)]",
                "(x > 0 ? a[y * P + x - 1] : b[0])",
            ]
        )

    def value(self, depth):
        rng, T = self.rng, self.number
        if not depth or rng.random() < 0.2:
            return rng.choice(
                [self.load(), rng.choice(self.values), f"({T})(x * 3 - y + 40)", f"({T})2"]
            )
        left, right = self.value(depth - 1), self.value(depth - 1)
        forms = [
            f"({left} + {right})",
            f"({left} - {right})",
            f"({self.condition()} ? {left} : {right})",
        ]
        if T == "unsigned":
            forms += [f"({left} * {right})", f"({left} ^ ({right} >> 3))", f"min({left}, {right})"]
            forms += [f"({left} / ({right} | 1u))", f"({left} % 7u)", f"({T})(signed char){left}"]
            forms += [f"({T})(((unsigned long long){left} * {right}) >> 9)"]
        else:
            forms += [f"({left} * {self.load()})", f"fmax({left}, {right})", f"sqrt(fabs({left}))"]
        return rng.choice(forms)

    def condition(self):
        rng = self.rng
        tests = [f"{rng.choice(self.values)} < {self.load()}", "pick[y * W + x] > 2", "x % 3 == 1"]
        tests += ["x + y < W - 2", "y == 0", "R > 5", "pick[y] != 3", "(unsigned)(x - 2) < 9u"]
        tests += ["x > S", "y != S", "(unsigned)(x - S) < 9u"]
        first, second = rng.choices(tests, k=2)
        return rng.choice([first, first, f"{first} && {second}", f"{first} || !({second})"])
