"""Fits the config of a T1 file to its source, as other tuners ask less of the two."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tilewright.diagnostics import KernelError, UserError
from tilewright.drafting.t1.arguments import named_arguments
from tilewright.frontend.parse import parse_kernel, parse_signature
from tilewright.ir import Kernel
from tilewright.preprocessor.headers import with_all_headers
from tilewright.problem.expressions import BLANK
from tilewright.problem.macros import read_source


def fitted(entry: Mapping[str, Any]) -> dict[str, Any]:
    """What can't be fitted stays as the T1 file has it, with a warning."""
    source, fit = Path(entry["source"]), dict(entry)
    try:
        fit |= _parameters(entry)
        kernel, lists_any = _kernel(entry), "scalars" in entry or "arrays" in entry
        fit |= named_arguments(kernel, entry if lists_any else _blanks(kernel))
    except (OSError, UserError) as error:
        cause = str(error).partition("\n")[0]
        warn(source, f"the arguments keep the names that the T1 file gives them, as {cause}")
    return {key: value for key, value in fit.items() if value}


def warn(source: Path, cause: str) -> None:
    print(f"warning: {source.name}: {cause}", file=sys.stderr)


def _parameters(entry: Mapping[str, Any]) -> dict[str, Any]:
    """The baseline takes a macro's only value, as the source's own may be for other arrays."""
    source, include = Path(entry["source"]), [*map(Path, entry.get("include", []))]
    texts = with_all_headers(read_source(source), source, include)
    texts += [str(entry.get(key, "")) for key in ("entry", "define", "constraints", "launch")]
    used, kept = set(re.findall(r"\w+", "\n".join(texts))), {}
    for name, values in entry.get("parameters", {}).items():
        if name in used:
            kept[name] = values
        else:
            warn(source, f"nothing uses the parameter `{name}`, so it is left out")
    single = {name: values[0] for name, values in kept.items() if len(values) == 1}
    return {"parameters": kept, "define": {**entry.get("define", {}), **single}}


def _blanks(kernel: Kernel) -> dict[str, Any]:
    own = [it for it in kernel.parameters if not it.origin.startswith("::")]
    arrays = {it.name: {"shape": [BLANK]} for it in own if it.is_array}
    return {"scalars": {it.name: BLANK for it in own if not it.is_array}, "arrays": arrays}


def _kernel(entry: Mapping[str, Any]) -> Kernel:
    first = {name: str(values[0]) for name, values in entry.get("parameters", {}).items()}
    include = [*map(Path, entry.get("include", []))]
    asked = Path(entry["source"]), entry["entry"], include, {**entry.get("define", {}), **first}
    try:
        return parse_kernel(*asked).kernel
    except KernelError:  # Its parameters may still be tuned.
        return parse_signature(*asked).kernel
