"""Small kernels over one axis of N work-items, for the tests of the compiler's core."""

from dataclasses import dataclass, field

from agreement import assert_agrees
from originals import reference_for
from tilewright.backends.emitting import apply_recipe
from tilewright.ir import For
from tilewright.ir.walk import statements
from tilewright.schedule.steps.common import Bind, Specialise, Split

ELEMENTS = 2048  # in each array


@dataclass(frozen=True)
class Small:
    """`body` sees `i`, `N`, the inputs `a` and `pick` (0 to 7), and outputs `out` and `more`."""

    body: str
    n: int = 37
    type: str = "int"
    guarded: bool = True
    relaxed: bool = False
    launch: dict = field(default_factory=lambda: {"threads": ["N"], "block": [16]})

    @property
    def text(self):
        T, guard = self.type, "if (i < N)" * self.guarded
        return (
            f"__global__ void k(const {T}* a, const int* pick, {T}* out, {T}* more, int N) {{\n"
            f"int i = blockIdx.x * blockDim.x + threadIdx.x;\n{guard} {{\n{self.body}\n}}\n}}\n"
        )

    def config(self):
        values = {"shape": [ELEMENTS], "range": [0, 2] if self.type == "bool" else [1, 100]}
        arrays = dict.fromkeys(("a", "out", "more"), values)
        return {
            "scalars": {"N": self.n},
            "launch": self.launch,
            "arrays": arrays | {"pick": {"shape": [ELEMENTS], "range": [0, 8]}},
            "relaxed": self.relaxed,
        }

    @property
    def problem(self):
        return reference_for(self.text, **self.config()).problem

    def after(self, *steps):
        """The kernel, specialised and then changed by `steps`."""
        return apply_recipe(self.problem, (Specialise(), *steps))

    def assert_agrees(self, *steps, target="cpu"):
        assert_agrees(self.text, **self.config(), recipe=(Specialise(), *steps), target=target)


def in_blocks(items):
    """Steps that leave loops `block` and `i`, with the first shared among the cores."""
    return Split("i", items, "block"), Bind(("block",), "blocks")


def in_threads(items):
    return *in_blocks(items), Bind(("i",), "threads")


def all_of_kind(kind, body):
    return [stmt for stmt in statements(body) if isinstance(stmt, kind)]


def trips(kernel):
    """Each loop's name and count, in program order; None where the count is not fixed."""
    loops = all_of_kind(For, kernel.body)
    return [(loop.counter.name, getattr(loop.count, "value", None)) for loop in loops]
