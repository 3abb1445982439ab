"""The ways to run a group that are worth trying, and the choice among them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from math import ceil
from statistics import median

from tilewright.backends import divisible_class
from tilewright.colocate.ilp import Choice, best_choices, choice_of, fairest_choice
from tilewright.colocate.model import Contention, Profile
from tilewright.colocate.shares import lay_out
from tilewright.diagnostics import ConfigError
from tilewright.problem.spec import SharingSpec
from tilewright.records.sharing import BASELINES, IN_TURN, TOGETHER, MemberRow, ShareRow

Arrangement = list[MemberRow]
Ladders = Mapping[str, Sequence[ShareRow]]
Search = Callable[[Sequence[Profile], Contention, float | None], Iterable[Choice]]

PLANS = 3


def profile_of(ladder: Sequence[ShareRow], weight: float) -> Profile:
    stored = sorted((row for row in ladder if row.tuned_share), key=lambda row: row.slots)
    alone = [row.ms for row in stored if row.is_solo_winner][-1]
    assert alone
    throughputs: dict[str, list[float]] = {}
    bandwidth: dict[int, float] = {}
    for row in stored:
        throughputs.setdefault(row.variant, []).append(alone / row.ms if row.ms else 0.0)
        bandwidth[row.slots] = max(bandwidth.get(row.slots, 0.0), row.bandwidth)
    return Profile(throughputs, list(bandwidth.values()), weight)


def arrangements_of(
    group: SharingSpec,
    target: str,
    ladders: Ladders,
    sizes: Sequence[int],
    search: Search | None = None,
) -> list[Arrangement]:
    """Both baselines and the program's best plans, as predicted.

    Where no plan meets the limit, the fairest stands in, so that it can be measured or named.
    `search` takes the solver's place.
    """
    slots, kernels = len(sizes), group.kernels
    contention = Contention(slots, divisible_class(target).hidden_wait)
    profiles = [profile_of(ladders[kernel], group.weights[kernel]) for kernel in kernels]
    solo = [next(row.variant for row in ladders[k] if row.is_solo_winner) for k in kernels]
    unchanged = [
        replace(profile, throughputs={variant: profile.throughputs[variant]})
        for profile, variant in zip(profiles, solo, strict=True)
    ]
    together = choice_of(unchanged, contention, (slots,) * len(kernels))
    even = (1 / len(kernels),) * len(kernels)
    in_turn = replace(together, throughputs=even, total=sum(group.weights.values()) * even[0])
    plans = []
    if slots > 1:
        best = (search or best_choices)(profiles, contention, group.max_slowdown)
        plans = list(islice((plan for plan in best if plan != together), PLANS))
    if slots > 1 and not search:
        plans = plans or [fairest_choice(profiles, contention)]
    named = {IN_TURN: in_turn, TOGETHER: together}
    named |= {f"plan {rank}": plan for rank, plan in enumerate(plans, 1)}
    return [_rows(name, choice, group, target, ladders, sizes) for name, choice in named.items()]


def _rows(
    name: str,
    choice: Choice,
    group: SharingSpec,
    target: str,
    ladders: Ladders,
    sizes: Sequence[int],
) -> Arrangement:
    rows = []
    for place, slots in enumerate(lay_out(choice.counts, len(sizes))):
        kernel, variant = group.kernels[place], choice.variants[place]
        own = {row.slots: row for row in ladders[kernel] if row.variant == variant}
        whole = own[len(sizes)]
        rows.append(
            MemberRow(
                kernel=kernel,
                variant=variant,
                share=whole.share if len(slots) == len(sizes) else sum(sizes[s] for s in slots),
                target=target,
                device=whole.device,
                status="predicted",
                arrangement=name,
                slots=slots,
                tuned_share=whole.tuned_share,
                weight=group.weights[kernel],
                predicted_throughput=choice.throughputs[place],
                predicted_total=choice.total,
            )
        )
    return rows


def measured(arrangement: Arrangement, rounds: Sequence[Sequence[float]]) -> Arrangement:
    """`rounds` has each kernel's throughput in each round."""
    weights = [row.weight for row in arrangement]
    totals = [sum(w * own for w, own in zip(weights, one, strict=True)) for one in rounds]
    return [
        replace(
            row,
            status="measured",
            throughput=median(own),
            total=median(totals),
            total_low=min(totals),
            total_high=max(totals),
        )
        for row, own in zip(arrangement, zip(*rounds, strict=True), strict=True)
    ]


def choose(group: SharingSpec, arrangements: Sequence[Arrangement]) -> Arrangement:
    """The most throughput within the limit. A plan must beat the baselines by more than noise."""
    passed = [one for one in arrangements if one[0].status != "failed"]
    limit = group.max_slowdown or float("inf")
    allowed = [one for one in passed if _slowdown(_slowest(one)) <= limit * (1 + 1e-9)]
    if not allowed:
        row = min(map(_slowest, passed), key=_slowdown)
        least = ceil(round(_slowdown(row) * 100, 6)) / 100
        raise ConfigError(
            f"sharing.{group.name}.max_slowdown is {limit:g}, but `{row.kernel}` can't meet it on "
            f"{row.target}: the least slowdown that can be met is {least:g} ({row.status})"
        )
    best = max(allowed, key=_total)
    baselines = [one for one in allowed if one[0].arrangement in BASELINES]
    baseline = max(baselines, key=_total, default=best)
    low, high = best[0].total_low, baseline[0].total_high
    return baseline if low and high and low <= high else best


def _total(arrangement: Arrangement) -> float:
    return arrangement[0].total or arrangement[0].predicted_total or 0.0


def _slowest(arrangement: Arrangement) -> MemberRow:
    return max(arrangement, key=_slowdown)


def _slowdown(row: MemberRow) -> float:
    return 1 / (row.throughput or row.predicted_throughput or 1e-12)
