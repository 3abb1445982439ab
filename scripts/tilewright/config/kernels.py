"""Makes a kernel's spec from its entry, which gives a file, a text or a mechanism."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from tilewright.config.baseline import with_baseline
from tilewright.config.cuda_options import cuda_option
from tilewright.config.entries import Entry, check_identifier, existing
from tilewright.config.model import KernelSection
from tilewright.config.programs import check_kind, source_files
from tilewright.config.spellings import MacroSpellings
from tilewright.diagnostics import ConfigError
from tilewright.problem.binding import count
from tilewright.problem.expressions import names_in, nearest
from tilewright.problem.macros import read_source, without_definitions
from tilewright.problem.spec import (
    ONCE,
    ArraySpec,
    KernelSpec,
    LaunchSpec,
    MacroSpec,
    MechanismSpec,
    Planner,
)
from tilewright.records.layout import size_name, source_folder

SPECIES = "species"  # in a chemistry kernel's shapes; only its mechanism can say how many

_ORIGINS = ("source", "source_text", "mechanism")
_FOR_MECHANISMS = ("thermo", "transport", "phase", "quantity", "quasi_steady")
_FOR_SOURCES = (
    *("entry", "include", "define", "launch", "arrays"),
    *("parameters", "constraints", "transforms", "implied"),
)
_POINTS_IN_A_BLOCK = "128"


def kernel_spec(
    entry: Entry, section: KernelSection, planner: Planner, results: Path, name: str = ""
) -> KernelSpec:
    """`name` replaces the entry's own."""
    name = name or entry.name
    given = [key for key in _ORIGINS if getattr(section, key) is not None]
    with entry.at(*given[1:2]):
        if len(given) != 1:
            raise ConfigError("give one of `source`, `source_text` and `mechanism`")
    for key in _FOR_SOURCES if section.mechanism else _FOR_MECHANISMS:
        if key in section.model_fields_set:
            with entry.at(key):
                raise ConfigError(f"this key doesn't go with `{given[0]}`")
    if section.mechanism:
        spec = _chemistry(entry, section, section.mechanism)
    else:
        spec = _written(entry, section, source_folder(results, name))
    for key in ("fixed", "implied"):
        with entry.at(key):
            for scalar in getattr(section, key):
                _require_scalar(scalar, spec.scalars)
    options = {}  # As with a compiler, the last of a kind counts.
    for number, text in enumerate(section.cuda_options):
        with entry.at("cuda_options", number):
            option = cuda_option(text)
        options[option.partition("=")[0]] = option
    spec = replace(spec, name=name, fixed=tuple(sorted(set(section.fixed))))
    spec = replace(spec, cuda_options=tuple(options.values()))
    spec = replace(spec, implied=tuple(dict.fromkeys(section.implied)))
    return replace(spec, relaxed=section.math == "relaxed", planner=section.planner or planner)


def specs_at_other_sizes(
    entry: Entry, section: KernelSection, spec: KernelSpec, results: Path
) -> Iterator[KernelSpec]:
    """One for each of `sizes` that differs from the others. Each is tuned on its own."""
    seen = [spec.scalars]
    for number, texts in enumerate(section.sizes):
        for name in texts:
            with entry.at("sizes", number, name):
                _require_scalar(name, section.scalars)
        changed = section.model_copy(update={"scalars": section.scalars | texts})
        own = replace(entry, size=number)
        scalars = own.scalars(changed.scalars)
        if (values := {**spec.scalars, **scalars}) not in seen:
            seen.append(values)
            name = size_name(spec.name, {name: scalars[name] for name in sorted(texts)})
            other = kernel_spec(own, changed, spec.planner, results, name)
            yield replace(other, varied=tuple(sorted(texts)))


def _require_scalar(name: str, scalars: Collection[str]) -> None:
    if name not in scalars:
        raise ConfigError(f"`{name}` is not under `scalars`", hint=nearest(name, scalars))


def _written(entry: Entry, section: KernelSection, folder: Path) -> KernelSpec:
    with entry.at("include"):
        include = [entry.tuning_input(text, is_folder=True) for text in section.include]
    if section.source:
        source, *others = source_files(entry, section)
    else:
        others = []
        with entry.at("source_text"):
            source = folder / f"{entry.name}{_suffix(section.source_text or '')}"
        include.insert(0, entry.document.path.resolve().parent)
    for macro in section.define:
        with entry.at("define", macro):
            check_identifier(re.sub(r"\([\w ,.]*\)\Z", "", macro))  # It may have parameters.
    check_kind(entry, section, source)
    scalars = entry.scalars(section.scalars)
    spellings = MacroSpellings(source, section.source_text, include)
    define = {
        macro: _macro_value(entry, spellings, text, "define", macro)
        for macro, text in section.define.items()
    }
    spec = KernelSpec(
        name=entry.name,
        source=source,
        source_text=section.source_text,
        entry=section.entry,
        include=tuple(include),
        define=define,
        scalars=scalars,
        derived=entry.derived(section.scalars),
        launch=ONCE,
        is_program=section.launch is None,
        kernel_sources=tuple(others),
    )
    if section.parameters or section.constraints or not section.transforms:
        spec = _with_macros(entry, section, spec, folder, spellings)
    return replace(
        spec,
        launch=entry.launch(section.launch, spec.scalars) if section.launch else ONCE,
        arrays={key: entry.array(key, array, scalars) for key, array in section.arrays.items()},
    )


