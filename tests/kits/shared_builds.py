"""Puts a script before the real `c++`, so that tests share the builds of the same C++."""

import atexit
import os
import shlex
import shutil
import tempfile
from pathlib import Path

_PREFIX = "tilewright-builds-"
_PACKAGE = Path(__file__).parents[2] / "scripts" / "tilewright"


def share_builds():
    """Call it before the workers of pytest-xdist start, which then inherit the script."""
    real = shutil.which("c++")
    if real is None or _PREFIX in real:
        return
    folder = tempfile.mkdtemp(prefix=_PREFIX)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    settings = f"#!/bin/sh\nreal={shlex.quote(real)} builds={shlex.quote(folder)}\n"
    settings += f"package={shlex.quote(str(_PACKAGE))}\n"
    script = Path(folder, "c++")
    script.write_text(settings + Path(__file__).with_suffix(".sh").read_text())
    script.chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([folder, os.environ["PATH"]])
