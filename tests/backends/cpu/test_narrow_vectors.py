"""Code for AVX2 is right, and holds nothing that needs AVX-512."""

import os
import platform
import re
import subprocess
import sys

import pytest
from agreement import library_verdict
from libraries import build_cpu_library
from originals import shared_cache
from project import NO_REPORT, SCALE, Project, entry
from small_workloads import SUITE_OF, small_workload, top_emitted
from tilewright.backends.cpu.target import probe_cpu
from tilewright.emulator.usertext.original import Original
from tilewright.records.tables import read_provenance
from tilewright.verify.original.reference import Reference

CPU = probe_cpu(2)
AVX512 = re.compile(r"%zmm|%k[0-7]|%[xy]mm(1[6-9]|[23]\d)")

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or CPU.vector_bytes < 32, reason="needs AVX2"
)


def instructions(library):
    return subprocess.check_output(["objdump", "-d", library], text=True)


@pytest.mark.parametrize("name", SUITE_OF)
def test_a_workload_is_right_at_avx2_width(name):
    inputs = small_workload(name).inputs
    emitted = top_emitted(inputs.problem, CPU.with_settings({"vector_bytes": 32}))
    library = build_cpu_library(emitted, True, shared_cache(), vector_bytes=32)
    assert not AVX512.search(instructions(library))
    original = Original(inputs.spec.source, name, inputs.kernel.language)
    reference = Reference(original, inputs.kernel, inputs.spec, 0, shared_cache())
    verdict = library_verdict(reference, library, emitted.entry)
    assert verdict.ok, verdict.message


def test_the_configured_width_reaches_the_makefile_and_load(tmp_path):
    project = Project(tmp_path)
    # So much work that vectors win however busy the machine is.
    slow = "{ float v = x[i]; for (int k = 0; k < 400; ++k) v = sinf(v); y[i] = v; }"
    project.write("scale.cu", SCALE.replace("y[i] = FACTOR * x[i];", slow))
    settings = {"vector_bytes": 32, "l2_bytes": "256 << 10"}
    project.configure({"scale": entry("scale.cu")}, budget=2, cpu=settings)
    assert project.run(*NO_REPORT).status == 0
    machine = read_provenance(project.results / "scale/cpu/plans.parquet")["machine"]
    assert (machine["vector_registers"], machine["l2_bytes"]) == (16, 256 << 10)

    best = project.results / "scale/cpu/best"
    subprocess.run(["make", "-C", best], check=True)
    load = [sys.executable, "-c", "import tilewright; tilewright.load('results', 'scale')"]
    subprocess.run(
        load, cwd=tmp_path, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, check=True
    )
    loaded = "".join(map(instructions, tmp_path.glob("tilewright/libraries/*.so")))
    for text in (instructions(best / "libscale_cpu.so"), loaded):
        assert "%ymm" in text
        assert not AVX512.search(text)
