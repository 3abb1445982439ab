"""From the original's arguments and globals to the winner's flat parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tilewright.ir import Parameter

_LOCAL, _GLOBAL = "sizeof ", "::"


class Signature:
    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        arguments: Sequence[str],
        defaults: Mapping[str, Any],
    ) -> None:
        """`defaults` are the values of the parameters whose globals a call may leave out."""
        self._defaults = defaults
        self._name, self._parameters = name, [p for p in parameters if not p.is_implied]
        self.is_flat = not arguments and not any(p.origin for p in self._parameters)
        self._arguments = arguments or [p.name for p in self._parameters if not p.origin]
        shared = [p for p in self._parameters if p.origin.startswith(_GLOBAL)]
        self._globals = {_root(p).removeprefix(_GLOBAL): bool(p.default) for p in shared}
        self._locals = [at for at, name in enumerate(self._arguments) if name.startswith(_LOCAL)]

    def __str__(self) -> str:
        names = [name.removeprefix(_LOCAL) for name in self._arguments]
        return f"{self._name}({', '.join([*names, *(f'{name}=' for name in self._globals)])})"

    def flattened(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        if len(arguments) != len(self._arguments):
            raise TypeError(
                f"{self} takes {len(self._arguments)} arguments, but got {len(arguments)}"
            )
        if self.is_flat and not named:
            return list(arguments)
        for name in sorted(named.keys() ^ self._globals.keys()):
            if not self._globals.get(name):
                problem = "uses no global" if name in named else "needs the global"
                raise TypeError(f"{self} {problem} `{name}`")
        roots = dict(zip(self._arguments, arguments, strict=True))
        roots |= {_GLOBAL + name: value for name, value in named.items()}
        return [
            _picked(roots, p) if _root(p) in roots else self._defaults[p.name]
            for p in self._parameters
        ]

    def local_bytes(self, arguments: Sequence[Any]) -> int:
        """The last `__local` argument gets what is left of `shared_bytes`, so it may be None."""
        return sum(int(_bytes(arguments[at]) or 0) for at in self._locals if at < len(arguments))

    def check_local_sizes(self, arguments: Sequence[Any], room: int) -> None:
        if self._locals and (asked := self.local_bytes(arguments)) > room:
            raise ValueError(
                f"the `__local` arguments ask for {asked} bytes, but the launch's "
                f"`shared_bytes` is {room}"
            )


def _bytes(local: Any) -> Any:
    """A number, or PyOpenCL's `LocalMemory`."""
    return local if isinstance(local, np.generic) else getattr(local, "size", local)


def _root(parameter: Parameter) -> str:
    return (parameter.origin or parameter.name).partition(".")[0]


def _picked(roots: Mapping[str, Any], parameter: Parameter) -> Any:
    root, *path = (parameter.origin or parameter.name).split(".")
    value = _bytes(roots[root]) if root.startswith(_LOCAL) else roots[root]
    for member in path:
        try:
            value = _member(value, member)
        except (AttributeError, IndexError, KeyError, ValueError):
            whole = parameter.origin.removeprefix(_GLOBAL)
            raise TypeError(f"the kernel uses `{whole}`, but there is no `{member}`") from None
    return value


def _member(owner: Any, name: str) -> Any:
    """Of a dict, a NumPy record, any object with attributes, or a vector as a sequence."""
    if isinstance(owner, np.ndarray) and owner.dtype.names and owner.size == 1:
        owner = owner.reshape(-1)[0]  # as CuPy passes a struct
    if isinstance(owner, Mapping) or getattr(getattr(owner, "dtype", None), "names", None):
        return owner[name]
    if isinstance(owner, complex | np.complexfloating):  # as a `float2`, or a class of two floats
        return owner.imag if name == "y" or "im" in name else owner.real
    is_lane = name in ("x", "y", "z", "w") and not hasattr(owner, name)
    if is_lane and isinstance(owner, list | tuple | np.ndarray):
        return owner["xyzw".index(name)]
    return getattr(owner, name)
