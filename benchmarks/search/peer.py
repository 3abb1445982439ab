"""Kernel Tuner's strategies with their default options, in its simulation mode."""

import json
import random
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from kernel_tuner import tune_kernel
from kernel_tuner.interface import Options, strategy_map
from kernel_tuner.util import TuningBudget
from tilewright.tune.formats.truncated_json import read_json


class Simulation:
    """Kernel Tuner reads the cache and builds its space once, and hands them to `tune`."""

    def __init__(self, path: Path) -> None:
        content, _ = read_json(path)
        names, cache = content["tune_params_keys"], content["cache"]
        for entry in cache.values():
            entry.pop("times", None)
        recorded = {tuple(entry[name] for name in names) for entry in cache.values()}

        def is_recorded(*values: Any) -> bool:
            setting = (
                values[0] if isinstance(values[0], dict) else dict(zip(names, values, strict=True))
            )
            return tuple(setting[name] for name in names) in recorded

        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            (copy := Path(folder) / "cache.json").write_text(json.dumps(content))
            tune_kernel(
                *(content["kernel_name"], f"__global__ void {content['kernel_name']}() {{}}"),
                *(
                    content["problem_size"],
                    [],
                    {name: content["tune_params"][name] for name in names},
                ),
                restrictions=is_recorded,
                cache=str(copy),
                strategy=self,
                simulation_mode=True,
                quiet=True,
            )

    def tune(self, space: Any, runner: Any, options: Any) -> list[Any]:
        self._space, self._runner, self._options = space, runner, options
        if space.size != len(options.cache):
            raise ValueError(f"Kernel Tuner sees {space.size} of {len(options.cache)} points")
        return []

    def best_ms(self, strategy: str, budget: int, seed: int) -> float:
        """Only distinct configurations count against the budget."""
        random.seed(seed)
        np.random.seed(seed)
        options = self._options
        options.update(budget=TuningBudget(None, budget), max_fevals=budget, strategy=strategy)
        options.update(seed=seed)
        options.strategy_options = Options(max_fevals=budget)
        visited = self._runner.visited_results
        visited.clear()
        with warnings.catch_warnings(action="ignore"):
            strategy_map[strategy].tune(self._space, self._runner, options)
        assert len(visited) <= budget
        times = (options.cache[key].get("time") for key in visited)
        return min((ms for ms in times if isinstance(ms, float)), default=np.inf)