def _macro_value(entry: Entry, spellings: MacroSpellings, text: str | None, *key: str | int) -> str:
    """Quotes keep a value as it is."""
    document, key = entry.document, ("kernels", entry.name, *key)
    plain = document.plain.get(key, document.plain.get(key[:-1]))  # a list of one needs no brackets
    if text is None:
        return "NULL" if plain == "NULL" else "1"
    with document.at(*key):
        return text if plain is None else spellings.in_c(text)


def _with_macros(
    entry: Entry, section: KernelSection, spec: KernelSpec, folder: Path, spellings: MacroSpellings
) -> KernelSpec:
    """The spec at the baseline's setting: the config's values, or else the source's own."""
    with entry.at("parameters"):
        if not section.parameters:
            raise ConfigError("`constraints` and `transforms` need this key")
    for name in section.parameters:
        with entry.at("parameters", name):
            check_identifier(name)
    for key, array in section.arrays.items():
        for part, texts in (("shape", array.shape or []), ("offset", [array.offset or "0"])):
            with entry.at("arrays", key, part):
                for name in set().union(*map(names_in, texts)) & section.parameters.keys():
                    cause = f"every setting must give the same arrays, so `{name}` can't size one"
                    raise ConfigError(cause)
    parameters = tuple(
        (
            name,
            tuple(
                _macro_value(entry, spellings, it, "parameters", name, n)
                for n, it in enumerate(values)
            ),
        )
        for name, values in section.parameters.items()
    )
    macros = MacroSpec(parameters, tuple(section.constraints), section.entry, section.transforms)
    text = spec.source_text or read_source(spec.source)
    with entry.at("parameters"):
        spec = with_baseline(replace(spec, macros=macros), text)
    if (freed := without_definitions(text, section.parameters.keys() & spec.define.keys())) == text:
        return spec
    beside = (spec.source.parent,) if section.source else ()
    source, include = folder / spec.source.name, (*beside, *spec.include)
    return replace(spec, source=source, source_text=freed, include=include)


def _suffix(text: str) -> str:
    if re.search(r"\b__global__\b", text):
        return ".cu"
    if re.search(r"\b(__)?kernel\b", text):
        return ".cl"
    raise ConfigError(
        "the text has neither a `__global__` nor a `__kernel` function",
        hint="Give the kernel itself, after `source_text: |`. A file's name goes under `source`.",
    )


def _chemistry(entry: Entry, section: KernelSection, mechanism: str) -> KernelSpec:
    def file(key: str, text: str) -> Path:
        with entry.at(key):
            return existing(entry.document, text)

    with entry.at("quantity"):
        if section.quantity is None:
            raise ConfigError("this key is missing")
    scalars = entry.scalars(section.scalars)
    with entry.at("scalars"):
        if "N" not in scalars:
            raise ConfigError("the number of points is missing", hint="Add `scalars: {N: 65536}`.")
        scalars["N"] = count("N", scalars)
        if not scalars["N"]:
            raise ConfigError("`N` is 0, but tuning needs a point at least")
    points, table = ArraySpec(("N",)), ArraySpec((SPECIES, "N"))
    out = points if section.quantity in ("viscosity", "conductivity") else table
    return KernelSpec(
        name=entry.name,
        source=_canteras_own(entry, mechanism) or file("mechanism", mechanism),
        scalars=scalars,
        derived=entry.derived(section.scalars),
        launch=LaunchSpec(block=(_POINTS_IN_A_BLOCK,), threads=("N",)),
        arrays={"T": points, "P": points, "Y": table, "out": out},
        mechanism=MechanismSpec(
            quantity=section.quantity,
            thermo=file("thermo", section.thermo) if section.thermo else None,
            transport=file("transport", section.transport) if section.transport else None,
            phase=section.phase,
            quasi_steady=tuple(section.quasi_steady),
        ),
    )


def _canteras_own(entry: Entry, name: str) -> Path | None:
    """As in Cantera, a name like `gri30.yaml` is looked up in its data if it is not at hand."""
    if any(path.name == name for path in entry.document.path.absolute().parent.iterdir()):
        return None
    with entry.at("mechanism"):
        if not ((package := find_spec("cantera")) and package.origin):
            hint = "Install the `chemistry` extra: pip install 'tilewright[chemistry]'."
            raise ConfigError("reading a mechanism needs Cantera", hint=hint)
    data = Path(package.origin).with_name("data")
    return next((path for path in data.iterdir() if path.name == name), None)
