import re

from project import Project


def doctor(tmp_path, **environment):
    run = Project(tmp_path).run(module=("tilewright", "doctor"), **environment)
    assert run.status == 0, run.output
    entries = (text.split(None, 2) for text in re.split(r"\n(?=\S)", run.output))
    return {name: (verdict, text) for name, verdict, text in entries}


def test_it_tells_what_is_ready_from_what_is_missing(tmp_path):
    found = doctor(tmp_path, CUDA_VISIBLE_DEVICES="")
    assert (found["cpu"][0], found["gpu"][0]) == ("ready", "missing")
    assert "predictions" in found["gpu"][1]


def test_a_missing_compiler_is_named_with_its_remedy(tmp_path):
    verdict, text = doctor(tmp_path, CXX="no-such-compiler")["cpu"]
    assert verdict == "missing"
    assert "`no-such-compiler` was not found" in text
    assert "Install g++" in text
