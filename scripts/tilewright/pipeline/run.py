"""What the Snakefile is asked to do: the config, narrowed by the command line."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright.config.expressions import evaluate_integer, nearest
from tilewright.config.load import Config, check_target, load_config
from tilewright.config.model import MAX_BUDGET
from tilewright.diagnostics import ConfigError, ToolError
from tilewright.pipeline.workspace import read_receipt, work_folder
from tilewright.targets import CpuTarget, CudaTarget, Target
from tilewright.targets.cpu import with_settings
from tilewright.targets.probe import describe_target
from tilewright.targets.toolchain import nvrtc_bindings
from tilewright.tune.rounds import round_totals, shards_per_round

DEFAULT_CONFIG = "config/config.yaml"

_SETTINGS = ("file", "results", "budget", "targets", "only")


@dataclass(frozen=True)
class Run:
    config_file: Path
    config: Config
    results: Path
    kernels: tuple[str, ...]
    targets: Mapping[str, Target]  # as seen from the machine that starts the run
    budget: int
    cores: int

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(kernel, target) for kernel in self.kernels for target in self.targets]

    @property
    def rounds(self) -> int:
        return len(round_totals(self.budget))

    @property
    def shards(self) -> range:
        return range(shards_per_round(self.budget))

    def timing_cores(self, target: str) -> int:
        """A job that times takes every core, so that no other job runs beside it."""
        machine = self.targets[target]
        has_gpu = isinstance(machine, CudaTarget) and machine.present
        return self.cores if has_gpu or isinstance(machine, CpuTarget) else 1

    def exit_status(self) -> int:
        """0 if no kernel failed, 2 if one's config was wrong, else 1."""
        folders = [work_folder(*pair) for pair in self.pairs] + list(map(work_folder, self.kernels))
        receipts = (path for folder in folders for path in (self.results / folder).glob("*.done"))
        failures = [failure for path in receipts if (failure := read_receipt(path).failure)]
        return max((2 if failure.in_config else 1 for failure in failures), default=0)


def plan_run(settings: Mapping[str, Any], config_files: list[Path], cores: int) -> Run:
    """`settings` are Snakemake's `--config`, and `config_files` its `--configfile`."""
    for key in settings:
        if key not in _SETTINGS:
            raise ConfigError(f"unknown setting `{key}`", hint=nearest(key, _SETTINGS))
    given = config_files[-1] if config_files else DEFAULT_CONFIG
    config_file = Path(_single(settings.get("file", given)))
    config = load_config(config_file)
    kernels = _listed(settings.get("only")) or tuple(config.kernels)
    for name in kernels:
        if name not in config.kernels:
            hint = nearest(name, config.kernels)
            raise ConfigError(f"{config_file} has no kernel `{name}`", hint=hint)
    budget = evaluate_integer(_single(settings.get("budget", config.budget)), {})
    if not 1 <= budget <= MAX_BUDGET:
        raise ConfigError(f"the budget is {budget}, but must be from 1 to {MAX_BUDGET}")
    targets = _listed(settings.get("targets")) or config.targets or _installed_targets()
    for target in targets:
        check_target(target)
    return Run(
        config_file=config_file.absolute(),
        config=config,
        results=Path(_single(settings.get("results", "results"))).absolute(),
        kernels=kernels,
        targets={target: _describe(target, config, cores) for target in targets},
        budget=budget,
        cores=cores,
    )


def _describe(name: str, config: Config, cores: int) -> Target:
    target = describe_target(name, cores, config.dsp_description)
    return with_settings(target, config.cpu) if isinstance(target, CpuTarget) else target


def _single(setting: Any) -> str:
    """`tilewright run` wraps each value in a list, which keeps Snakemake from guessing its type."""
    return str(setting[0] if isinstance(setting, list) else setting)


def _listed(setting: Any) -> tuple[str, ...]:
    """A list, or one text with commas."""
    names = setting if isinstance(setting, list) else str(setting).split(",")
    return () if setting is None else tuple(dict.fromkeys(map(str, names)))


def _installed_targets() -> tuple[str, ...]:
    try:
        nvrtc_bindings()
    except ToolError:
        note = "note: skipping the target cuda, which needs: pip install 'tilewright[cuda]'"
        print(note, file=sys.stderr)
        return ("cpu",)
    return ("cpu", "cuda")
