"""What the Snakefile is asked to do: the config, narrowed by the command line."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tilewright.backends import describe_target, target_class, target_classes
from tilewright.backends.interface.target import Settings, Target
from tilewright.config.load import Config, check_target, load_config
from tilewright.config.model import MAX_BUDGET
from tilewright.diagnostics import ConfigError, UserError
from tilewright.pipeline.graph import Graph
from tilewright.pipeline.includes import reach_of
from tilewright.problem.expressions import evaluate_integer, nearest
from tilewright.tune.search.rounds import Budget

DEFAULT_CONFIG = "config/config.yaml"

_SETTINGS = ("file", "results", "budget", "targets", "only")


@dataclass(frozen=True)
class Means:
    """What Snakemake has to run jobs with."""

    cores: int
    slots: int | None = None  # how many jobs a cluster may run at once
    probe: Mapping[str, str] = field(default_factory=dict)  # what a profile asks for that job


@dataclass(frozen=True)
class Run:
    config_file: Path
    config: Config
    results: Path
    kernels: tuple[str, ...]
    targets: Mapping[str, Target | None]  # as seen from the machine that starts the run, if at all
    settings: Mapping[str, Settings]  # for each target
    budget: Budget
    means: Means

    @cached_property
    def graph(self) -> Graph:
        cores = {name: self._timing_cores(machine) for name, machine in self.targets.items()}
        shards = self.budget.shards(self.means.slots)
        sharing = self.config.sharing.values()
        groups = {s.name: list(s.kernels) for s in sharing if set(s.kernels) <= set(self.kernels)}
        specs = map(self.config.kernels.__getitem__, self.kernels)
        return Graph(
            results=self.results,
            kernels=list(self.kernels),
            timing_cores=cores,
            rounds=self.budget.rounds,
            shards=shards,
            groups=groups,
            by_architecture=[spec.name for spec in specs if reach_of(spec).may_test_architecture],
        )

    def _timing_cores(self, machine: Target | None) -> int:
        """A job that times takes every core, so that no other job runs beside it."""
        return self.means.cores if machine and machine.has_device else 1


def plan_run(settings: Mapping[str, Any], config_files: list[Path], means: Means) -> Run:
    """`settings` are Snakemake's `--config`, and `config_files` its `--configfile`."""
    for key in settings:
        if key not in _SETTINGS:
            raise ConfigError(f"unknown setting `{key}`", hint=nearest(key, _SETTINGS))
    given = config_files[-1] if config_files else DEFAULT_CONFIG
    config_file = Path(_single(settings.get("file", given)))
    results = Path(_single(settings.get("results", "results"))).resolve()
    config = load_config(config_file, results)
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
    kinds = {target: target_class(target) for target in targets}
    own = {t: kind.read_settings(config.backends.get(kind.kind, {})) for t, kind in kinds.items()}
    return Run(
        config_file=config_file.absolute().parent.resolve() / config_file.name,
        config=config,
        results=results,
        kernels=kernels,
        targets={target: _describe(target, own[target], means) for target in targets},
        settings=own,
        budget=Budget(budget, config.seconds, learns=config.strategy == "surrogate"),
        means=means,
    )


def _describe(name: str, settings: Settings, means: Means) -> Target | None:
    """A login node needs no compiler and no device: the probe tells what its own node lacks."""
    try:
        return describe_target(name, means.cores, settings)
    except UserError:
        if means.slots is None:
            raise
        return None


def _single(setting: Any) -> str:
    """`tilewright run` wraps each value in a list, which keeps Snakemake from guessing its type."""
    return str(setting[0] if isinstance(setting, list) else setting)


def _listed(setting: Any) -> tuple[str, ...]:
    """A list, or one text with commas."""
    names = setting if isinstance(setting, list) else str(setting).split(",")
    return () if setting is None else tuple(dict.fromkeys(map(str, names)))


def _installed_targets() -> tuple[str, ...]:
    lacking = {kind.kind: kind.missing_extra() for kind in target_classes() if kind.is_default}
    for name, extra in lacking.items():
        if extra:
            note = f"skipping the target {name}, which needs: pip install 'tilewright[{extra}]'"
            print(f"note: {note}", file=sys.stderr)
    return tuple(name for name, extra in lacking.items() if not extra)
