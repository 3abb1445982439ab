"""What a finished run leaves of `.work/cache/`: the newest binaries, within a limit."""

import os
import re
import shutil
from pathlib import Path

from tilewright.pipeline.fingerprints import PACKAGE
from tilewright.preprocessor.standard import library_folders

MOST_BYTES = 256 << 20
MOST_FILES = 10_000  # Clusters have quotas on these too.

_BINARY_FOLDERS = ("libraries", "cubins")  # The emulator keeps its own at the top.
_OURS = re.compile(r"references|building-\w+|[0-9a-f]{32,64}(\.\w+)?")


def trim(cache: Path) -> None:
    """The original's inputs and outputs go, as they are several times the size of its arrays.

    So does the emitted code that was kept for the finals, which may name the user's files.
    """
    binaries: list[tuple[Path, os.stat_result]] = []
    for path in cache.glob("*"):
        for each in path.iterdir() if path.name in _BINARY_FOLDERS else [path]:
            if not _OURS.fullmatch(each.name):  # The cache may be a link to a folder of the user's.
                continue
            if each.is_dir():
                shutil.rmtree(each, ignore_errors=True)
            elif each == path and (each.suffix == ".emitted" or _names_a_folder(each)):
                each.unlink()
            else:
                binaries.append((each, each.stat()))
    binaries.sort(key=lambda binary: -binary[1].st_mtime)
    size = 0
    for count, (path, status) in enumerate(binaries, 1):
        size += status.st_size
        if size > MOST_BYTES or count > MOST_FILES:
            path.unlink()


def _names_a_folder(binary: Path) -> bool:
    """A watched library's line table does, and the results may be passed on."""
    content = binary.read_bytes()
    folders = PACKAGE, binary.parent.resolve(), *library_folders()
    return any(os.fsencode(folder) in content for folder in folders)
