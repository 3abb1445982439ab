"""On `cuda`, the baseline and the general version are the user's text, and variants keep to it."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import tilewright
from exports import NO_GPU
from host_set_kernels import FILTER, GROUPS, WARP
from originals import reference_for
from tilewright.backends.cuda.device.launch import GpuKernel
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.emit.emitted import Tuned
from tilewright.export.loading import load_flat
from tilewright.export.winner import export_winner
from tilewright.problem.spec import MacroSpec
from tilewright.schedule.steps.macros import SetMacros
from tilewright.schedule.variants import Variant
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import candidates_of
from tilewright.verify.check import check
from tilewright.verify.emitted_cuda import check_whole_grid

SAMPLES = {"filter": FILTER, "warp": WARP, "groups": GROUPS}


@cache
def reference_of(name):
    reference = reference_for(**SAMPLES[name])
    return replace(reference, spec=replace(reference.spec, name=name))


def emitted(reference, recipe=()):
    variant = Variant("other" if recipe else "general", None, recipe, {}, 1.0)
    return candidates_of([variant], reference, NO_GPU)[-1].emit(reference.problem)


@cache
def tuned(name):
    reference, scheduler = reference_of(name), NO_GPU.scheduler
    plans = scheduler.plans(reference.problem, "none")
    recipes = (variant.recipe for variant in scheduler.variants(reference.problem, plans)[1:])
    return emitted(reference, next(r for r in recipes if "ShareLoops" not in repr(r)))


def cubin_of(reference, code):
    return NO_GPU.compiler.compile(code, reference.problem, reference.cache).image


def listing_of(cubin):
    tool = next(f.locate() for f in metadata.files("nvidia-cuda-nvdisasm") if f.name == "nvdisasm")
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin.image)
        listing = subprocess.check_output([tool, "-c", "-hex", file.name], text=True)
    code = listing.partition(f"\n.text.{cubin.symbol}:")[2].partition(".section")[0]
    code = re.sub(r"`\(.*?\)|@lo\(.*?\)|@hi\(.*?\)", "", code)  # Labels are numbered by the file.
    return [" ".join(line.split()) for line in re.findall(r"/\*.*", code)]


def on_gpu(reference, call):
    import cupy

    def run(arguments):
        copies = [cupy.asarray(v) if v.ndim else v for v in arguments.values()]
        call(*copies)
        for host, copy in zip(arguments.values(), copies, strict=True):
            if host.ndim:
                host[...] = copy.get()

    return check(reference.full_case(), run)


def export(name, folder, versions):
    reference, best = reference_of(name), folder / name / "cuda" / "best"
    winner = emitted(reference), [Tuned("some", version) for version in versions]
    export_winner(best, reference.kernel, reference.spec, NO_GPU, *winner)
    return best


@pytest.mark.parametrize("name", SAMPLES)
def test_the_baseline_has_the_sass_of_the_users_file(name):
    reference = reference_of(name)
    alone = compile_cubin(SAMPLES[name]["text"], reference.original.entry, "sm_90", relaxed=True)
    listing = listing_of(cubin_of(reference, emitted(reference)))
    assert listing == listing_of(alone) and "EXIT" in "".join(listing)


def test_variants_keep_constants_textures_intrinsics_and_hints():
    filter, warp = (
        "\n".join(listing_of(cubin_of(reference_of(name), tuned(name))))
        for name in ("filter", "warp")
    )
    assert "c[0x3]" in filter and "MUFU.RCP" in filter and "FCHK" not in filter
    assert re.search(r"LDG\S*\.EF", filter) and re.search(r"STG\S*\.EF", filter)
    constants = [record.fields[0].parameter for record in tuned("filter").convention.globals]
    assert constants == ["weights", "ramp"]
    assert "`scale_bias` is read from global memory" in tuned("filter").source
    assert "TEX" in warp and "TLD" in warp and "LDG" not in warp


def test_the_planner_copies_no_small_table_out_of_constant_memory():
    plans = NO_GPU.scheduler.plans(reference_of("filter").problem)
    levels = {p.level for plan in plans for p in plan.placements if p.array == "weights"}
    assert levels == {"cache"}


def test_a_setting_that_spills_is_measured():
    text = """__global__ void __launch_bounds__(1024, BLOCKS) k(float* a) {
        float kept[48];
        _Pragma("unroll") for (int n = 0; n < 48; n++) kept[n] = a[32 * n + threadIdx.x];
        __syncthreads();
        _Pragma("unroll") for (int n = 0; n < 48; n++) a[32 * n + threadIdx.x] = kept[47 - n];
    }"""
    launch, arrays = {"grid": [1], "block": [32]}, {"a": {"shape": [1536]}}
    text = f"#ifndef BLOCKS\n#define BLOCKS 1\n#endif\n{text}"
    reference = reference_for(text, scalars={}, launch=launch, arrays=arrays)
    macros = MacroSpec((("BLOCKS", ("1", "2")),))
    reference = replace(reference, spec=replace(reference.spec, macros=macros))
    setting = Variant("two", None, (SetMacros.to({"BLOCKS": "2"}),), {}, 1.0)
    with Bench(reference, NO_GPU, 1) as bench:
        (row,) = bench.try_candidates(bench.candidates([setting]))
    assert (row.status, row.registers) == ("ok", 32) and row.spill_bytes > 0


@pytest.mark.parametrize("name", ["filter", "warp"])
def test_both_paths_of_a_winner_agree_with_the_original(name, gpu_double, tmp_path):
    reference = reference_of(name)
    assert check_whole_grid(reference.full_case(), tuned(name), reference.cache).ok
    for version in (None, tuned(name)):
        best = export(name, tmp_path, [version])
        verdict = on_gpu(reference, winner := load_flat(best))
        assert verdict.ok and winner.last_path == "tuned", verdict.message
    general = next(best.glob("*/general.cu")).read_text()
    assert f"{name}(" in general and "main(" not in general and "tw_wrapper" not in general


def test_a_call_sets_only_the_globals_that_differ_from_their_initialisers(gpu_double, tmp_path):
    import cupy
    from cupy._context import log

    export("filter", tmp_path, [None])
    filter = tilewright.load(tmp_path, "filter", target="cuda")
    ones, out = cupy.asarray(np.ones(25, "f4")), cupy.asarray(np.zeros(1, "f4"))
    scale = {"gain": 1, "bias": cupy.asarray(np.zeros(3, "f4")), "in": ones}
    named = {"weights": ones, "window": (0, 1), "visits": cupy.asarray(np.zeros(1, "u4"))}
    seen = []
    for ramp in ({}, {"ramp": cupy.asarray(np.full(4, 2, "f4"))}, {}):
        log.clear()
        filter(scale, out, 1, **named, **ramp)
        seen.append((log.count("copy"), round(float(out.get()[0]) * 300)))
    assert seen == [(4, 100), (5, 100), (5, 100)] and named["visits"].get() == 3
    filter(scale, out, 1, **named, ramp=cupy.asarray(np.full(4, 4, "f4")))
    assert out.get()[0] == pytest.approx(4 / 18)
    filter(scale, out, 1, **named)
    assert out.get()[0] == pytest.approx(1 / 3)


def test_a_setting_may_resize_a_global_or_leave_it_unused(gpu_double):
    text = """
    #ifndef ROOM
    #define ROOM 64
    #endif
    __constant__ float fast[ROOM + 1];
    __global__ void __launch_bounds__(32) k(float* out, const float* slow) {
    #if ROOM
        out[threadIdx.x] = slow[threadIdx.x % 4] + fast[threadIdx.x % 4];
    #else
        out[threadIdx.x] = slow[threadIdx.x % 4] + 2;
    #endif
    }"""
    arrays = {"out": {"shape": [32]}, "slow": {"shape": [4]}, "fast": {"shape": [65], "fill": 2}}
    reference = reference_for(text, scalars={}, launch={"grid": [1], "block": [32]}, arrays=arrays)
    macros = MacroSpec((("ROOM", ("64", "3", "0")),))
    reference = replace(reference, spec=replace(reference.spec, macros=macros))
    for room, sizes in (("3", [16]), ("0", [])):
        code = emitted(reference, (SetMacros.to({"ROOM": room}),))
        assert [record.size for record in code.convention.globals] == sizes
        assert check_whole_grid(reference.full_case(), code, reference.cache).ok
        kernel = GpuKernel(cubin_of(reference, code), reference.kernel.parameters)
        assert on_gpu(reference, lambda *given, k=kernel, at=code.launch: k.bind(given, at)()).ok


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_program_that_still_has_the_kernel_links_with_its_winner(tmp_path):
    program = Path(__file__).with_name("cuda") / "use_conventions.cu"
    wrapped = re.findall(r"__wrap_(\w+)", program.read_text())
    (tmp_path / "own.cu").write_text(FILTER["text"].replace("main", "unused"))
    command = ["nvcc", "-arch=sm_90", program, "-I", tmp_path, "-o", tmp_path / "main"]
    for name in ("filter", "warp"):
        best = export(name, tmp_path, [None])
        subprocess.run(["make", "-s", "-C", best, "NVCCFLAGS=-Werror=all-warnings"], check=True)
        command += ["-I", best, best / f"lib{name}_cuda.a"]
    subprocess.run([*command, *(f"-Xlinker=--wrap={name}" for name in wrapped)], check=True)
    output = subprocess.run([tmp_path / "main"], capture_output=True, text=True, check=True).stdout
    # The weights are copied as far as their allocation goes, and the ramp once it has changed.
    rest = "set 4, sync, run 1.5 2.5 1, get 4, record: "
    assert output.splitlines() == [
        f"set y 19, set 88, {rest}0",
        f"wait, set y 19, set 88, set 16, {rest}1",
        f"wait, set y 19, set 88, set 16, {rest}0",
        "texture 3 modes 31 filter 1, texture 2 modes 11 filter 0, array 37x37 of 32+0 flags 2, "
        "rows of 148 in, run 3 1 0.5 37, rows of 148 out, record: 0",
        "wait, rows of 148 in, run 3 1 0.5 37, rows of 148 out, record: 0",
        "wait, array 15x9 of 32+32 flags 0, texture 0 modes 31 filter 1, rows of 120 in, "
        "rows of 148 in, run 3 4 0.5 37, rows of 148 out, record: 0",
        "wait, record: -1",
    ]
