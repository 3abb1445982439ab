"""The files that a mechanism depends on, found where Cantera looks for them."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from tilewright.chemistry.reading import cantera, is_yaml
from tilewright.problem.spec import MechanismSpec

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_LISTS_OF_SECTIONS = ("elements", "species", "reactions")


def files_of(source: Path, spec: MechanismSpec) -> tuple[list[Path], list[Path]]:
    """Those that are read, and those that are looked for first and don't exist."""
    read, missed = [source, *filter(None, [spec.thermo, spec.transport])], []
    folders = [source.parent, *map(Path, cantera().get_data_directories())]
    for name in _files_named(source) if is_yaml(source) else ():
        for path in (folder / name for folder in folders):
            path = (Path(name).expanduser() if name.startswith("~/") else path).absolute()
            if path.is_file():
                read.append(path)
                break
            missed.append(path)
    return list(dict.fromkeys(read)), list(dict.fromkeys(missed))


def _files_named(source: Path) -> Iterator[str]:
    """A phase names a section of another file as `file/section`."""
    try:
        with source.open(encoding="utf-8-sig", errors="replace") as text:
            document = yaml.compose(text, _LOADER)
    except (yaml.YAMLError, OSError):
        return
    for phase in _items(_fields(document).get("phases")):
        for key in _LISTS_OF_SECTIONS:
            for entry in _items(_fields(phase).get(key)):
                # A plain name is a section's only among reactions: a species may be called `A/B`.
                plain = [entry.value] * (key == "reactions" and isinstance(entry, yaml.ScalarNode))
                sections = (*plain, *_fields(entry))
                yield from (name.rpartition("/")[0] for name in sections if "/" in name)


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _fields(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}
