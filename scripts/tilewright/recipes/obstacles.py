"""What stands in the way of a faster kernel, by source line."""

from tilewright.ir import Problem


def obstacles(problem: Problem) -> list[str]:
    return []
