"""docs/benchmarks.md and the README's section on speed, from small made-up tables."""

import re

import pandas as pd
from jobs import Attempt
from page.__main__ import main
from page.rendering import END, START
from peers.rows import Timing
from project import ROOT
from tilewright.records.tables import write_table


def made_up_run(folder):
    machine = "Chip", 2, 32, "GCC 9", "abc1234"
    spans = {"a": (0.0, 120.0), "b": (60.0, 180.0), "c": (9000.0, 9060.0)}
    for job, span in spans.items():
        write_table(folder / f"jobs/{job}.parquet", Attempt, [Attempt(job, *span, 0, *machine)], {})
    times = {
        ("quick", "tuned"): {"tuned": 1.0, "c": 50.0, "intel": 32.0},
        ("quick", "other"): {"tuned": 1.0, "c": 32.0, "intel": 8.0},
        ("slow", "tuned"): {"tuned": 2.0, "c": 4.0, "intel": 9.0},
        ("slow", "other"): {"tuned": 2.0, "c": 1.0, "intel": 9.0},
    }
    rows = [Timing(*case, who, "ok", "", ms) for case in times for who, ms in times[case].items()]
    write_table(folder / "kernels/times.parquet", Timing, rows, {})
    others = {
        "tuned-kernels/summary": {
            "kernel": ["quick", "slow"],
            "best_ms": [1.0, 2.0],
            "roofline": [{"least_ms": 0.75, "limit": "L2"}, None],
        },
        "roofline/roofline": {
            "kernel": ["copy", "poly"],
            "level": "L1",
            "working_set_bytes": 16384,
            "limit": ["L1", "arithmetic"],
            "ms": 1.0,
            "least_ms": [0.8, 0.9],
            "share": [0.8, 0.9],
            "streaming": [True, False],
        },
    }
    for name, columns in others.items():
        (folder / name).parent.mkdir()
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")


def test_the_page_and_the_readme_say_what_the_tables_hold(tmp_path):
    made_up_run(tmp_path / "run")
    (tmp_path / "README.md").write_text(f"Before\n{START}\nstale\n{END}\nAfter\n")
    main(tmp_path / "run", tmp_path)
    text = (tmp_path / "docs/benchmarks.md").read_text()
    page, readme = (" ".join(it.split()) for it in (text, (tmp_path / "README.md").read_text()))

    assert "abc1234, which took 4 minutes on 2 cores (Chip) with 256-bit vectors and GCC 9" in page
    assert "| quick | tuned | 1.00 | 50.00 | 32.0 | 32.00x | 50.00x | 75% (L2) |" in page
    assert "tuned sizes, none is slower" in page and "other sizes, slow (0.50x) is slower" in page
    assert "**90%**, that of poly." in page
    assert "The best streaming kernel reaches 80% in L1." in page
    assert "## Chemistry This was not measured in this run." in page
    assert "**2.0x** as fast as the fastest of C and Intel, and 4.0x as fast as C alone" in readme
    assert re.fullmatch(r"Before .*Chip.*slow \(0.50x\).* After", readme) and "stale" not in readme

    anchors = {title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.+)", text, re.M)}
    docs = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    assert set(re.findall(r"benchmarks\.md#([\w-]+)", docs)) <= anchors
