"""What a winner was tuned from, in `best/origin.json`, and what has changed since.

Files are named from the source's folder, and that folder and the config from the results folder.
So any of the three may move, and results that are passed on without their sources still load.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from tilewright.diagnostics import UserError
from tilewright.problem.spec import KernelSpec, as_dict, from_json
from tilewright.records.files import ABSENT, content_digest
from tilewright.records.places import Places, located, relative

ORIGIN = "origin.json"

_NO_BEARING_ON_A_WINNER = ("name", "source", "planner", "architecture")
_OF_MACROS = ("parameters", "constraints", "entry", "transforms")
_CONFIG_KEYS = {"relaxed": "math", "macros.entry": "entry of parameters"}
_CONFIG_KEYS |= {f"macros.{key}": key for key in ("parameters", "constraints", "transforms")}
_LONGEST_VALUE_SHOWN = 40


@dataclass(frozen=True)
class Origin:
    kernel: str
    config: str
    config_digest: str  # while this holds, the config need not be read; empty if unknown
    home: str  # the source's folder
    source: str
    entry: Mapping[str, Any]  # the kernel's spec
    files: Mapping[str, str]  # a hash of each that was read or looked for
    inputs: Mapping[str, str] = field(default_factory=dict)  # a hash of each array's file
    # Where the kernel tests the architecture: for each that has a winner, all that it is right on.
    architectures: Mapping[str, list[str]] = field(default_factory=dict)

    def text(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    def is_same_problem(self, later: "Origin") -> bool:
        is_same_text = contents_by_name(self.files) == contents_by_name(later.files)
        return is_same_text and not any(_entry_changes(self.entry, later.entry))


def contents_by_name(files: Mapping[str, str]) -> list[tuple[str, str]]:
    """With no folders, as machines that share results may keep the sources in different places."""
    return sorted({(Path(path).name, then) for path, then in files.items() if then != ABSENT})


def users_file(spec: KernelSpec) -> Path:
    """Where a run compiles a text that it wrote itself, the first of `include` stands for it."""
    return spec.source if spec.source_text is None else spec.include[0] / spec.source.name


def origin_of(spec: KernelSpec, config: Path, results: Path, *, remember: bool = True) -> Origin:
    """As the files are now. Parsing adds the headers."""
    source, outer = users_file(spec), Places(results, results)
    name = outer.remember if remember else lambda path: relative(path, results)
    may_be_a_file = spec.source_text is None or spec.macros is not None
    return Origin(
        kernel=spec.name,
        config=name(config),
        config_digest=_config_digest(config, source.name),
        home=name(source.parent),
        source=source.name,
        entry=_entry(spec, results),
        files={source.name: content_digest(source)} if may_be_a_file else {},
    )


def with_paths(value: Any, rename: Callable[[Path], str]) -> Any:
    """Fields of a spec as JSON holds them."""
    return json.loads(json.dumps(value, default=rename, sort_keys=True))


def stored_origin(best: Path) -> Origin | None:
    """None if it is absent or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((best / ORIGIN).read_bytes())
        return Origin(**{key: stored[key] for key in Origin.__dataclass_fields__})
    return None


def read_origin(results: Path, best: Path) -> Origin | None:
    """None if it is damaged, or if a folder of format 1 came without `.work/`."""
    if (best / ORIGIN).exists():
        return stored_origin(best)
    with suppress(OSError, ValueError, KeyError, TypeError):
        return origin_in_format_1(results, best.parent.parent.name, remember=False)
    return None


def origin_in_format_1(results: Path, kernel: str, *, remember: bool) -> Origin:
    """That format has no `origin.json`, but its `.work/` has the facts, with absolute paths."""

    def read(name: str) -> Any:
        return json.loads((results / ".work" / name).read_bytes())

    def moved(path: str | Path) -> Path:
        return located(relative(Path(path), Path(read("graph.json")["results"])), results)

    stored = read(f"kernels/{kernel}/spec.json")
    spec = from_json(json.dumps(stored))
    spec = from_json(json.dumps(asdict(spec), default=lambda path: str(moved(path))))
    origin = origin_of(spec, moved(read("origin.json")["config"]), results, remember=remember)
    places = Places(results, users_file(spec).parent)
    name = places.remember if remember else lambda path: relative(path, places.base)
    parsed = read(f"kernels/{kernel}/parse.done")["facts"]["files"]
    files = {moved(path): digest for path, digest in parsed.items()}
    if spec.source_text is not None:
        del files[spec.source]
    return replace(
        origin,
        config_digest="",
        entry={key: value for key, value in origin.entry.items() if key in stored},
        files={name(path): digest for path, digest in files.items()},
        inputs=read(f"kernels/{kernel}/inputs.json")["files"],
    )


