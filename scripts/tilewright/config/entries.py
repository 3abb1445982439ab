"""Checks the parts of a kernel's entry that need no parsing, and reports them by place."""

import os
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from math import isfinite, prod
from pathlib import Path

from tilewright.config.document import Document
from tilewright.config.model import ArraySection, LaunchSection
from tilewright.diagnostics import ConfigError
from tilewright.problem.binding import Scalars, count, launch_of, offset_within
from tilewright.problem.expressions import Number, evaluate, names_in, nearest
from tilewright.problem.spec import MAX_ELEMENTS, ArraySpec, LaunchSpec, Tolerance
from tilewright.records.layout import RESERVED_NAMES

KERNEL_NAME = r"\w[\w.-]{0,63}"
_NOT_FOR_ABSENT = ("offset", "file", "fill", "range", "tolerance")


def _named(document: Document, text: str) -> Path:
    return document.path.absolute().parent / os.path.expanduser(text)  # noqa: PTH111


def existing(document: Document, text: str, *, is_folder: bool = False) -> Path:
    path = _named(document, text)
    # os.path's tests answer False for a name that is too long, where Path's raise.
    exists = os.path.isdir if is_folder else os.path.isfile
    if not exists(path):
        beside = [other.name for other in path.parent.glob("*")] if len(text) < 256 else []
        hint = nearest(path.name, beside, or_all=False)
        raise ConfigError(f"there is no {'folder' if is_folder else 'file'} {path}", hint=hint)
    if not os.access(path, os.R_OK):
        raise ConfigError(f"{path} can't be read: permission denied")
    return path.parent.resolve() / path.name


@dataclass(frozen=True)
class Entry:
    document: Document
    name: str
    is_for_tuning: bool = True  # A winner's entry is only compared.
    size: int | None = None  # The entry is sound, so a mistake lies in this one of its `sizes`.

    def at(self, *key: str | int) -> AbstractContextManager[None]:
        key = key if self.size is None else ("sizes", self.size)
        return self.document.at("kernels", self.name, *key)

    def tuning_input(self, text: str, *, is_folder: bool = False) -> Path:
        """An array's file or a folder of headers, which may be gone once there is a winner."""
        if self.is_for_tuning:
            return existing(self.document, text, is_folder=is_folder)
        path = _named(self.document, text)
        return path.parent.resolve() / path.name

    def scalars(self, texts: dict[str, str]) -> dict[str, Number]:
        """Each may use those before it."""
        values: dict[str, Number] = {}
        for name, text in texts.items():
            with self.at("scalars", name):
                check_identifier(name)
                value = evaluate(text, values)
            # `1e6` is how people write a size, so `N / 3` must then divide as integers.
            is_size = (
                re.search(r"[\d.][eE]", text) and 1 <= abs(value) < 2**63 and value == int(value)
            )
            values[name] = int(value) if is_size else value
        return values

    def derived(self, texts: dict[str, str]) -> dict[str, str]:
        """The formulas of those `scalars` that use others, for a winner to evaluate again."""
        return {name: text for name, text in texts.items() if names_in(text) & texts.keys()}

    def launch(self, section: LaunchSection, scalars: Scalars) -> LaunchSpec:
        spec = LaunchSpec(
            block=tuple(section.block),
            threads=tuple(section.threads) if section.threads else None,
            grid=tuple(section.grid) if section.grid else None,
            shared_bytes=section.shared_bytes,
        )
        with self.at("launch"):
            if (spec.threads is None) == (spec.grid is None):
                raise ConfigError("give either `threads` or `grid`")
            launch_of(spec, scalars)
        return spec

    def array(self, name: str, section: ArraySection, scalars: Scalars) -> ArraySpec:
        for key in _NOT_FOR_ABSENT if section.absent else ():
            with self.at("arrays", name, key):
                if getattr(section, key) is not None:
                    raise ConfigError(f"an absent array is a null pointer, so it has no `{key}`")
        with self.at("arrays", name):
            given = [key for key in ("file", "fill", "range") if getattr(section, key) is not None]
            if len(given) > 1:
                raise ConfigError(f"give only one of `{given[0]}` and `{given[1]}`")
        with self.at("arrays", name, "shape"):
            if not (section.shape or section.absent):
                raise ConfigError("this key is missing")
            shape = tuple(section.shape or ["0"])
            if (elements := prod(count(text, scalars) for text in shape)) > MAX_ELEMENTS:
                raise ConfigError(f"{elements} elements are over the limit of 2^40")
        with self.at("arrays", name, "offset"):
            if section.offset is not None:
                offset_within(section.offset, elements, scalars)
        with self.at("arrays", name, *given):
            file = self.tuning_input(section.file) if section.file else None
            if section.fill is not None:
                evaluate(section.fill, scalars)
            if section.range:
                _check_range(*(evaluate(text, scalars) for text in section.range))
        return ArraySpec(
            shape=shape,
            file=file,
            fill=section.fill,
            range=(section.range[0], section.range[1]) if section.range else None,
            tolerance=Tolerance(**section.tolerance.model_dump()) if section.tolerance else None,
            offset=section.offset,
            absent=section.absent,
            scratch=section.scratch,
        )


def check_folder_name(name: str, *, is_kernel: bool) -> None:
    if is_kernel and name.casefold() in RESERVED_NAMES:
        raise ConfigError(f"no kernel may be named `{name}`: the results folder uses that name")
    if not re.fullmatch(KERNEL_NAME, name):
        raise ConfigError(
            "the name becomes a folder's, so it is 1 to 64 letters, digits and `_`, "
            "with `.` and `-` allowed after the first",
            hint="Its name in the source goes under `entry`." if is_kernel else "",
        )


def check_identifier(name: str) -> None:
    if not name.isidentifier():
        raise ConfigError(f"`{name}` is not a C name", hint="Write `NAME: value`, with a space.")


def _check_range(low: Number, high: Number) -> None:
    if not (isfinite(low) and isfinite(high)):
        raise ConfigError("both ends must be finite")
    if low >= high:
        raise ConfigError(
            f"[{low}, {high}] is empty, as the high end is excluded",
            hint="For one value, use `fill`.",
        )
