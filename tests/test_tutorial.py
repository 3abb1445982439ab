import os
import re
import subprocess
import sys

from project import NO_REPORT, ROOT, Project


def test_its_kernel_config_and_program_work_together(tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    project = Project(tmp_path)
    project.write("distances.cu", blocks["cuda"])
    project.write("config.yaml", blocks["yaml"])
    first_call = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", first_call], cwd=tmp_path, env=environment, check=True)
    shown = project.run("distances.cu", module=("tilewright", "inspect")).output.splitlines()
    assert all(line in page for line in shown[1:4])

    run = project.run("--target", "cpu", "--budget", 2, *NO_REPORT)
    assert run.status == 0, run.output
    program = [sys.executable, "-c", blocks["python"]]
    assert subprocess.check_output(program, cwd=tmp_path, text=True) == "tuned\n"
