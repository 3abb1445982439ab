"""All that is particular to a target, behind the classes of `interface/`."""

from tilewright.backends.interface.divisible import Divisible
from tilewright.backends.interface.target import Settings, Target, part_of
from tilewright.diagnostics import ConfigError

KINDS = ("cpu", "cuda", "dsp")  # each is a folder here


def target_class(name: str) -> type[Target]:
    """The class for a target's name, such as `cpu` or `cuda:sm_80`."""
    kind = name.partition(":")[0]
    if kind not in KINDS:
        raise ConfigError(f"unknown target `{name}`", hint=f"Known: {', '.join(KINDS)}.")
    found: type[Target] = part_of(kind, "target")
    return found


def describe_target(name: str, cores: int, settings: Settings | None = None) -> Target:
    """Asks this machine. `cores` is how many the job may use."""
    if name not in (kind := target_class(name)).names():
        raise ConfigError(f"unknown target `{name}`", hint=f"Known: {', '.join(kind.names())}.")
    return kind.probe(name, cores, settings or {})


def target_classes() -> list[type[Target]]:
    return [target_class(kind) for kind in KINDS]


def divisible_class(target: str) -> type[Divisible]:
    kind = target_class(target)
    assert issubclass(kind, Divisible)
    return kind
