"""A new target is a folder and a line, and no other code asks which target it has."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from project import ROOT, SCALE, Project, entry
from tilewright.backends import KINDS

PACKAGE = ROOT / "scripts" / "tilewright"
CALL = """
import numpy as np, tilewright
scale = tilewright.load("results", "scale", target="toy")
for n in 1000, 77:
    x, y = np.arange(n, dtype="f4"), np.zeros(n, "f4")
    scale(x, y, n)
    print(scale.last_path, np.array_equal(y, 3 * x))
"""


def test_a_toy_target_needs_one_folder_and_one_line(tmp_path):
    clone = tmp_path / "clone"
    for folder in ("scripts", "workflow", "profiles"):
        shutil.copytree(ROOT / folder, clone / folder)
    shutil.copy(ROOT / "Snakefile", clone)
    backends = clone / "scripts" / "tilewright" / "backends"
    shutil.copytree(Path(__file__).with_name("toy"), backends / "toy")
    listing = backends / "__init__.py"
    listing.write_text(listing.read_text().replace("KINDS = (", 'KINDS = ("toy", '))

    project = Project(tmp_path / "project")
    project.write("scale.cu", SCALE.replace("FACTOR", "3.0f"))
    project.configure({"scale": entry("scale.cu")}, targets=["toy"], budget=2)
    run = project.run(PYTHONPATH=str(clone / "scripts"))
    assert run.status == 0, run.output
    row = project.summary()["scale", "toy"]
    assert (row["device"], row["predicted_baseline_ms"], row["predicted_ms"]) == ("Abacus", 3, 1)
    assert "plain loop" in (project.results / "report.html").read_text(encoding="utf-8")
    best = project.results / "scale" / "toy" / "best"
    assert "24" in (best / "abacus" / "tuned.cpp").read_text()
    assert "int scale_toy(" in (best / "scale_toy.h").read_text()
    call = [sys.executable, "-c", f"import sys; sys.path.insert(0, sys.argv[1]){CALL}"]
    said = subprocess.check_output([*call, clone / "scripts"], cwd=project.folder, text=True)
    assert said.splitlines() == ["tuned True", "tuned True"]


def comparisons_in(source):
    """The lines that compare something other than a language with a target's name."""
    lines = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case (
                ast.Compare()
                | ast.MatchValue()
                | ast.Call(func=ast.Attribute(attr="startswith" | "endswith"))
            ) if not re.search("language|library", ast.unparse(node)):
                texts = (it.value for it in ast.walk(node) if isinstance(it, ast.Constant))
                lines += [node.lineno] * any(str(text).partition(":")[0] in KINDS for text in texts)
    return lines


@pytest.mark.parametrize(
    "source", ['name == "cpu"', 'kind in ("cuda", "dsp")', 'name.startswith("cuda:")']
)
def test_such_a_comparison_is_found(source):
    assert comparisons_in(source) == [1]


def test_nothing_outside_backends_compares_a_targets_name():
    """Import-linter keeps their classes out of reach."""
    files = [it for it in PACKAGE.rglob("*.py") if not it.is_relative_to(PACKAGE / "backends")]
    found = {path: comparisons_in(path.read_text(encoding="utf-8")) for path in files}
    assert {path: lines for path, lines in found.items() if lines} == {}
    texts = [*PACKAGE.glob("report/templates/*.html"), *ROOT.glob("workflow/rules/*.smk")]
    quoted = re.compile(rf"""(==|!=) *["']({"|".join(KINDS)})\b""")
    assert [path for path in texts if quoted.search(path.read_text(encoding="utf-8"))] == []
