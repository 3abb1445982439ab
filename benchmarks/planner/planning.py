"""Times the planner on the workloads, the sample programs, and a large kernel and program.

The kernel has 30 arrays and 10 loop nests, and the program has 30 kernels. A program's time
includes making its variants, since that is when its kernels are planned.
"""

import time
from collections.abc import Collection, Iterator
from pathlib import Path

from tilewright.backends import describe_target
from tilewright.config.load import load_config
from tilewright.pipeline.stages.parse import parse_spec
from tilewright.problem.binding import bind

from planner.cases import SAMPLES, WORKLOADS
from planner.comparison import GPU
from planner.many_kernels import many_kernels
from planner.many_nests import many_nests
from planner.rows import Planning

_SIZES = {"cpu": ("config.yaml", 1 << 16), GPU: ("config-gpu.yaml", 1 << 22)}


def time_planning(only: Collection[str], cores: int, scratch: Path) -> Iterator[Planning]:
    for name, (config, points) in _SIZES.items():
        target = describe_target(name, cores)
        specs = [*load_config(WORKLOADS / config).kernels.values()]
        specs.append(many_nests(scratch, 10, points, rows=96, width=32))
        specs += load_config(SAMPLES / "config.yaml").kernels.values()
        for spec in [*specs, many_kernels(scratch, 30, reach=3, rows=2000, cols=4000)]:
            if only and spec.name not in only:
                continue
            problem = bind(parse_spec(spec)[0].kernel, spec)
            start = time.process_time()
            plans = target.scheduler.plans(problem)
            if spec.is_program:
                target.scheduler.variants(problem, plans)
            seconds = time.process_time() - start
            greedy = target.scheduler.plans(problem, "greedy")[0]
            proven = sum(plan.solver_status == "optimal" for plan in plans)
            status, ratio = plans[0].solver_status, greedy.predicted_ms / plans[0].predicted_ms
            yield Planning(spec.name, name, seconds, len(plans), status, proven, ratio)
