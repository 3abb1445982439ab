"""Cuts machine code into basic blocks, and orders them so that diverged lanes meet again."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tilewright.backends.cuda.model.binary.instructions import INSTRUCTION_BYTES, Instruction
from tilewright.backends.cuda.model.binary.operands import TRUE

END = -1  # the successor of a block that exits or returns

# The compiler's subroutines for denormal and infinite operands of divisions and roots.
_RARE = re.compile(r"__cuda_\w*(slowpath|mediumpath|_full)")
_ENDS_A_BLOCK = ("BRA", "BRX", "CALL", "RET", "EXIT", "BPT", "BAR")


@dataclass(frozen=True)
class Block:
    """It is named by the place of its first instruction."""

    instructions: Sequence[Instruction]
    successors: tuple[int, ...]  # of two, the first is for the lanes that take the branch
    callee: int | None = None

    @property
    def last(self) -> Instruction:
        return self.instructions[-1]


@dataclass(frozen=True)
class Loop:
    head: int
    body: "Order"  # with the head
    members: frozenset[int]


Order = tuple[int | Loop, ...]


def basic_blocks(
    code: Sequence[Instruction], labels: Mapping[str, int], jumps: Mapping[int, Sequence[int]]
) -> dict[int, Block]:
    starts = {0, len(code), *labels.values()}
    starts |= {n + 1 for n, it in enumerate(code) if it.opcode.stem in _ENDS_A_BLOCK}
    starts |= {target // INSTRUCTION_BYTES for targets in jumps.values() for target in targets}
    blocks = {}
    for start, end in pairwise(sorted(starts)):
        last, following = code[end - 1], end if end < len(code) else END
        table = jumps.get((end - 1) * INSTRUCTION_BYTES, ())
        target = labels.get(last.label)
        # A call to a plain label is a jump that is too long for a branch.
        if last.opcode.stem == "CALL" and not last.label.startswith(".L"):
            blocks[start] = Block(code[start:end], (following,), target)
        elif table:
            targets = dict.fromkeys(it // INSTRUCTION_BYTES for it in table)
            blocks[start] = Block(code[start:end], tuple(targets))
        else:
            blocks[start] = Block(code[start:end], _successors(last, target, following))
    return {start: _without_rare_side(block, blocks) for start, block in blocks.items()}


def _successors(last: Instruction, target: int | None, following: int) -> tuple[int, ...]:
    stem = last.opcode.stem
    if stem not in _ENDS_A_BLOCK or stem == "BAR" or "DIV" in last.opcode.modifiers:
        return (following,)
    taken = target if stem in ("BRA", "CALL") and target is not None else END
    is_certain = last.guard == TRUE and all(it.kind != "predicate" for it in last.sources)
    return (taken,) if is_certain else (taken, following)


def _without_rare_side(block: Block, blocks: Mapping[int, Block]) -> Block:
    """Then the numbers that decide the branch need not be computed."""
    usual = tuple(
        it for it in block.successors if it == END or not _RARE.search(blocks[it].last.label)
    )
    return Block(block.instructions, usual or block.successors, block.callee)


def in_order(blocks: Mapping[int, Block], entry: int) -> Order:
    """A function's blocks and loops, each after all that lead to it: a weak topological order."""

    def nested(members: Collection[int], first: int) -> Iterator[int | Loop]:
        edges = {
            at: [it for it in blocks[at].successors if it in members and it != first]
            for at in members
        }
        for head, *others in reversed(list(_components(edges, first))):
            if others or head in edges[head]:
                inner = frozenset((head, *others))
                yield Loop(head, tuple(nested(inner, head)), inner)
            else:
                yield head

    order = tuple(nested(blocks, entry))
    reached = frozenset().union(*(it.members if isinstance(it, Loop) else {it} for it in order))
    is_looping = any(entry in blocks[at].successors for at in reached)
    return (Loop(entry, order, reached),) if is_looping else order


def _components(edges: Mapping[int, list[int]], first: int) -> Iterator[list[int]]:
    """Tarjan's strongly connected components, last first. Each starts with its entry."""
    place, lowest, open_nodes = {first: 0}, {first: 0}, [first]
    closed: set[int] = set()
    path = [(first, iter(edges[first]))]
    while path:
        node, successors = path[-1]
        for successor in successors:
            if successor not in place:
                place[successor] = lowest[successor] = len(open_nodes)
                open_nodes.append(successor)
                path.append((successor, iter(edges[successor])))
                break
            if successor not in closed:
                lowest[node] = min(lowest[node], place[successor])
        else:
            path.pop()
            if lowest[node] == place[node]:
                yield (component := open_nodes[place[node] :])
                closed.update(component)
                del open_nodes[place[node] :]
            else:
                lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
