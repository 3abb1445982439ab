"""The steps that work on whole loop nests, and on what a block holds between them."""

from tilewright.ir import Kernel, Problem
from tilewright.schedule.steps.common import Step
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.columns import in_columns
from tilewright.transforms.loops.distribute import distribute, split_index_set
from tilewright.transforms.loops.fuse import fuse
from tilewright.transforms.loops.reorder import interchange
from tilewright.transforms.memory.overlay import overlay
from tilewright.transforms.memory.stretches import dissolve, enclose
from tilewright.transforms.normalise.registers import keep_in_registers
from tilewright.transforms.simplify.common_loads import reuse_common_loads
from tilewright.transforms.simplify.propagation import simplify


class RewriteLoops(Step):
    """One of the planner's suggestions. A fusion names its loops in pairs, outermost first."""

    kind: str
    loops: tuple[str, ...]
    at: int = 0

    def apply(self, kernel: Kernel, problem: Problem, *, regardless: bool = False) -> Kernel:
        """`regardless` ignores dependences, to learn what an illegal change would be worth."""
        match self.kind, self.loops:
            case "split", (loop,):
                return simplify(split_index_set(kernel, loop, self.at))
            case "distribute", (loop,):
                return simplify(distribute(kernel, loop, self.at))
            case "interchange", (outer, inner):
                relaxed = problem.relaxed
                swapped = interchange(kernel, outer, inner, relaxed=relaxed, regardless=regardless)
                return keep_in_registers(swapped)
            case "fuse", loops:
                for first, second in zip(loops[::2], loops[1::2], strict=True):
                    kernel = simplify(fuse(kernel, first, second, regardless=regardless))
                return reuse_common_loads(keep_in_registers(kernel))
        raise Illegal(f"there is no way to {self.kind} {len(self.loops)} loop(s)")

    def describe(self) -> str:
        first, *others = (f"`{loop}`" for loop in self.loops)
        match self.kind:
            case "split":
                return f"Split the loop over {first} in two, before trip {self.at}."
            case "distribute":
                return f"Distribute the loop over {first}: give each of its two parts a loop."
            case "interchange":
                return f"Interchange the loops over {first} and {others[0]}."
        inner = ", and the loops inside them" * (len(others) > 1)
        return f"Fuse the loops over {first} and {others[0]}{inner}."


class ShareSpace(Step):
    change = "Let tiles that are never needed together share their space."
    choices = ("phased",)
    summary = "Let tiles whose lifetimes don't meet share their space."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return overlay(kernel)


class KeepInColumns(Step):
    change = "Kept each thread's {array:array} in shared memory, so that it takes no registers."
    choices = ("place {array}",)
    summary = "Keep each thread's {array} in a column of shared memory."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_columns(kernel, self.array)


class Enclose(Step):
    nests: tuple[str, ...]
    first: int
    last: int
    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return enclose(kernel, self.nests, self.first, self.last, self.loop)

    def describe(self) -> str:
        loops = ", ".join(self.nests[self.first : self.last + 1])
        return f"Call the code around the loops over {loops} {self.loop}."


class Dissolve(Step):
    summary = "Drop the name {loop}."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return dissolve(kernel, self.loop)
