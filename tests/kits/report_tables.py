"""Made-up result tables, for testing what is drawn and printed from them."""

from dataclasses import replace

from tilewright.records.layout import TargetFiles, summary_path
from tilewright.records.measurements import Measurement
from tilewright.records.results import Placement, PlanRow, Roofline, SummaryRow, VariantRow
from tilewright.records.tables import write_table

ROOFLINE = Roofline(480_000_000, "float32", 20_000_000, 1.0, 200.0, 20.0, roofs_measured=True)
ROOFLINE = replace(ROOFLINE, working_set_bytes=20_000_000, level="L3", source="machine code")
ROOFLINE = ROOFLINE.with_limit()
MEASURED = SummaryRow(
    kernel="blur",
    target="cpu",
    device="Xeon 8488C",
    status="measured",
    baseline_ms=120.0,
    best_ms=9.6,
    speedup=12.5,
    speedup_low=11.9,
    speedup_high=13.2,
    variant="jammed",
    arguments=("in", "out", "N"),
    obstacles=("blur.cu:7:3: the index of `in` is indirect",),
    roofline=ROOFLINE,
)
AGAINST = replace(
    MEASURED,
    against="plain.c: blur",
    against_ms=23.04,
    against_speedup=2.4,
    against_speedup_low=2.2,
    against_speedup_high=2.6,
)
PREDICTED = SummaryRow(
    kernel="blur",
    target="cuda",
    device="sm_90",
    status="predicted",
    predicted_baseline_ms=0.444,
    predicted_ms=0.111,
    variant="jammed",
    arguments=("in", "out", "N"),
    roofline=replace(ROOFLINE, counted=0.1, roofs_measured=False, source="text"),
)
FAILED = SummaryRow("broken", "cpu", "", "failed", message="broken.cu:3:9: goto is not supported")

PLANS = [
    PlanRow(0, {"rows": 8}, (Placement("in[8]", "in", "L2", 64, "unused"),), 7.0, "optimal", 0),
    PlanRow(
        1,
        {"rows": 4},
        (Placement("in[4][66]", "in", "L1", 1536, "each element is read 9 times"),),
        8.0,
        "time limit",
        0.025,
    ),
]
VARIANTS = [
    VariantRow("general", None, "[]", (), {}, 100.0),
    VariantRow(
        "jammed",
        1,
        '[{"step": "Jam", "loop": "y"}, {"step": "Vectorise", "loop": "x", "lanes": 8}]',
        ("Run 4 rows together.", "Vectorise along x."),
        {"rows": 4, "lanes": 8},
        8.0,
    ),
    VariantRow("slower", 0, "[]", ("Run 2 rows together.",), {"rows": 2, "lanes": 8}, 9.0),
]


def trials(row):
    """Five variants: two that fail, a baseline, the winner and a slower one."""
    times = {"general": 120.0, "jammed": 9.7, "slower": 30.0}
    passed = [Measurement(name, row.device, "ok") for name in times]
    if row.status == "measured":
        passed = [
            replace(t, median_ms=ms, low_ms=0.9 * ms, high_ms=1.2 * ms, predicted_ms=777.0)
            for t, ms in zip(passed, times.values(), strict=True)
        ]
    else:
        needs = {"registers": 72, "spill_bytes": 16, "shared_bytes": 8192, "occupancy": 0.375}
        passed = [replace(t, predicted_ms=times[t.variant] / 100, **needs) for t in passed]
    wrong = Measurement("off", row.device, "wrong", message="out[3] is 1, not 2")
    crash = Measurement("boom", row.device, "crash", message="SIGSEGV")
    return [passed[0], wrong, passed[1], crash, passed[2]]


def write_results(results, rows=(MEASURED, PREDICTED, FAILED), trials=trials):
    write_table(summary_path(results), SummaryRow, rows, {})
    for row in rows:
        if row.status != "failed":
            files = TargetFiles(results, row.kernel, row.target)
            alike = [r for r in rows if (r.kernel, r.target) == (row.kernel, row.target)]
            write_table(files.plans, PlanRow, PLANS, {})
            write_table(files.variants, VariantRow, VARIANTS, {})
            write_table(files.measurements, Measurement, [t for r in alike for t in trials(r)], {})
    return results
