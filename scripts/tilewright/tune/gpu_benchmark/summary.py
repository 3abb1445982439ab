"""The lines that the benchmark prints."""

import statistics
from collections.abc import Iterator, Sequence

from tilewright.records.gpu_benchmark import KernelResult, Sanitized, SharingResult, Yardstick

HEADING = (
    f"{'kernel':14}{'original ms':>12}{'best block':>12}{'tuned ms':>12}"
    f"{'of cuBLAS':>10}{'of a copy':>10}  speed-up"
)


def kernel_table(results: Sequence[KernelResult]) -> Iterator[str]:
    yield HEADING
    yield from map(kernel_line, results)
    if speedups := [result.speedup for result in results if result.speedup]:
        yield f"geometric mean of {len(speedups)}: {statistics.geometric_mean(speedups):.2f}x"
    for row in (row for row in results if row.warps_speedup):
        gain = _with_interval(row.warps_speedup, row.warps_low, row.warps_high)
        yield f"{row.kernel}: specialised warps over the best variant without them: {gain}"


def kernel_line(result: KernelResult) -> str:
    if result.status == "failed":
        return f"{result.kernel:14}failed: {result.message}"
    times = result.original_ms, result.best_block_ms, result.best_ms
    cells = [f"{ms:12.4g}" if ms else f"{'-':>12}" for ms in times]
    cells += [f"{x:10.0%}" if x else f"{'-':>10}" for x in (result.of_product, result.of_copy)]
    speedup = _with_interval(result.speedup, result.speedup_low, result.speedup_high)
    counts = f"{result.tried} tried, {result.rejected} rejected"
    return f"{result.kernel:14}{''.join(cells)}  {speedup}, {counts}"


def yardstick_line(row: Yardstick) -> str:
    return f"{row.name}: {row.message or f'{row.value:.4g} {row.unit}'}"


def sharing_line(row: SharingResult) -> str:
    subject = ", ".join(filter(None, [row.group, row.arrangement, "chosen" * row.chosen]))
    if row.total is None:
        return f"{subject}: failed: {row.message}"
    total = f"total {row.total:.2f} ({row.total_low:.2f} to {row.total_high:.2f})"
    line = f"{subject}: {total}, {row.over_in_turn:.2f}x over in turn, on {list(row.shares)} SMs"
    return f"{line}; {row.message}" if row.message and row.chosen else line


def sanitizer_lines(rows: Sequence[Sanitized]) -> Iterator[str]:
    for row in (row for row in rows if not row.is_clean):
        yield f"{row.kernel}: {row.tool} on {row.variant}: {row.message}"
    yield f"compute-sanitizer: {sum(row.is_clean for row in rows)} of {len(rows)} runs are clean"


def _with_interval(ratio: float | None, low: float | None, high: float | None) -> str:
    return f"{ratio:.2f}x ({low:.2f} to {high:.2f})"
