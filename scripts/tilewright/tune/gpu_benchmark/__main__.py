"""Measures a pack on this machine's GPU, and ends by a deadline. `tilewright pack` makes one."""

import argparse
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tilewright.backends.cuda.target import probe_gpu
from tilewright.diagnostics import ConfigError, ToolError, UserError
from tilewright.records.gpu_benchmark import BenchmarkFiles
from tilewright.tune.gpu_benchmark.machine import Machine, OutOfTime
from tilewright.tune.gpu_benchmark.pack import Pack, PackedKernel, read_pack
from tilewright.tune.gpu_benchmark.sanitizer import find_sanitizer
from tilewright.tune.gpu_benchmark.smoke import smoke_test
from tilewright.tune.gpu_benchmark.steps import STEPS, Steps
from tilewright.workers.cores import allowed_cores

_SMOKE = "smoke"
_USUAL_STEPS = (_SMOKE, "measure", "share")
_CORES_FOR_TIMING = 2


def main(arguments: Sequence[str] | None = None) -> int:
    """0 if all is well, 2 for a wrong call or a machine that can't measure, and else 1."""
    options = _parser().parse_intermixed_args(arguments)
    try:
        return _benchmark(options, deadline=time.monotonic() + options.seconds)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except OutOfTime:
        print("error: the deadline came before the smoke test ended", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tilewright.tune.gpu_benchmark", None, __doc__)
    parser.add_argument("pack", type=Path)
    steps = f"of {', '.join([_SMOKE, *STEPS])}; by default {' '.join(_USUAL_STEPS)}"
    parser.add_argument("steps", nargs="*", type=_step, metavar="STEP", help=steps)
    parser.add_argument("--out", type=Path, default=Path("results-gpu"), help="where rows go")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="an earlier command's --out")
    parser.add_argument("--seconds", type=_positive, default=540, help="the deadline")
    parser.add_argument("--budget", type=_positive, help="most variants a kernel")
    parser.add_argument("--only", action="append", metavar="KERNEL")
    parser.add_argument("--jobs", type=_positive, help="compilers at once")
    return parser


def _step(text: str) -> str:
    if text not in (known := [_SMOKE, *STEPS]):
        raise argparse.ArgumentTypeError(f"`{text}` is none of {', '.join(known)}")
    return text


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a positive whole number")
    return int(text)


def _benchmark(options: argparse.Namespace, deadline: float) -> int:
    pack = _chosen(read_pack(options.pack), options.only, options.budget)
    wanted, output = options.steps or _USUAL_STEPS, BenchmarkFiles(options.out)
    if options.resume:  # first, so that whatever goes wrong, the output holds all so far
        output.take_over(BenchmarkFiles(options.resume))
    if not (target := probe_gpu()):
        raise ToolError("there is no GPU", hint="Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")
    if "sanitize" in wanted:
        find_sanitizer()
    print(f"{target.device} ({target.architecture}): {len(pack.kernels)} kernel(s)", flush=True)
    if pack.architecture != target.architecture:
        print(f"warning: the variants were planned for {pack.architecture}", flush=True)
    jobs = options.jobs or max(1, len(allowed_cores()) - _CORES_FOR_TIMING)
    with Machine(target, jobs, deadline) as machine:
        if _SMOKE in wanted:
            smoke_test(machine)
            print("The smoke test passed.", flush=True)
        steps = Steps(machine, pack, output)
        outcomes = [step(steps) for name, step in STEPS.items() if name in wanted]
    print("", *steps.report, sep="\n")
    return 0 if all(outcomes) else 1


def _chosen(pack: Pack, only: Sequence[str] | None, budget: int | None) -> Pack:
    names = [kernel.name for kernel in pack.kernels]
    for name in only or ():
        if name not in names:
            raise ConfigError(f"no kernel is called `{name}`", hint=f"Known: {', '.join(names)}.")
    kept = set(only or names)
    kernels = (_within(budget, kernel) for kernel in pack.kernels if kernel.name in kept)
    groups = (group for group in pack.groups if kept.issuperset(group.kernels))
    return replace(pack, kernels=tuple(kernels), groups=tuple(groups))


def _within(budget: int | None, kernel: PackedKernel) -> PackedKernel:
    beyond = (
        [one.name for one in kernel.variants if not one.is_as_written][budget:] if budget else []
    )
    return replace(kernel, variants=tuple(v for v in kernel.variants if v.name not in beyond))


if __name__ == "__main__":
    sys.exit(main())
