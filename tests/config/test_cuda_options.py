from dataclasses import replace

import pytest
from exports import NO_GPU, SCALE_SPEC, export
from project import Project, entry
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.emit.emitted import Emitted
from tilewright.ir import Kernel, Launch, Problem
from tilewright.launcher.manifest import read_manifest


def options_in(folder, given):
    project = Project(folder)
    project.write("k.cu", "__global__ void k(const float* x, float* y, int N) {}")
    project.configure({"k": entry("k.cu") | {"cuda_options": given}})
    return load_config(folder / "config.yaml").kernels["k"].cuda_options


def test_options_may_be_spelt_as_nvcc_allows_and_the_last_counts(tmp_path):
    given = ["-use_fast_math", "-maxrregcount 32", "--ftz = True", "--maxrregcount=64"]
    assert options_in(tmp_path, given) == ("--use_fast_math", "--maxrregcount=64", "--ftz=true")


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--ftz=true; rm x", "`--ftz` takes `true` or `false`"),
        ("--maxrregcount=999", "16 to 255"),
        ("-DTILE=8", "under `define`"),
        ("--fmad=false", "math: strict"),
        ("-o=x", "Known: --use_fast_math"),
    ],
)
def test_any_other_is_refused_at_its_place(tmp_path, option, words):
    with pytest.raises(ConfigError, match=rf"(?s)config.yaml:\d+:\d+.*cuda_options.*{words}"):
        options_in(tmp_path, [option])


def test_they_reach_the_compiler_and_the_winner(tmp_path):
    fast, launch = ("--use_fast_math",), Launch((1, 1, 1), (1, 1, 1))
    code = Emitted("__global__ void k(float* a) { *a = sinf(*a); }", "k", None, None)
    kernel = Kernel("k", "cuda", (), (), ())
    problems = (Problem(kernel, {}, {}, launch, cuda_options=options) for options in ((), fast))
    exact, quick = (NO_GPU.compiler.compile(code, one, tmp_path).image for one in problems)
    assert quick.registers < exact.registers
    best = export(tmp_path, NO_GPU, spec=replace(SCALE_SPEC, cuda_options=fast))
    assert "-O3 --use_fast_math" in (best / "Makefile").read_text()
    assert read_manifest(best).interface.cuda_options == fast
