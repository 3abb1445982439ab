"""Finds the programs in the sources through which some kernels were compiled."""

from collections.abc import Iterable, Iterator

from tilewright.drafting.inspecting.attempts import Attempt
from tilewright.frontend.parse import Parsed
from tilewright.frontend.programs.inventory import Program, find_programs, may_have_programs


def programs_around(attempts: Iterable[Attempt]) -> Iterator[tuple[Program, Attempt]]:
    """Each with a kernel of its source, whose include folders and macros it shares."""
    seen = set()
    for attempt in attempts:
        source, parsed, flags = attempt.finding.source, attempt.finding.outcome, attempt.flags
        if isinstance(parsed, Parsed) and parsed.kernel.language == "cuda" and source not in seen:
            seen.add(source)
            if may_have_programs(parsed.dependencies):
                yield from (
                    (it, attempt) for it in find_programs(source, flags.include, flags.define)
                )
