import numpy as np
import pytest
import tilewright
from project import NO_REPORT, Project
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.config.load import load_config
from tilewright.emulator.usertext.original import NVRTC_OPTIONS, Original
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.binding import bind
from tilewright.schedule.macros import problem_at
from tilewright.schedule.steps.macros import SetMacros
from tilewright.transforms.errors import Illegal
from tilewright.tune.evaluate.macros import build_variant
from tilewright.verify.emitted_cuda import check_on_host
from tilewright.verify.original.reference import Reference

# Right for any TILE, and for any PAD but 3.
NEIGHBOURS = """
#define TILE 16
__global__ void __launch_bounds__(TILE) sums(const float* x, float* y, int N) {
    extern __shared__ float tile[];
    int i = blockIdx.x * TILE + threadIdx.x;
    tile[threadIdx.x] = i < N ? x[i] : 0;
    if (threadIdx.x == 0) tile[TILE] = i + TILE < N ? x[i + TILE] : 0;
    __syncthreads();
    if (i < N) y[i] = tile[threadIdx.x] + tile[threadIdx.x + 1] + (PAD == 3);
}
"""
ENTRY = {
    "scalars": {"N": 1000},
    "parameters": {"TILE": [16, 64], "PAD": [0, 3]},
    "launch": {"threads": ["N"], "block": ["TILE"], "shared_bytes": "4 * (TILE + 1)"},
    "arrays": {"x": {"shape": ["N"]}, "y": {"shape": ["N"]}},
}


def statuses(project, target):
    """By the sentence that says what was set."""
    steps = {r["variant"]: r["steps"] for r in project.table(f"k/{target}/variants.parquet")}
    rows = project.table(f"k/{target}/measurements.parquet")
    said = {" ".join(steps.get(row["variant"], ())): row["status"] for row in rows}
    return {text.partition(": ")[2]: status for text, status in said.items() if "macros" in text}


def test_settings_of_a_kernel_given_as_text_are_checked_and_exported(tmp_path):
    project = Project(tmp_path)
    entry = ENTRY | {"source_text": NEIGHBOURS, "transforms": False}
    project.configure({"k": entry}, budget=8)
    run = project.run(*NO_REPORT)
    assert run.status == 0, run.output
    found = statuses(project, "cpu")
    assert sorted(found.values()) == ["ok", "wrong", "wrong"]
    assert found["PAD=0, TILE=64."] == "ok"
    kernel = tilewright.load(project.results, "k", target="cpu")
    for size in (77, 1000):
        x, y = np.arange(size, dtype=np.float32), np.zeros(size, np.float32)
        kernel(x, y, size)
        assert (y == x + np.append(x[1:], 0)).all()
    assert kernel.last_path == "tuned"


def test_other_settings_are_planned_and_transformed_too(tmp_path):
    project = Project(tmp_path)
    project.write("k.cu", NEIGHBOURS)
    entry = ENTRY | {"source": "k.cu", "parameters": {"TILE": [16, 64]}, "define": {"PAD": 0}}
    project.configure({"k": entry}, budget=6)
    run = project.run(*NO_REPORT)
    assert run.status == 0, run.output
    variants = project.table("k/cpu/variants.parquet")
    transformed = [v for v in variants if "TILE=64" in v["steps"][0] and len(v["steps"]) > 1]
    plans = {plan["rank"]: plan["macros"] for plan in project.table("k/cpu/plans.parquet")}
    assert transformed
    assert {plans[variant["plan"]] for variant in transformed} == {'{"TILE": "64"}'}
    assert {row["status"] for row in project.table("k/cpu/measurements.parquet")} == {"ok"}


def test_on_cuda_a_setting_is_the_users_own_text_at_its_own_launch(tmp_path):
    project = Project(tmp_path)
    project.write("k.cu", NEIGHBOURS.replace("#define TILE 16", ""))
    project.configure({"k": ENTRY | {"source": "k.cu"}})
    spec = load_config(tmp_path / "config.yaml").kernels["k"]
    original = Original(spec.source, "sums", "cuda", define=spec.define)
    kernel = parse_kernel(spec.source, define=spec.define).kernel
    reference = Reference(original, kernel, spec, 0, tmp_path)

    def at(**setting):
        recipe, target = (SetMacros.to(setting),), describe_architecture("sm_90")
        return lambda problem: build_variant(problem, recipe, target, spec, original)

    emitted = at(TILE="64", PAD="0")(reference.problem)
    assert (emitted.launch.block, emitted.launch.shared_bytes) == ((64, 1, 1), 260)
    assert emitted.specialisation.launch.block == (16, 1, 1)
    assert "__launch_bounds__(64) sums(" in emitted.source
    assert (
        "sums" in compile_cubin(emitted.source, emitted.entry, "sm_90", True, NVRTC_OPTIONS).symbol
    )
    assert check_on_host(reference, at(TILE="64", PAD="0")).ok
    assert not check_on_host(reference, at(TILE="64", PAD="3")).ok
    with pytest.raises(Illegal, match="2048 threads"):
        at(TILE="2048", PAD="0")(reference.problem)


def test_a_refused_kernel_is_tuned_as_text_on_a_gpu_alone(tmp_path, gpu_double):
    project = Project(tmp_path)
    project.write("k.cu", NEIGHBOURS.replace("__syncthreads();", '__syncthreads(); asm("");'))
    project.configure({"k": ENTRY | {"source": "k.cu"}}, budget=8, targets=["cpu", "cuda"])
    run = project.run(*NO_REPORT)
    assert run.status == 1, run.output
    summary = project.summary()
    assert "k.cu:8:" in summary["k", "cpu"]["message"]
    assert "only on `cuda` with a GPU" in summary["k", "cpu"]["message"]
    assert summary["k", "cuda"]["status"] == "measured"
    assert sorted(statuses(project, "cuda").values()) == ["ok", "wrong", "wrong"]


def test_a_derived_scalar_follows_the_setting_unless_the_caller_gives_it(tmp_path):
    project = Project(tmp_path)
    project.write("k.cu", "__global__ void k(float* y, int N, int skip) { y[0] = TILE + skip; }")
    scalars = {"N": 1000, "TILE": 16, "tiles": "(N + TILE - 1) / TILE", "twos": "tiles / 2"}
    entry = {
        "source": "k.cu",
        "scalars": scalars | {"skip": "2 * TILE", "room": "N + TILE"},
        "parameters": {"TILE": [16, 64]},
        "launch": {"grid": ["tiles", "twos"], "block": ["TILE"]},
        "arrays": {"y": {"shape": ["room"]}},
    }
    project.configure({"k": entry})
    spec = load_config(tmp_path / "config.yaml").kernels["k"]
    baseline = bind(parse_kernel(spec.source, define=spec.define).kernel, spec)
    changed = problem_at({"TILE": "64"}, spec, baseline)
    assert (baseline.launch.grid, changed.launch.grid) == ((63, 31, 1), (16, 8, 1))
    assert (changed.scalars, changed.sizes) == ({"N": 1000, "skip": 32}, {"y": 1016})
