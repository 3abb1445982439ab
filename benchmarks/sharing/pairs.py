"""Gives each group's measured plan over its baselines. On a GPU, `%smid` confirms every share."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_table
from tilewright.backends.cuda.device.launch import GpuKernel
from tilewright.backends.cuda.target import CudaTarget, probe_gpu
from tilewright.backends.cuda.toolkit.nvrtc import Cubin, compile_cubin
from tilewright.colocate.shares import even_slots
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.records.sharing import IN_TURN, TOGETHER, MemberRow, arrangements_path
from tilewright.records.tables import read_table, write_table

_BLOCKS = 8192


@dataclass(frozen=True)
class Gain:
    group: str
    target: str
    chosen: str
    total: float
    over_in_turn: float
    over_together: float


def smid_cubin(architecture: str) -> Cubin:
    text = Path(__file__).with_name("smid.cu").read_text()
    return compile_cubin(text, "smid", architecture, relaxed=True)


def stray_shares(gpu: CudaTarget, shares: Sequence[Sequence[int]]) -> Iterator[str]:
    """What is wrong: slots must not overlap, and a share must run on just its slots' SMs."""
    import cupy

    partition = gpu.partition(even_slots(gpu))
    kernel = GpuKernel(smid_cubin(gpu.architecture), [Parameter("found", Scalar.U32, True)])
    found = cupy.empty(_BLOCKS, np.uint32)

    def used_by(slots: Sequence[int]) -> set[int]:
        with closing(partition.lane(slots)) as lane:
            lane.run(kernel.bind([found], Launch((_BLOCKS, 1, 1), (256, 1, 1))))
        return set(cupy.asnumpy(found).tolist())

    if partition.obstacle:
        yield partition.obstacle
    each = [used_by([slot]) for slot in range(len(partition.sizes))]
    if tuple(map(len, each)) != partition.sizes or len(set[int]().union(*each)) != sum(
        partition.sizes
    ):
        yield f"slots of {partition.sizes} multiprocessors ran on {each}"
    for slots in shares:
        own = set[int]().union(*(each[slot] for slot in slots))
        if len(slots) < len(each) and (used := used_by(slots)) != own:
            yield f"the share of slots {slots} ran on {sorted(used)}, not {sorted(own)}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a folder in which the groups were planned")
    parser.add_argument("out", type=Path, help="a Parquet file")
    parser.add_argument("--target", default="cuda")
    given, gains, shares = parser.parse_args(), [], []
    for group in sorted(path.name for path in given.results.glob("sharing/*")):
        rows = read_table(arrangements_path(given.results, group, given.target), MemberRow)
        totals = {row.arrangement: row.total for row in rows if row.total}
        chosen = next(row for row in rows if row.chosen)
        if not chosen.total or not {IN_TURN, TOGETHER} <= totals.keys():
            print(f"{group} was not measured: {chosen.message or chosen.status}")
            continue
        over = chosen.total / totals[IN_TURN], chosen.total / totals[TOGETHER]
        gains.append(Gain(group, given.target, chosen.arrangement, chosen.total, *over))
        shares += [row.slots for row in rows]
    write_table(given.out, Gain, gains, {"benchmark": "pairs"})
    formats = {"Group": "{group}", "Chosen": "{chosen}", "Total": "{total:.2f}"}
    formats |= {"Over in turn": "{over_in_turn:.2f}x", "Over together": "{over_together:.2f}x"}
    print_table(pd.DataFrame(gains), formats)
    if gains and given.target != "cpu" and (gpu := probe_gpu()):
        if faults := list(stray_shares(gpu, shares)):
            sys.exit("\n".join(faults))
        print(f"%smid confirms all {len(shares)} shares.")


if __name__ == "__main__":
    main()
