"""What the counts should be."""

from collections.abc import Iterator

from gpu_code.counts import Counted


def missed(row: Counted) -> Iterator[str]:
    goals = {
        "passes the host's checks": row.checked,
        "no spills or stack": not row.spill_bytes and not row.stack_bytes,
    }
    if row.kernel == "matmul":
        goals["80% FFMA"] = row.ffma_fraction >= 0.8
        goals["16-byte shared loads"] = 0 < row.shared_loads == row.wide_shared_loads
        goals["no bank conflicts"] = not row.bank_conflicts
    if row.kernel in ("matmul", "covariance"):
        goals["32 times fewer sectors"] = row.fewer_sectors >= 32
    if row.kernel in ("conv2d", "fir", "kmeans"):
        goals["at most twice the compulsory sectors"] = row.over_compulsory <= 2
    if row.kernel in ("transpose", "matvec"):
        goals["fully coalesced"] = row.coalescing >= 0.995
    return (goal for goal, is_met in goals.items() if not is_met)
