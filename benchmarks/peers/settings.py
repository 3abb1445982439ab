"""What the Snakefile is asked to do."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError, UserError
from tilewright.problem.expressions import nearest

DEFAULT_SUITE = Path(__file__).parents[1] / "workloads"

_KEYS = ("suite", "only", "out", "tuned", "pocl", "data")


@dataclass(frozen=True)
class Settings:
    suite: Path
    kernels: tuple[str, ...]
    out: Path
    results: Path
    reuses_winners: bool
    pocl: Path | None
    data: Path | None  # holds spaces/

    def tuning_arguments(self) -> list[str]:
        only = [f"--only={kernel}" for kernel in self.kernels]
        return [str(self.suite / "config.yaml"), "--target=cpu", f"--results={self.results}", *only]

    def timing_arguments(self) -> list[str]:
        options = [f"--only={kernel}" for kernel in self.kernels]
        options += [f"--pocl={self.pocl}"] if self.pocl else []
        return [str(self.suite), str(self.results), str(self.out), *options]


def settings_or_exit(config: Mapping[str, Any]) -> Settings:
    """Snakemake would wrap the error in a traceback."""
    try:
        return read_settings({key: str(value) for key, value in config.items()})
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def read_settings(given: Mapping[str, str]) -> Settings:
    for key in given:
        if key not in _KEYS:
            raise ConfigError(f"unknown setting `{key}`", hint=nearest(key, _KEYS))
    suite = Path(given.get("suite", DEFAULT_SUITE)).resolve()
    known = load_config(suite / "config.yaml").kernels
    kernels = tuple(dict.fromkeys(given["only"].split(",") if "only" in given else known))
    for name in kernels:
        if name not in known:
            raise ConfigError(f"{suite} has no kernel `{name}`", hint=nearest(name, known))
    for name in kernels:
        if not any((suite / file).is_file() for file in ("reference.py", f"{name}.c")):
            raise ConfigError(f"{suite} has neither reference.py nor {name}.c")
    if "tuned" in given and not Path(given["tuned"]).is_dir():
        raise ConfigError(f"there is no results folder at {given['tuned']}")
    out = Path(given.get("out", Path("results", "benchmarks", suite.name))).absolute()
    results = Path(given.get("tuned", out / "tuned")).absolute()
    pocl = Path(given["pocl"]).absolute() if "pocl" in given else None
    data = Path(given["data"]).absolute() if "data" in given else None
    if data and not (data / "spaces").is_dir():
        raise ConfigError(f"{data} has no folder spaces")
    return Settings(suite, kernels, out, results, "tuned" in given, pocl, data)
