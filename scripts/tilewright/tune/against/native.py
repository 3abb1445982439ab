"""Compiles and loads the user's C or C++ function."""

import ctypes
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tilewright.ir import Parameter
from tilewright.shortages import require_room_to_build
from tilewright.tune.against.function import Against, Binder
from tilewright.tune.against.signature import POINTER, converters
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.time_limits import run_within
from tilewright.workers.toolchain import cxx_command

_OURS = "<entry>"  # what the compiler calls the line that we add
# As in an executable, the file's functions may be inlined, and hide the C library's of their name.
_AS_A_LIBRARY = ("-fPIC", "-shared", "-fno-semantic-interposition", "-Wl,-Bsymbolic")
_STARTS_THREADS = re.compile(rb"GOMP_parallel|__kmpc_fork_call")
_LOG_LINES = 12


def load_native(against: Against, parameters: Sequence[Parameter]) -> Binder:
    against.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=against.cache, prefix="building-") as name:
        text, expanded, library = (Path(name, file) for file in ("entry", "expanded", "own.so"))
        text.write_text(_pointer_to(against), encoding="utf-8")
        _compile(against, text, library, *_AS_A_LIBRARY, "-lm")
        _compile(against, text, expanded, "-E", "-P")
        conversions = converters(against, expanded, parameters)
        if not _STARTS_THREADS.search(library.read_bytes()):
            # OpenMP would pin this thread, and so all that the function starts by other means.
            os.environ["OMP_PROC_BIND"] = "false"
        try:
            loaded = ctypes.CDLL(str(library))
        except OSError as error:
            cause = str(error).removeprefix(f"{library}: ")
            hint = "Add the libraries that it needs to `flags`."
            raise against.error(f"can't be loaded: {cause}", hint) from None
    function = ctypes.CFUNCTYPE(None)(ctypes.c_void_p.in_dll(loaded, POINTER).value or 0)

    def bind(arguments: Sequence[Any]) -> Callable[[], object]:
        values = (convert(it) for convert, it in zip(conversions, arguments, strict=True))
        return partial(function, *values)

    return bind


def _pointer_to(against: Against) -> str:
    """By its address we reach a function that is static, a template's or has a mangled name."""
    entry, is_c = against.spec.entry, against.spec.language == "c"
    kind = f"__typeof__(&{entry})" if is_c else "auto"
    line = f'__attribute__((visibility("default"))) {kind} {POINTER} = &{entry};'
    line = line if is_c else f'extern "C" {{ {line} }}'
    return f'#line 1 "{_OURS}"\n{line}\n'


def _compile(against: Against, text: Path, output: Path, *options: str) -> None:
    spec = against.spec
    command = [*cxx_command(), *(f"-I{folder}" for folder in against.include)]
    command += [f"-D{name}={value}" for name, value in against.define.items()]
    command += ["-include", str(spec.source), "-x", spec.language, str(text), "-x", "none"]
    command += [*spec.flags, *options, "-o", str(output)]  # A library must follow its users.
    environment = {"TMPDIR": str(text.parent), "LANGUAGE": "C"}
    status, said = run_within(command, COMPILE_SECONDS, environment)
    if not status:
        return
    log = said.decode(errors="replace")
    require_room_to_build(log, against.cache)
    lines = log.splitlines()
    first = next((number for number, line in enumerate(lines) if "error" in line), 0)
    if text.stat().st_size and lines and lines[first].startswith(_OURS):
        text.write_text("")  # A brace that the file leaves open shows only in our line.
        _compile(against, text, output, "-fsyntax-only")
        cause = lines[first].partition("error: ")[2]
        hint = "`entry` must name one function of that file, with any template arguments."
        raise against.error(f"was not found, or is ambiguous: {cause}", hint)
    raise against.error("does not compile:", "\n".join(lines[first : first + _LOG_LINES]))
