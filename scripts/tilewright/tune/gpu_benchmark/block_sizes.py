"""The user's own kernel at other block sizes: what they could gain with no compiler."""

from tilewright.analysis.effects import synchronises
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Launch, Problem, Space, Triple
from tilewright.tune.evaluate.candidates import Candidate, original_candidate

# By the number of axes in use.
_BLOCKS: dict[int, tuple[Triple, ...]] = {
    1: ((64, 1, 1), (128, 1, 1), (256, 1, 1), (1024, 1, 1)),
    2: ((32, 8, 1), (32, 32, 1), (128, 2, 1), (8, 32, 1)),
    3: ((32, 4, 2), (128, 2, 1), (32, 4, 8)),
}


def other_block_sizes(original: Original, problem: Problem) -> list[Candidate]:
    """Each launches exactly the user's threads. If the block size matters, its check fails."""
    kernel, launch = problem.kernel, problem.launch
    if synchronises(kernel.body) or any(b.space is Space.SHARED for b in kernel.buffers):
        return []
    x, y, z = (count * size for count, size in zip(launch.grid, launch.block, strict=True))
    candidates = []
    for block in _BLOCKS[3 if z > 1 else 2 if y > 1 else 1]:
        if block != launch.block and x % block[0] == y % block[1] == z % block[2] == 0:
            grid = x // block[0], y // block[1], z // block[2]
            name = f"original-{'x'.join(map(str, block))}"
            candidates.append(original_candidate(original, name, Launch(grid, block)))
    return candidates
