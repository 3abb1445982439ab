"""Finds a winner in a results folder, and builds it for the device that is present."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from tilewright.backends import target_class
from tilewright.diagnostics import ConfigError, ToolError
from tilewright.export.call import TunedKernel
from tilewright.export.origin import Origin, stored_origin
from tilewright.export.staleness import refuse_damaged, refuse_outdated
from tilewright.launcher.manifest import MANIFEST, Manifest, read_manifest
from tilewright.problem.expressions import nearest
from tilewright.records.layout import TargetFiles
from tilewright.workers.errors import CompileError


def load_winner(results: str | PathLike[str], kernel: str, target: str) -> TunedKernel:
    files = _find(Path(results), kernel, target)
    refuse_outdated(files)
    return load_best(files.best)


def _for_architecture(manifest: Manifest, origin: Origin, present: str) -> Manifest:
    """A kernel that tests the architecture may be another kernel on this GPU."""
    winners = [w for w in manifest.winners if present in origin.architectures[w.architecture]]
    if not winners:
        tuned = ", ".join(sorted({winner.architecture for winner in manifest.winners}))
        raise ConfigError(
            f"`{origin.kernel}` tests `__CUDA_ARCH__` and was tuned for {tuned}, not {present}",
            hint="Run Tilewright on this GPU.",
        )
    return replace(manifest, winners=tuple(winners))


def load_best(best: Path) -> TunedKernel:
    """Any folder that is laid out like `best/`."""
    return _built(best, checked_manifest(best))


def unbuilt(best: Path, manifest: Manifest) -> TunedKernel:
    """Each of its sources is built when it is first run."""
    loader = target_class(manifest.interface.target).loader()
    return TunedKernel(manifest.interface, loader(best, manifest))


def checked_manifest(best: Path) -> Manifest:
    """With the winners that suit the device which is present."""
    manifest, origin = read_manifest(best), stored_origin(best)
    refuse_damaged(best, manifest.winners)
    loader = target_class(manifest.interface.target).loader()
    if origin and origin.architectures and (present := loader.present_architecture()):
        manifest = _for_architecture(manifest, origin, present)
    return manifest


def load_flat(best: Path) -> TunedKernel:
    """As `load_best`, but with the IR's parameters: no struct or global, and records as words."""
    manifest = read_manifest(best)
    parameters = tuple(replace(p, origin="", members=()) for p in manifest.interface.parameters)
    interface = replace(manifest.interface, parameters=parameters, arguments=())
    return _built(best, replace(manifest, interface=interface))


def _built(best: Path, manifest: Manifest) -> TunedKernel:
    try:
        kernel = unbuilt(best, manifest)
        kernel.device.build_all()
    except (CompileError, FileNotFoundError) as error:
        raise ToolError(f"the winner in {best} does not build here", hint=str(error)) from None
    return kernel


def _find(results: Path, kernel: str, target: str) -> TargetFiles:
    if not results.is_dir():
        raise ConfigError(f"there is no results folder at {results.absolute()}")
    found = sorted(
        path.relative_to(results).parts[:2] for path in results.glob(f"*/*/best/{MANIFEST}")
    )
    if (kernel, target) in found:
        return TargetFiles(results, kernel, target)
    if targets := [other for name, other in found if name == kernel]:
        hint = f"It has one for: {', '.join(targets)}."
    elif kernel in (path.name for path in results.iterdir()):
        hint = "Its tuning failed or did not finish. The report says why."
    else:
        hint = nearest(kernel, [name for name, _ in found])
    raise ConfigError(f"{results} has no winner of `{kernel}` for `{target}`", hint=hint)
