"""A run's options, as the settings of Snakemake's `--config`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.pipeline.prepare.run import Options, Run
from tilewright.problem.expressions import nearest

_SETTINGS = ("file", "results", "budget", "targets", "only")


def options_of(settings: Mapping[str, Any]) -> Options:
    for key in settings:
        if key not in _SETTINGS:
            raise ConfigError(f"unknown setting `{key}`", hint=nearest(key, _SETTINGS))
    return Options(
        config=Path(_single(settings.get("file", "config/config.yaml"))),
        results=Path(_single(settings.get("results", "results"))),
        targets=_listed(settings.get("targets")),
        only=_listed(settings.get("only")),
        budget=_single(settings["budget"]) if "budget" in settings else None,
    )


def settings_of(run: Run) -> list[str]:
    """Each value is a list, which keeps Snakemake from guessing its type."""
    settings = {"file": [str(run.config_file)], "results": [str(run.workspace.results)]}
    settings |= {"budget": [str(run.budget.variants)]}
    settings |= {"targets": list(run.targets), "only": list(run.kernels)}
    return [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]


def _single(setting: Any) -> str:
    return str(setting[0] if isinstance(setting, list) else setting)


def _listed(setting: Any) -> list[str]:
    """A list, or one text with commas."""
    names = setting if isinstance(setting, list) else str(setting).split(",")
    return [] if setting is None else list(map(str, names))
