import shutil
import subprocess
import zipfile

import pytest
from project import ROOT, SCALE, Project, entry


@pytest.mark.skipif(not shutil.which("uv"), reason="uv builds the wheel")
def test_a_wheel_runs_from_any_folder_and_new_code_reruns(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--wheel", "-o", tmp_path, ROOT], check=True)
    site = tmp_path / "site packages"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    project = Project(tmp_path / "elsewhere")
    project.write("scale.cu", SCALE)
    project.configure({"scale": entry("scale.cu", define={"FACTOR": 2})})
    run = project.run(PYTHONPATH=str(site))
    assert run.status == 0, run.output
    assert project.summary()["scale", "cpu"]["status"] == "measured"

    for module, first_job in (("report/page.py", "report"), ("emit/emitted.py", "parse")):
        with (site / "tilewright" / module).open("a") as file:
            file.write("# changed\n")
        pending = project.run("--", "--dry-run", PYTHONPATH=str(site)).output
        assert f"rule {first_job}:" in pending
        assert ("rule benchmark:" in pending) == (first_job == "parse")
