"""The benchmark's result, for the terminal."""

import statistics
from collections.abc import Iterator, Sequence

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from peers.rows import LIBRARY, TITLES, TUNED, Lap
from peers.standings import Standing


def print_standings(standings: Sequence[Standing]) -> None:
    headings = [*TITLES.values(), "vs peer", "vs BLAS", "Of the limit"]
    columns = (Column(heading, justify="right") for heading in headings)
    table = Table("Kernel", *columns, box=SIMPLE_HEAD, pad_edge=False, title="Least times, in ms")
    for standing in standings:
        times = (_time(standing.laps.get(contender)) for contender in TITLES)
        leads = map(_lead, (standing.lead, standing.lead_over(LIBRARY)))
        table.add_row(standing.kernel, *times, *leads, _share(standing))
    Console(width=110, markup=False).print(table)
    print(_summary(standings), *dict.fromkeys(_notes(standings)), sep="\n")


def _time(lap: Lap | None) -> str:
    if lap is None:
        return ""
    return f"{lap.ms:.2f}" if lap.ms else lap.status


def _lead(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else ""


def _share(standing: Standing) -> str:
    lap = standing.laps[TUNED]
    if not (standing.limit_ms and lap.ms and lap.roof):
        return ""
    return f"{standing.limit_ms / lap.ms:.0%} {'peak' if lap.flops else lap.roof.split('_')[0]}"


def _summary(standings: Sequence[Standing]) -> str:
    leads = {standing.kernel: standing.lead for standing in standings if standing.lead}
    if not leads:
        return "No kernel could be compared with a peer."
    peers, worst = standings[0].installed_peers, min(leads, key=leads.__getitem__)
    return (
        f"Against {'the faster peer' if len(peers) > 1 else f'{TITLES[peers[0]]} alone'}, "
        f"on {len(leads)} of {len(standings)} kernels: "
        f"geometric mean {statistics.geometric_mean(leads.values()):.2f}x, "
        f"median {statistics.median(leads.values()):.2f}x, worst {leads[worst]:.2f}x ({worst})."
    )


def _notes(standings: Sequence[Standing]) -> Iterator[str]:
    roof = standings[0].roofline
    yield (
        f"{roof.device}, {roof.cores} core(s): peak {roof.float32_gflops:.0f} GFLOP/s "
        f"({roof.float64_gflops:.0f} in doubles), read {roof.read_gb_per_s:.1f} GB/s, "
        f"copy {roof.copy_gb_per_s:.1f} GB/s."
    )
    for lap in (lap for standing in standings for lap in standing.laps.values()):
        title = TITLES[lap.contender]
        if lap.status == "missing":
            yield f"{title} is missing: {lap.detail}."
        elif lap.status != "ok":
            yield f"{title} on {lap.kernel}, {lap.status}: {lap.detail}"
        elif lap.contender == LIBRARY:
            yield f"{title} is {lap.detail}."
