"""Tunes a mechanism's kernels as a user would."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


def tune(
    mechanism: Path,
    quantities: Sequence[str],
    points: int,
    settings: Mapping[str, object],
    out: Path,
) -> Path:
    """The results folder. Each kernel is named after its quantity. Finished work is kept."""
    entry = {"mechanism": str(mechanism.resolve()), "scalars": {"N": points}}
    kernels = {quantity: entry | {"quantity": quantity} for quantity in quantities}
    config, results = out / "config.yaml", out / "results"
    out.mkdir(parents=True, exist_ok=True)
    config.write_text(json.dumps({**settings, "kernels": kernels}, indent=1))
    command = [sys.executable, "-m", "tilewright", "run", str(config), "--results", str(results)]
    if subprocess.run(command).returncode:
        sys.exit("error: the tuning failed")
    return results
