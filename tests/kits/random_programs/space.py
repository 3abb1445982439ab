"""The cells of a random program's arrays, and the ways in which a launch may cover them."""

from dataclasses import dataclass

SIZES = "int nz, int ny, int nx"
BLOCKS = {1: [(32,), (64,), (48,)], 2: [(16, 4), (8, 8), (32, 2)], 3: [(8, 4, 1), (8, 2, 2)]}
THREAD = "blockIdx.{0} * blockDim.{0} + threadIdx.{0}"


@dataclass(frozen=True)
class Space:
    type: str
    rank: int

    @property
    def axes(self):
        """Outermost first."""
        return "zyx"[3 - self.rank :]

    @property
    def cells(self):
        return " * ".join(f"n{axis}" for axis in self.axes)

    @property
    def slab(self):
        """The cells for one value of the outermost axis."""
        return " * ".join(f"n{axis}" for axis in self.axes[1:]) or "1"

    @property
    def bytes(self):
        return f"sizeof({self.type}) * {self.cells}"

    def index(self, axes=None, **places):
        first, *others = axes or self.axes
        text = places.get(first, first)
        for axis in others:
            text = f"({text}) * n{axis} + {places.get(axis, axis)}"
        return text

    def bounded(self, value):
        """Whole numbers below 256, whose sums are exact in any type and order."""
        return value if self.type == "unsigned" else f"({self.type})((int)({value}) & 255)"

    def inside(self, margin):
        tests = (f"{a} >= {margin} && {a} < n{a} - {margin}" for a in self.axes)
        return " && ".join(tests) if margin else " && ".join(f"{a} < n{a}" for a in self.axes)

    def cover(self, rng, body, margin=0):
        """Runs `body` once for each cell inside the margin, which it knows as `i` and by its axes.

        Gives a kernel's statements and what stands between its launch's chevrons.
        """
        styles = [self._grid] * 5 + [self._flat] * 2 + [self._strided]
        return rng.choice(styles + [self._marching] * (self.rank > 1))(rng, body, margin)

    def _grid(self, rng, body, margin):
        block = rng.choice(BLOCKS[self.rank])
        start = margin if margin <= 2 and rng.random() < 0.3 else 0
        places = ", ".join(
            f"{a} = {THREAD.format(a)}{f' + {start}' * bool(start)}" for a in self.axes
        )
        body = f"int i = {self.index()};\n{body}"
        if rng.random() < 0.5:
            text = f"if (!({self.inside(margin)})) return;\n{body}"
        else:
            text = f"if ({self.inside(margin)}) {{\n{body}\n}}"
        pairs = zip("xyz", block, strict=False)
        grid = ", ".join(f"(n{a} + {n - 1 - 2 * start * (n > 4)}) / {n}" for a, n in pairs)
        return f"int {places};\n{text}", f"dim3({grid}), dim3({', '.join(map(str, block))})"

    def _from_flat(self, body, margin):
        places = [
            "x = i",
            "x = i % nx, y = i / nx",
            "x = i % nx, y = i / nx % ny, z = i / (nx * ny)",
        ]
        body = f"if ({self.inside(margin)}) {{\n{body}\n}}" if margin else body
        return f"int {places[self.rank - 1]};\n{body}"

    def _flat(self, rng, body, margin):
        text = f"int i = {THREAD.format('x')};\nif (i >= {self.cells}) return;\n"
        return text + self._from_flat(body, margin), self.flat_launch(rng.choice([32, 64]))

    def _strided(self, rng, body, margin):
        loop = f"for (int i = {THREAD.format('x')}; i < {self.cells}; i += gridDim.x * blockDim.x)"
        return f"{loop} {{\n{self._from_flat(body, margin)}\n}}", f"{rng.choice([1, 3])}, 32"

    def _marching(self, rng, body, margin):
        """Each thread walks along one axis."""
        along = rng.choice([self.axes[0], "x"])
        pairs = list(zip((a for a in self.axes[::-1] if a != along), "xy", strict=False))
        places = ", ".join(f"{axis} = {THREAD.format(own)}" for axis, own in pairs)
        inner = f"if ({self.inside(margin)}) {{\nint i = {self.index()};\n{body}\n}}"
        text = f"int {places};\nfor (int {along} = 0; {along} < n{along}; {along}++)\n{inner}"
        if along != "x" and rng.random() < 0.6:  # Its index walks along with it.
            within = " && ".join(f"{axis} < n{axis}" for axis, _ in pairs)
            loop = f"for (int {along} = 0; {along} < n{along}; {along}++, i += {self.slab})"
            inner = f"if ({self.inside(margin)}) {{\n{body}\n}}" if margin else body
            text = f"int {places}, i = {self.index(**{along: '0'})};\nif (!({within})) return;\n"
            text += f"{loop} {{\n{inner}\n}}"
        grid = ", ".join(f"(n{axis} + 7) / 8" for axis, _ in pairs)
        return text, f"dim3({grid}), dim3({', '.join('8' for _ in pairs)})"

    def flat_launch(self, threads, count=None):
        return f"({count or self.cells} + {threads - 1}) / {threads}, {threads}"

    def neighbour(self, array, offsets, edge):
        """The element at `offsets` from the cell. `edge` says what lies beyond the array's ends."""
        moved = {a: f"{a} + {d}".replace("+ -", "- ") for a, d in offsets.items() if d}
        strides = {"x": "", "y": " * nx", "z": " * nx * ny"}
        flat = "i" + "".join(f" + {offsets[a]}{strides[a]}" for a in moved).replace("+ -", "- ")
        if not moved or edge == "flat margin":
            return f"{array}[{flat}]"
        if edge == "next row":
            return f"({flat} >= 0 && {flat} < {self.cells} ? {array}[{flat}] : 1)"
        if edge in ("zero", "own"):
            tests = (f"{at} >= 0" if offsets[a] < 0 else f"{at} < n{a}" for a, at in moved.items())
            test = " && ".join(tests)
            if edge == "own":
                return f"{array}[{test} ? {flat} : i]"
            return f"({test} ? {array}[{self.index(**moved)}] : 0)"
        form = {
            "margin": "{at}",
            "clamped": "min(max({at}, 0), n{a} - 1)",
            "periodic": "({at} + 2 * n{a}) % n{a}",
        }[edge]
        return f"{array}[{self.index(**{a: form.format(at=at, a=a) for a, at in moved.items()})}]"
