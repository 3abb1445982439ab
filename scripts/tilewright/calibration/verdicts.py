"""Judges each case, with given constants or with those that were fitted without it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tilewright.backends.cuda.model.constants import Constants
from tilewright.backends.cuda.model.work import Numbers
from tilewright.calibration.cases import Case
from tilewright.calibration.fitting import fit
from tilewright.calibration.scores import score
from tilewright.diagnostics import ConfigError

_HEADINGS = (
    "kernel",
    "GPU",
    "recording",
    "settings",
    "rank correlation",
    "error",
    "bias",
    "first five",
)
_TEXT_COLUMNS = 3


@dataclass(frozen=True)
class Verdict:
    case: Case
    predicted: Numbers

    def as_json(self) -> dict[str, Any]:
        case = self.case
        runs = [
            {"variant": run.variant or None, "choices": dict(run.choices)}
            | {"measured_ms": run.ms, "predicted_ms": float(ms)}
            for run, ms in zip(case.runs, self.predicted, strict=True)
        ]
        return {
            "kernel": case.kernel,
            "device": case.recording.target.device,
            "recording": str(case.recording.path),
            "settings": len(runs),
            "left_out": case.left_out,
            **asdict(score(self.predicted, case.ms)),
            "runs": runs,
        }


def judged(cases: Sequence[Case], constants: Constants) -> list[Verdict]:
    return [Verdict(case, case.launches.ms(constants)) for case in cases]


def held_out(cases: Sequence[Case], what: str) -> list[Verdict]:
    """Each case under a fit to those with another `kernel`, another `device`, or `both`.

    The fits start afresh, as the constants that come with Tilewright may have seen these cases.
    """
    fits: dict[tuple[int, ...], Constants] = {}
    verdicts = []
    for case in cases:
        others = tuple(n for n, it in enumerate(cases) if _differs(case, it, what))
        if not others:
            wanted = {"kernel": "of another kernel", "device": "from another GPU"}
            lacking = wanted.get(what, " ".join(wanted.values()))
            cause = f"to judge {case.recording.path}, it needs a recording {lacking}"
            raise ConfigError(f"--hold-out {what}: {cause}")
        if others not in fits:
            fits[others] = fit([cases[n] for n in others], Constants())
        verdicts += judged([case], fits[others])
    return verdicts


def _differs(case: Case, other: Case, what: str) -> bool:
    by_kernel = case.kernel != other.kernel
    by_device = case.recording.target.device != other.recording.target.device
    return (by_kernel or what == "device") and (by_device or what == "kernel")


def table(verdicts: Sequence[Verdict]) -> str:
    rows: list[Sequence[str]] = [_HEADINGS]
    for verdict in verdicts:
        case, found = verdict.case, score(verdict.predicted, verdict.case.ms)
        names = case.kernel, case.recording.target.device, case.recording.path.name
        ranking = str(len(case.runs)), f"{found.rank_correlation:.2f}"
        errors = f"{found.median_error:.0%}", f"{found.bias:.2f}", f"+{found.first_picks - 1:.1%}"
        rows.append((*names, *ranking, *errors))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < _TEXT_COLUMNS else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