def changes_since(
    origin: Origin, results: Path, spec: KernelSpec | None = None
) -> list[str] | None:
    """Each in a few words, or None if the sources are not here. `spec` saves reading the config."""
    outer = Places(results, results)
    config, home = outer.find(origin.config), outer.find(origin.home)
    source = home / origin.source if home else None
    has_config = _is_readable(config)
    if config and has_config and not spec:
        digest = _config_digest(config, origin.source)
        try:
            if digest != origin.config_digest:
                spec = _read_spec(config, digest, origin.kernel, results)
        except UserError as error:
            if _is_readable(source) and origin.config_digest:
                return [f"its config is no longer valid: {str(error).splitlines()[0]}"]
    found = list(_entry_changes(origin.entry, _entry(spec, results))) if spec else []
    source = users_file(spec) if spec else source
    is_in_config = has_config and origin.files.get(origin.source, ABSENT) == ABSENT
    if source is None or not (_is_readable(source) or is_in_config):
        return found or None
    return [*_file_changes(origin, source, results), *found]


def _is_readable(path: Path | None) -> bool:
    """Results may be open to a colleague where their sources are not."""
    return path is not None and os.access(path, os.R_OK)


def _file_changes(origin: Origin, source: Path, results: Path) -> Iterator[str]:
    places = Places(results, source.parent)
    for name, then in origin.files.items():
        path = source if name == origin.source else places.find(name)
        if path and (now := content_digest(path)) != then:
            if then == ABSENT:
                yield f"{places.name(path)} has appeared"
            elif now != ABSENT:
                yield f"{places.name(path)} has changed"
            elif _is_readable(path.parent) and not path.is_file():
                yield f"{places.name(path)} is gone"


def _entry(spec: KernelSpec, results: Path) -> dict[str, Any]:
    fields = {
        key: item for key, item in as_dict(spec).items() if key not in _NO_BEARING_ON_A_WINNER
    }
    if spec.macros:  # Its other fields follow from these and from the files.
        fields["macros"] = {key: fields["macros"][key] for key in _OF_MACROS}
    if spec.source_text is not None:
        fields["source_text"] = hashlib.sha256(spec.source_text.encode()).hexdigest()[:16]
    return dict(with_paths(fields, Places(results, users_file(spec).parent).name))


def _entry_changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """A field that an earlier release lacked is no change."""
    before, after = dict(_leaves(then)), dict(_leaves({key: now.get(key) for key in then}))
    for key in before | after:
        old, new = before.get(key, "unset"), after.get(key, "unset")
        if old == new:
            continue
        if key == "source_text":
            yield "the kernel's text has changed"
        elif key == "math" or max(len(old), len(new)) > _LONGEST_VALUE_SHOWN:
            yield f"`{key}` has changed in the config"
        else:
            yield f"`{key}` has changed in the config, from {old} to {new}"


def _leaves(fields: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        name = _CONFIG_KEYS.get(above + key, above + key)
        if isinstance(value, dict):
            yield from _leaves(value, f"{name}.")
        elif value is not None and value != [] and not (key == "absent" and value is False):
            yield name, json.dumps(value).replace('"', "")


def _config_digest(config: Path, source: str) -> str:
    """A mechanism that appears beside the config takes the place of Cantera's own."""
    return content_digest(config) + "+" * (config.parent / source).exists()


def _read_spec(config: Path, digest: str, kernel: str, results: Path) -> KernelSpec | None:
    """Reads one entry alone, as a mistake in another says nothing of this winner."""
    from tilewright.config.entries import Entry
    from tilewright.config.kernels import kernel_spec
    from tilewright.config.model import KernelSection

    document = _document(config, digest)
    kernels = document.content.get("kernels") if isinstance(document.content, dict) else None
    if not isinstance(kernels, dict) or kernel not in kernels:
        return None
    try:
        section = KernelSection.model_validate(kernels[kernel])
    except ValueError:
        raise document.error(("kernels", kernel), "the entry is malformed") from None
    return kernel_spec(Entry(document, kernel, is_for_tuning=False), section, "ilp", results)


@lru_cache(maxsize=1)
def _document(config: Path, _digest: str) -> Any:
    from tilewright.config.document import read_document

    return read_document(config)
