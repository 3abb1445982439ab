"""`load` refuses a winner whose source or config has changed, and no other."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import tilewright
from exports import NO_GPU, SCALE, THIS_CPU, general_program
from project import Project, entry
from tilewright.backends.cuda.target import describe_architecture
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.emit.emitted import Tuned
from tilewright.export import loading
from tilewright.export.origin import origin_of, stored_origin
from tilewright.export.staleness import MARK, mark, refuse_damaged, refuse_outdated
from tilewright.export.winner import export_winner
from tilewright.launcher.manifest import read_manifest
from tilewright.records.files import ABSENT, content_digest
from tilewright.records.layout import TargetFiles

ENTRY = entry("scale.cu", scalars={"a": 2.5, "N": 100})


def tune(project, target=THIS_CPU, kernel=SCALE, results=None, **facts):
    config, results = project.folder / "config.yaml", results or project.results
    spec = load_config(config, results).kernels["scale"]
    origin = origin_of(spec, config, results)
    headers = {"a.h": content_digest(project.folder / "a.h"), "later.h": ABSENT}
    origin = replace(origin, files=origin.files | headers, **facts)
    best = results / "scale" / ("cpu" if target is THIS_CPU else "cuda") / "best"
    general = general_program(target, kernel, spec)
    export_winner(best, kernel, spec, target, general, [Tuned("general", None)], origin)
    return best


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.write("scale.cu", "// the source")
    project.write("a.h", "// a header")
    project.configure({"scale": ENTRY})
    tune(project)
    return project


def check(results):
    refuse_outdated(TargetFiles(results, "scale", "cpu"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p: p.write("scale.cu", "// edited"), "scale.cu has changed"),
        (lambda p: p.write("a.h", "// edited"), "a.h has changed"),
        (lambda p: p.write("later.h", ""), "later.h has appeared"),
        (lambda p: (p.folder / "a.h").unlink(), "a.h is gone"),
        ({"scalars": {"a": 2.5, "N": 7}}, "`scalars.N` .* from 100 to 7"),
        ({"scalars": {"a": 2.5, "M": 50, "N": "2 * M"}}, "`derived.N`"),
        ({"define": {"FAST": 1}}, "`define.FAST`"),
        ({"math": "strict"}, "`math`"),
        ({"launch": {"threads": ["N"], "block": [32]}}, "`launch.block`"),
        ({"source": "a.cu"}, "no longer valid"),
    ],
)
@pytest.mark.parametrize("is_moved", [False, True])
def test_a_change_is_named(project, change, words, is_moved):
    if is_moved:
        project = Project(project.folder.rename(project.folder.with_name("moved")))
    change(project) if callable(change) else project.configure({"scale": ENTRY | change})
    with pytest.raises(ConfigError, match=f"out of date: .*{words}"):
        tilewright.load(project.results, "scale")


def test_the_search_other_kernels_and_a_new_name_for_the_source_outdate_nothing(project):
    (project.folder / "scale.cu").rename(project.folder / "renamed.cu")
    kernels = {"scale": ENTRY | {"source": "renamed.cu", "planner": "greedy"}, "broken": {"x": 1}}
    project.configure(kernels, seed=5, budget=9)
    check(project.results)
    project.write("renamed.cu", "// edited")
    with pytest.raises(ConfigError, match=r"renamed\.cu has changed"):
        check(project.results)


def test_a_winner_outlives_its_data_and_header_folders_but_not_a_change(project):
    project.write("x.npy", "")
    (project.folder / "headers").mkdir()
    arrays = ENTRY["arrays"] | {"x": {"shape": ["N"], "file": "x.npy"}}
    with_inputs = ENTRY | {"arrays": arrays, "include": ["headers"]}
    project.configure({"scale": with_inputs})
    tune(project)
    (project.folder / "x.npy").unlink()
    (project.folder / "headers").rmdir()
    project.configure({"scale": with_inputs}, seed=3)
    check(project.results)
    project.configure({"scale": with_inputs | {"math": "strict"}})
    with pytest.raises(ConfigError, match="`math` has changed"):
        check(project.results)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_winners_lost_source_is_named(project, damage):
    best = project.results / "scale/cpu/best"
    (best / "Makefile").unlink()  # Python does not need it.
    refuse_damaged(best, read_manifest(best).winners)
    damage(next(best.glob("*/general.cpp")))
    with pytest.raises(ConfigError, match=r"general\.cpp is missing or cut short"):
        tilewright.load(project.results, "scale")


def test_a_text_in_the_config_is_not_the_file_of_its_name(project):
    in_config = ENTRY | {"source": None, "source_text": "__global__ void scale() {}"}
    project.configure({"scale": in_config})
    tune(project)
    project.write("scale.cu", "// edited")
    check(project.results)
    project.configure({"scale": in_config | {"source_text": "__global__ void scale() {;}"}})
    with pytest.raises(ConfigError, match="text has changed"):
        check(project.results)


def test_headers_that_swap_contents_are_another_problem_and_headers_that_move_are_not(project):
    origin = stored_origin(project.results / "scale/cpu/best")
    origin = replace(origin, files={"a.h": "1", "b.h": "2"})
    assert origin.is_same_problem(replace(origin, files={"../b.h": "2", "a.h": "1", "c.h": ABSENT}))
    assert not origin.is_same_problem(replace(origin, files={"a.h": "2", "b.h": "1"}))


def test_without_its_sources_a_winner_loads_unless_it_was_marked(project, tmp_path):
    alone = shutil.copytree(project.results, tmp_path / "elsewhere" / "results")
    check(alone)
    for results in (alone, project.results):
        mark(results / "scale/cpu/best", {THIS_CPU.device: "a.h has changed"})
    check(project.results)  # Here the header can be seen to be as it was.
    with pytest.raises(ConfigError, match=r"a\.h has changed"):
        check(alone)
    mark(alone / "scale/cpu/best", {})
    assert not list(alone.rglob(MARK))


@contextmanager
def without_privileges():
    """Root may read anything."""
    user = os.getuid()
    os.setresuid(user or 65534, user or 65534, user)
    try:
        yield
    finally:
        os.setresuid(user, user, user)


@pytest.mark.parametrize("private", ["home", "home/config.yaml", "home/scale.cu", "home/a.h"])
def test_a_colleague_who_may_not_read_the_sources_can_load(private):
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        top.chmod(0o755)
        project = Project(top / "home")
        project.write("scale.cu", "// the source")
        project.write("a.h", "// a header")
        project.configure({"scale": ENTRY})
        tune(project, results=top / "shared")
        (top / private).chmod(0)
        with without_privileges():
            check(top / "shared")


def test_each_architecture_keeps_its_own_winner_and_no_other_gets_it(project, monkeypatch):
    older, newer = describe_architecture("sm_80"), replace(SCALE, body=SCALE.body * 2)
    tune(project, older, architectures={"sm_80": ["sm_80", "sm_86"]})
    best = tune(project, NO_GPU, newer, architectures={"sm_90": ["sm_90"]})
    monkeypatch.setattr(loading, "_built", lambda _, manifest: manifest.winners)

    def winners_on(architecture):
        gpu = SimpleNamespace(architecture=architecture)
        monkeypatch.setattr("tilewright.backends.cuda.loader.probe_gpu", lambda: gpu)
        return [winner.device for winner in tilewright.load(project.results, "scale", "cuda")]

    assert (winners_on("sm_86"), winners_on("sm_90")) == (["sm_80"], ["sm_90"])
    with pytest.raises(ConfigError, match="tuned for sm_80, sm_90, not sm_75"):
        winners_on("sm_75")
    with pytest.raises(ConfigError, match="not sm_75"):
        loading.load_best(best)  # as `share` does
    assert " sm_80 sm_86 " in (best / "launcher.cu").read_text()
    project.write("scale.cu", "// edited")
    tune(project, NO_GPU, architectures={"sm_90": ["sm_90"]})  # as the older kernel was
    assert [winner.device for winner in read_manifest(best).winners] == ["sm_90"]
