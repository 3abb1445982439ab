"""Runs winners under NVIDIA's compute-sanitizer. As a program, it is what the sanitizer watches."""

import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tilewright.backends.cuda.device.case import make_input
from tilewright.backends.cuda.device.routines import Routines
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.interface.compiler import Binary
from tilewright.diagnostics import ToolError
from tilewright.records.gpu_benchmark import KernelResult, Sanitized
from tilewright.tune.gpu_benchmark.machine import Machine, OutOfTime
from tilewright.tune.gpu_benchmark.on_device import run_to_its_end, takes
from tilewright.tune.gpu_benchmark.sweep import Sweep
from tilewright.verify.cases import size_name
from tilewright.verify.inputs import arguments_of, as_passed
from tilewright.verify.original.outline import Outline

TOOLS = ("memcheck", "racecheck", "synccheck")
_PROGRAM = "compute-sanitizer"
# Python is slow to reach CUDA, and libraries probe the driver with calls that may fail.
_OPTIONS = ("--launch-timeout", "0", "--report-api-errors", "no", "--print-limit", "5")
_CLEAN = re.compile(r"^=+ \w+ SUMMARY: 0 (errors|hazards displayed \(0 errors, 0 warn)", re.M)
_ENDED = "The kernel has ended."
_SECONDS, _MOST_AT_ONCE, _MESSAGE_CHARACTERS = 180.0, 8, 2000


def find_sanitizer() -> str:
    compiler = shutil.which("nvcc")
    beside_it = compiler and shutil.which(_PROGRAM, path=Path(compiler).resolve().parent)
    if not (program := shutil.which(_PROGRAM) or beside_it):
        raise ToolError(f"{_PROGRAM} is not on the PATH", hint="It comes with the CUDA toolkit.")
    return program


def sanitize(
    machine: Machine, sweeps: Mapping[str, Sweep], due: Sequence[tuple[KernelResult, str]]
) -> Iterator[Sanitized]:
    """A row for each winner and tool, as it ends. Nothing is timed, so several run at once."""
    machine.free_gpu()
    program = find_sanitizer()
    for result, _ in due:
        sweep = sweeps[result.kernel]
        machine.start_building(sweep.kernel, sweep.variants[result.variant])

    def watch(place: int, result: KernelResult, tool: str) -> Sanitized:
        sweep = sweeps[result.kernel]
        binary, outlines = sweep.binary(sweep.variants[result.variant]), sweep.kernel.outlines
        problems = [outline.inputs.problem for outline in outlines]
        sizes = [
            o for o, p in zip(outlines, problems, strict=True) if takes(binary, p, problems[0])
        ]
        sizes = sizes if tool == "memcheck" else sizes[-1:]  # The others are far slower.
        job = machine.scratch / f"sanitized-{place}.pickle"
        job.write_bytes(pickle.dumps((machine.target, binary, sizes)))
        names = tuple(size_name(outline.inputs.scalars) for outline in sizes)
        row = Sanitized(result.kernel, result.variant, result.variant_key, tool, names)
        command = [
            program,
            "--tool",
            tool,
            *_OPTIONS,
            sys.executable,
            "-P",
            "-m",
            __name__,
            str(job),
        ]
        if (outcome := _output_of(command, min(_SECONDS, machine.seconds_left()))) is None:
            machine.seconds_left()
            return replace(row, message=f"it was stopped after {_SECONDS:.0f} s")
        status, output = outcome
        if status == 0 and _ENDED in output and _CLEAN.search(output):
            return replace(row, is_clean=True)
        return replace(row, message=output.strip()[:_MESSAGE_CHARACTERS] or f"status {status}")

    with ThreadPoolExecutor(min(machine.jobs, _MOST_AT_ONCE)) as threads:
        runs = [threads.submit(watch, place, *pair) for place, pair in enumerate(due)]
        try:
            for run in as_completed(runs):
                with suppress(OutOfTime):  # Others may have ended in time.
                    yield run.result()
        finally:
            threads.shutdown(cancel_futures=True)


def _output_of(command: Sequence[str], seconds: float) -> tuple[int, str] | None:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        process_group=0,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    ) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None
    return process.returncode, output


def _launch_once(target: CudaTarget, binary: Binary, outlines: Sequence[Outline]) -> None:
    """Each array is an allocation of its own, as a pool or a guard zone would hide an overrun."""
    import cupy

    cupy.cuda.set_allocator(None)
    routines = Routines(target)
    for outline in outlines:
        problem, arrays = outline.inputs.problem, {}
        for parameter in outline.inputs.parameters:
            array = cupy.empty(problem.sizes[parameter.name], parameter.type.value)
            make_input(routines, outline, parameter, array)
            arrays[parameter.name] = array
        run_to_its_end(binary, problem, as_passed(arguments_of(problem, arrays)))
    print(_ENDED)


if __name__ == "__main__":
    _launch_once(*pickle.loads(Path(sys.argv[1]).read_bytes()))
