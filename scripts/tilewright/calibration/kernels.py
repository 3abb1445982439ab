"""Reads the kernel that was timed, from a config or a T1 file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.drafting.t1.arguments import named_arguments
from tilewright.drafting.t1.config import read_t1
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Kernel
from tilewright.pipeline.stages.parse import parse_spec
from tilewright.problem.binding import MismatchError, bind, count
from tilewright.problem.expressions import BLANK, nearest
from tilewright.problem.macros import at_architecture
from tilewright.problem.spec import ArraySpec, KernelSpec
from tilewright.records.files import repr_digest, write_text
from tilewright.verify.chemistry.reference import OneThreadPerPoint
from tilewright.verify.original.reference import Reference

_LEAST_DRAWN = 4096  # elements, as public T1 files give 1 for sizes that their scripts supply


@dataclass(frozen=True)
class KernelFile:
    path: Path
    specs: Mapping[str, KernelSpec]
    t1_entry: Mapping[str, Any] | None = None  # whose arguments are not in the spec yet

    def name_for(self, recording: Path, wanted: str | None) -> str:
        """Our own measurements lie in a folder that is named after their kernel."""
        folder = recording.absolute().parent.parent.name
        if found := [it for it in (folder, wanted) if it and it in self.specs]:
            return found[0]
        if len(self.specs) == 1:
            return next(iter(self.specs))
        if wanted:
            cause = f"{self.path} has no kernel `{wanted}`"
            raise ConfigError(cause, hint=nearest(wanted, self.specs))
        cause = f"{self.path} has several kernels: {', '.join(self.specs)}"
        raise ConfigError(cause, hint="Pick one with --kernel.")

    def reference(self, name: str, architecture: int, cache: Path) -> Reference:
        spec = at_architecture(self.specs[name], architecture)
        if spec.source_text is not None:
            write_text(spec.source, spec.source_text)
        parsed, notes = parse_spec(spec)
        spec, kernel = (
            replace(spec, scalars={**spec.scalars, **(notes.scalars or {})}),
            parsed.kernel,
        )
        try:
            spec = _with_arguments(spec, kernel, self.t1_entry) if self.t1_entry else spec
            bind(kernel, spec)
        except MismatchError as error:
            raise ConfigError(f"{self.path}: {error}") from None
        original: Original
        if kernel.language == "generated":
            original = OneThreadPerPoint(spec.source, parsed.entry, "cuda", kernel=kernel)
        else:
            named = spec.source, parsed.entry, kernel.language, spec.include, spec.define
            original = Original(*named, parsed.adapter, bool(notes.refusal), architecture)
        return Reference(original, kernel, spec, 0, cache)


def read_kernel_file(path: Path, cache: Path) -> KernelFile:
    folder = cache / "kernels" / repr_digest(path.absolute())
    if path.suffix.lower() != ".json":
        config = load_config(path, folder)
        return KernelFile(path, {**config.kernels, **config.sizes})
    ((name, entry),) = read_t1(path)["kernels"].items()
    # The recording says which settings there are, so the space need not be built.
    own = {key: it for key, it in entry.items() if key not in ("scalars", "arrays", "constraints")}
    own["parameters"] = {macro: values[:1] for macro, values in entry.get("parameters", {}).items()}
    own["source"] = str(Path(entry["source"]).absolute())
    own["include"] = [str(Path(it).absolute()) for it in entry.get("include", [])]
    write_text(copy := folder / "config.yaml", yaml.safe_dump({"kernels": {name: own}}))
    try:
        return KernelFile(path, load_config(copy, folder).kernels, entry)
    except ConfigError as error:
        raise ConfigError(
            f"{path}: {error.cause.splitlines()[0].split(f'{name}.', 1)[-1]}"
        ) from None


def _with_arguments(spec: KernelSpec, kernel: Kernel, entry: Mapping[str, Any]) -> KernelSpec:
    scalars, arrays = named_arguments(kernel, entry).values()
    for name, value in scalars.items():
        if not isinstance(value, int | float):
            raise MismatchError((), f"the scalar `{name}` has no number as its `FillValue`")
    specs = {name: _array(given, spec) for name, given in arrays.items()}
    return replace(spec, scalars={**spec.scalars, **scalars}, arrays=specs)


def _array(given: Mapping[str, Any], spec: KernelSpec) -> ArraySpec:
    """Contents that the file takes from a script are drawn."""
    length = count(str(given["shape"][0]), spec.scalars)
    if given.get("fill", BLANK) != BLANK:
        return ArraySpec((str(length),), fill=str(given["fill"]))
    return ArraySpec((str(length if length > 1 else _LEAST_DRAWN),))
