"""How well predictions agree with measurements."""

from dataclasses import dataclass

import numpy as np

from tilewright.backends.cuda.model.work import Numbers

PICKS = 5


@dataclass(frozen=True)
class Score:
    rank_correlation: float  # Spearman's; 0 if either side is all alike
    median_error: float  # of a prediction, as a part of the measured time
    bias: float  # the median of predicted over measured time
    first_picks: float  # the best time among the five that are predicted fastest, over the best


def score(predicted: Numbers, measured: Numbers) -> Score:
    a, b = (_ranks(it) - (len(it) - 1) / 2 for it in (predicted, measured))
    spread = np.sqrt((a @ a) * (b @ b))
    picks = np.argsort(predicted, kind="stable")[:PICKS]
    return Score(
        float(a @ b / spread) if spread else 0.0,
        float(np.median(np.abs(predicted / measured - 1))),
        float(np.median(predicted / measured)),
        float(measured[picks].min() / measured.min()),
    )


def _ranks(values: Numbers) -> Numbers:
    """Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    ranks: Numbers = (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) / 2
    return ranks
