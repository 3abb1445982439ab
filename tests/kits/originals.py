"""References made from a kernel's text, for any test."""

import json
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from tilewright.config.load import load_config
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.pipeline.stages.parse import parse_spec
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec, Tolerance
from tilewright.verify.original.programs import ProgramReference
from tilewright.verify.original.reference import Reference


@cache
def scratch():
    """One folder for the whole test process, so that the emulator is built once."""
    return tempfile.TemporaryDirectory(prefix="tilewright-tests-")


def shared_cache():
    return Path(scratch().name) / "cache"


def reference_for(
    text, *, scalars, launch, arrays, language="cuda", relaxed=True, seed=0, entry=None
):
    """`launch` and `arrays` are written as in the YAML config."""
    folder = Path(tempfile.mkdtemp(dir=scratch().name))
    source = folder / ("kernel.cl" if language == "opencl" else "kernel.cu")
    source.write_text(text)
    parsed = parse_kernel(source, entry)
    spec = KernelSpec(
        name=folder.name,
        source=source,
        scalars=scalars,
        launch=LaunchSpec(**{key: _texts(value) for key, value in launch.items()}),
        arrays={name: _array_spec(**fields) for name, fields in arrays.items()},
        relaxed=relaxed,
    )
    original = Original(
        source, parsed.entry, language, adapter=parsed.adapter, cache=shared_cache()
    )
    return Reference(original, parsed.kernel, spec, seed, shared_cache())


def program_reference(files, entry, scalars, arrays):
    """`files` are texts by name, and the rest is written as in the YAML config."""
    folder = Path(tempfile.mkdtemp(dir=scratch().name))
    for name, text in files.items():
        (folder / name).write_text(text)
    section = {"source": list(files), "entry": entry, "scalars": scalars, "arrays": arrays}
    (folder / "config.yaml").write_text(json.dumps({"kernels": {folder.name: section}}))
    spec, cache = load_config(folder / "config.yaml").spec(folder.name), shared_cache()
    parsed, _ = parse_spec(spec)
    original = Original(spec.source, parsed.entry, "cuda", adapter=parsed.adapter, cache=cache)
    original = replace(original, is_program=True, kernel_sources=spec.kernel_sources)
    return ProgramReference(original, parsed.kernel, spec, 0, cache)


def at_sizes(reference, scalars):
    """The same original and config, with other values of some scalars."""
    spec = replace(reference.spec, scalars={**reference.spec.scalars, **scalars})
    return Reference(reference.original, reference.kernel, spec, 0, reference.cache)


def _array_spec(shape, file=None, fill=None, range=None, tolerance=None, offset=None, absent=False):
    tolerance = tolerance and Tolerance(**tolerance)
    contents = file, _texts(fill), _texts(range)
    return ArraySpec(_texts(shape), *contents, tolerance, _texts(offset), absent)


def _texts(value):
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    return None if value is None else str(value)
