"""What a run is asked to do: the config, narrowed by its options."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tilewright.backends import describe_target, target_class, target_classes
from tilewright.backends.interface.target import Settings, Target
from tilewright.config.load import Config, check_target, load_config
from tilewright.config.model import MAX_BUDGET
from tilewright.diagnostics import ConfigError, UserError
from tilewright.pipeline.graph import Graph
from tilewright.pipeline.includes import reach_of
from tilewright.pipeline.workspace import Workspace
from tilewright.problem.expressions import evaluate_integer, nearest
from tilewright.records.layout import kernel_behind
from tilewright.tune.search.rounds import Budget


@dataclass(frozen=True)
class Options:
    config: Path
    results: Path
    targets: Sequence[str] = ()  # this and the rest override the config
    only: Sequence[str] = ()
    budget: str | None = None  # an expression


@dataclass(frozen=True)
class Resources:
    """What there is to run jobs with."""

    cores: int
    slots: int | None = None  # how many jobs a cluster may run at once
    probe: Mapping[str, str] = field(default_factory=dict)  # what a profile asks for that job


@dataclass(frozen=True)
class Run:
    config_file: Path
    config: Config
    workspace: Workspace
    kernels: tuple[str, ...]
    targets: Mapping[str, Target | None]  # as seen from the machine that starts the run, if at all
    settings: Mapping[str, Settings]  # for each target
    budget: Budget
    resources: Resources

    @cached_property
    def graph(self) -> Graph:
        cores = {name: self._timing_cores(machine) for name, machine in self.targets.items()}
        shards = self.budget.shards(self.resources.slots)
        sharing = self.config.sharing.values()
        groups = {s.name: list(s.kernels) for s in sharing if set(s.kernels) <= set(self.kernels)}
        sizes = [name for name in self.config.sizes if kernel_behind(name) in self.kernels]
        specs = map(self.config.spec, [*self.kernels, *sizes])
        return Graph(
            kernels=[*self.kernels, *sizes],
            timing_cores=cores,
            rounds=self.budget.rounds,
            shards=shards,
            groups=groups,
            by_architecture=[spec.name for spec in specs if reach_of(spec).may_test_architecture],
        )

    def _timing_cores(self, machine: Target | None) -> int:
        """A job that times takes every core, so that no other job runs beside it."""
        return self.resources.cores if machine and machine.has_device else 1


def plan_run(options: Options, resources: Resources) -> Run:
    """Writes nothing. From here on, every path is absolute."""
    config_file, workspace = options.config, Workspace(options.results.resolve())
    config = load_config(config_file, workspace.results)
    kernels = tuple(dict.fromkeys(options.only or config.kernels))
    for name in kernels:
        if name not in config.kernels:
            hint = nearest(name, config.kernels)
            raise ConfigError(f"{config_file} has no kernel `{name}`", hint=hint)
    budget = evaluate_integer(str(config.budget) if options.budget is None else options.budget, {})
    if not 1 <= budget <= MAX_BUDGET:
        raise ConfigError(f"the budget is {budget}, but must be from 1 to {MAX_BUDGET}")
    targets = options.targets or config.targets or _installed_targets()
    for target in targets:
        check_target(target)
    kinds = {target: target_class(target) for target in targets}
    own = {t: kind.read_settings(config.backends.get(kind.kind, {})) for t, kind in kinds.items()}
    return Run(
        config_file=config_file.absolute().parent.resolve() / config_file.name,
        config=config,
        workspace=workspace,
        kernels=kernels,
        targets={target: _describe(target, own[target], resources) for target in targets},
        settings=own,
        budget=Budget(budget, config.seconds, learns=config.strategy == "surrogate"),
        resources=resources,
    )


def _describe(name: str, settings: Settings, resources: Resources) -> Target | None:
    """A login node needs no compiler and no device: the probe tells what its own node lacks."""
    try:
        return describe_target(name, resources.cores, settings)
    except UserError:
        if resources.slots is None:
            raise
        return None


def _installed_targets() -> tuple[str, ...]:
    lacking = {kind.kind: kind.missing_extra() for kind in target_classes() if kind.is_default}
    for name, extra in lacking.items():
        if extra:
            note = f"skipping the target {name}, which needs: pip install 'tilewright[{extra}]'"
            print(f"note: {note}", file=sys.stderr)
    return tuple(name for name, extra in lacking.items() if not extra)
