"""Puts `tools/c++` before the real compiler, so that tests share the builds of our own C++."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def share_builds():
    """Call it before the workers of pytest-xdist start, which then inherit the folder."""
    real = shutil.which("c++")
    if real is None or "TILEWRIGHT_TEST_BUILDS" in os.environ:
        return
    folder = tempfile.mkdtemp(prefix="tilewright-builds-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = os.pathsep.join([str(Path(__file__).with_name("tools")), os.environ["PATH"]])
    os.environ.update(PATH=path, TILEWRIGHT_TEST_CXX=real, TILEWRIGHT_TEST_BUILDS=folder)
