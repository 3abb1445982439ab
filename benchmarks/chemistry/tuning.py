"""Tunes a mechanism's kernels as a user would."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def tune(
    mechanism: Path, quantities: Sequence[str], points: int, target: str, budget: int, out: Path
) -> Path:
    """The results folder. Each kernel is named after its quantity. Finished work is kept."""
    entry = {"mechanism": str(mechanism.resolve()), "scalars": {"N": points}}
    kernels = {quantity: entry | {"quantity": quantity} for quantity in quantities}
    config, results = out / "config.yaml", out / "results"
    out.mkdir(parents=True, exist_ok=True)
    settings = {"targets": [target], "budget": budget, "kernels": kernels}
    config.write_text(json.dumps(settings, indent=1))
    command = [sys.executable, "-m", "tilewright", "run", str(config), "--results", str(results)]
    if subprocess.run(command).returncode:
        sys.exit("error: the tuning failed")
    return results
