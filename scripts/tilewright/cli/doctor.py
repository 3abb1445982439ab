"""`tilewright doctor`: what this machine can do, and what is missing."""

import shutil
from importlib.util import find_spec

from tilewright.diagnostics import ToolError, UserError


def doctor() -> None:
    """Say what this machine can do, and what to install for the rest."""
    from tilewright.backends import target_classes

    abilities = [ability for kind in target_classes() for ability in kind.abilities().items()]
    for name, examine in (*abilities, ("chemistry", _chemistry), ("slurm", _slurm)):
        try:
            verdict, text = "ready", examine()
        except UserError as error:
            verdict, text = "missing", str(error).replace("\n", "\n" + " " * 20)
        print(f"{name:<10} {verdict:<8} {text}")


def _chemistry() -> str:
    _require("cantera", "chemistry")
    return "Cantera reads mechanisms"


def _slurm() -> str:
    _require("snakemake_executor_plugin_slurm", "slurm")
    if not shutil.which("sbatch"):
        raise ToolError("There is no `sbatch` here, so jobs run on this machine.")
    return "jobs can be submitted with `sbatch`"


def _require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise ToolError(f"Install the `{extra}` extra: pip install 'tilewright[{extra}]'.")
