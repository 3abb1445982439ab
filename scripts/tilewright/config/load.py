"""Reads a config file. Each mistake is reported with its file, line and cause."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from tilewright.backends import KINDS, target_classes
from tilewright.backends.interface.target import Settings
from tilewright.config import model
from tilewright.config.against import against_spec
from tilewright.config.document import Document, Key, read_document
from tilewright.config.entries import Entry, check_folder_name, existing
from tilewright.config.kernels import kernel_spec, specs_at_other_sizes
from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import nearest
from tilewright.problem.spec import AgainstSpec, KernelSpec, SharingSpec, Strategy

MAX_ERRORS_SHOWN = 10

_WANTED = {
    "missing": "this key is missing",
    "model_type": "expected a mapping, such as {key: value}",
    "dict_type": "expected a mapping, such as {key: value}",
    "list_type": "expected a list, such as [a, b]",
    "string_type": "expected a single value",
    "string_pattern_mismatch": "expected one line of text",
}


@dataclass(frozen=True)
class Config:
    targets: tuple[str, ...] | None  # None leaves the choice to what is installed
    budget: int
    seed: int
    kernels: Mapping[str, KernelSpec]
    sizes: Mapping[str, KernelSpec]  # the kernels at their other sizes, by `size_name`
    backends: Mapping[str, Settings]  # their own sections, by name
    seconds: float | None
    strategy: Strategy
    priors: tuple[Path, ...]  # results folders
    sharing: Mapping[str, SharingSpec]
    against: Mapping[str, AgainstSpec]  # for those of `kernels` that have one

    def spec(self, name: str) -> KernelSpec:
        return self.kernels.get(name) or self.sizes[name]


def load_config(path: Path, results: Path = Path("results")) -> Config:
    """A kernel with a `source_text` gets a `source` under `results`."""
    document = read_document(path)
    try:
        parsed = model.ConfigFile.model_validate(document.content)
    except ValidationError as error:
        raise _explain(document, error.errors()) from None
    for index, target in enumerate(parsed.targets or ()):
        with document.at("targets", index):
            check_target(target)
    _check_folders(document, "kernels", parsed.kernels)
    _check_folders(document, "sharing", parsed.sharing)
    kernels = {
        name: kernel_spec(Entry(document, name), section, parsed.planner, results.absolute())
        for name, section in parsed.kernels.items()
    }
    sizes = {
        other.name: other
        for name, section in parsed.kernels.items()
        for other in specs_at_other_sizes(
            Entry(document, name), section, kernels[name], results.absolute()
        )
    }
    is_timed_only = parsed.seconds is not None and "budget" not in parsed.model_fields_set
    return Config(
        targets=tuple(dict.fromkeys(parsed.targets)) if parsed.targets else None,
        budget=model.MAX_BUDGET if is_timed_only else parsed.budget,
        seed=parsed.seed,
        kernels=kernels,
        sizes=sizes,
        backends={
            "cpu": parsed.cpu.model_dump(exclude_none=True),
            "dsp": {"description": _dsp_description(document, parsed.dsp)},
        },
        seconds=parsed.seconds,
        strategy=parsed.strategy,
        priors=_priors(document, parsed.priors),
        sharing={
            name: _sharing(document, name, section, kernels)
            for name, section in parsed.sharing.items()
        },
        against={
            name: against_spec(Entry(document, name), section.against)
            for name, section in parsed.kernels.items()
            if section.against
        },
    )


def _check_folders(document: Document, section: str, names: Iterable[str]) -> None:
    folded: dict[str, str] = {}
    for name in names:
        with document.at(section, name):
            check_folder_name(name, is_kernel=section == "kernels")
            if (twin := folded.setdefault(name.casefold(), name)) != name:
                raise ConfigError(
                    f"the name differs from `{twin}` only in case, so the two might share a folder"
                )


def _priors(document: Document, folders: list[str]) -> tuple[Path, ...]:
    with document.at("priors"):
        return tuple(existing(document, folder, is_folder=True) for folder in folders)


def _sharing(
    document: Document, name: str, section: model.SharingSection, kernels: Mapping[str, KernelSpec]
) -> SharingSpec:
    for index, kernel in enumerate(section.kernels):
        with document.at("sharing", name, "kernels", index):
            if kernel not in kernels:
                raise ConfigError(f"there is no kernel `{kernel}`", hint=nearest(kernel, kernels))
            if kernels[kernel].is_program:
                hint = "List its kernels under `kernels`, each with a `launch`, and share those."
                raise ConfigError(f"`{kernel}` is a program, which can't share a device", hint=hint)
            if kernel in section.kernels[:index]:
                hint = "To run two copies, list it under `kernels` by two names."
                raise ConfigError(f"`{kernel}` is given twice", hint=hint)
    for kernel in section.weights.keys() - set(section.kernels):
        cause, hint = f"`{kernel}` is not one of these kernels", nearest(kernel, section.kernels)
        raise document.error(("sharing", name, "weights", kernel), cause, hint)
    weights = {kernel: section.weights.get(kernel, 1.0) for kernel in section.kernels}
    return SharingSpec(name, tuple(section.kernels), section.max_slowdown, weights)


def _dsp_description(document: Document, section: model.DspSection) -> Path | None:
    with document.at("dsp", "description"):
        return existing(document, section.description) if section.description else None


def check_target(name: str) -> None:
    known = [*KINDS, *(name for kind in target_classes() for name in kind.names()[1:])]
    if name not in known:
        listed = f"The choices are: {', '.join(known)}."
        hint = listed if ":" in name and name.partition(":")[0] in KINDS else nearest(name, known)
        raise ConfigError(f"there is no target `{name}`", hint=hint)


def _explain(document: Document, errors: list[Any]) -> ConfigError:
    # A key is mostly missing because it is misspelt, and then only the misspelling is told.
    misspelt = {error["loc"][:-1] for error in errors if error["type"] == "extra_forbidden"}
    told = [e for e in errors if e["type"] != "missing" or e["loc"][:-1] not in misspelt]
    return ConfigError("\n".join(str(_one(document, error)) for error in told[:MAX_ERRORS_SHOWN]))


def _one(document: Document, error: Any) -> ConfigError:
    key, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        section = _section_at(key[:-1])
        return document.error(key, "unknown key", nearest(key[-1], section.model_fields))
    if error["input"] is None:
        return document.error(key, "the value is missing")
    if kind in ("too_short", "too_long"):
        bound = "at least {min_length}" if kind == "too_short" else "at most {max_length}"
        return document.error(key, f"expected {bound} item(s)".format_map(error["ctx"]))
    if kind == "literal_error":
        return document.error(key, f"expected {error['ctx']['expected']}, not `{error['input']}`")
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return document.error(key, _WANTED.get(kind, cause))


def _section_at(key: Key) -> type[model.Section]:
    match key:
        case ():
            return model.ConfigFile
        case (str(name),) if name in KINDS:
            return cast(type[model.Section], model.ConfigFile.model_fields[name].annotation)
        case ("sharing", _):
            return model.SharingSection
        case (_, _):
            return model.KernelSection
        case (_, _, "against"):
            return model.AgainstSection
        case (_, _, "launch"):
            return model.LaunchSection
        case (_, _, "arrays", _):
            return model.ArraySection
    return model.ToleranceSection
