"""Loads the user's Python function."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.ir import Parameter
from tilewright.tune.against.function import Against, Binder

_MODULE = "tilewright_against"  # The file's own name may be that of a module that is loaded.


def load_python(against: Against, parameters: Sequence[Parameter]) -> Binder:
    source = against.spec.source
    sys.dont_write_bytecode = True  # It would litter the user's folder, and could hide an edit.
    sys.path.insert(0, str(source.parent))
    spec = importlib.util.spec_from_file_location(_MODULE, source)
    assert spec
    assert spec.loader
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(spec)
    with exceptions_told(against, "can't be imported, as its file raised"):
        spec.loader.exec_module(module)
    function = getattr(module, against.spec.entry, None)
    if not callable(function):
        raise against.error("was not found", "`entry` must name a function of that file.")
    names = [parameter.name for parameter in parameters]
    try:
        inspect.signature(function).bind(*names)
    except TypeError as error:
        raise against.error(f"can't take the arguments ({', '.join(names)}): {error}") from None
    except ValueError:  # A compiled function may have no signature.
        pass

    def bind(arguments: Sequence[Any]) -> Callable[[], object]:
        # Python's own numbers neither overflow nor widen the arrays that they meet.
        plain = (it.item() if isinstance(it, np.generic) else it for it in arguments)
        return partial(function, *plain)

    return bind


@contextmanager
def exceptions_told(against: Against, verb: str = "raised") -> Iterator[None]:
    """With the last line of the user's that ran, in place of a traceback."""
    try:
        yield
    except (Exception, SystemExit) as error:
        folder = against.spec.source.parent
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).parent == folder]
        hint = "".join(f"{Path(it.filename).name}:{it.lineno}: {it.line}" for it in own[-1:])
        raise against.error(f"{verb} {type(error).__name__}: {error}", hint) from None
