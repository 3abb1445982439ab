"""Builds shared libraries with the system's C++ compiler, and keeps them."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tilewright.shortages import require_room_to_build
from tilewright.workers.errors import CompileError, Timeout
from tilewright.workers.seals import if_whole, seal
from tilewright.workers.time_limits import run_within
from tilewright.workers.toolchain import cxx_command, cxx_identity, require_openmp

COMPILE_SECONDS = 120.0  # of processor time

_PACKAGE = Path(__file__).resolve().parents[1]
# A list of files that -H adds. The linker's errors follow it.
_UNGUARDED = re.compile(rb"Multiple include guards may be useful for:\n(?:[^:\n]*\n)*")


def build_library(
    sources: Sequence[str | Path],
    flags: Sequence[str],
    cache: Path,
    seconds: float = COMPILE_SECONDS,
) -> Path:
    """Builds texts (`str`) and files (`Path`) into one library, adding `-fPIC -shared -lm -lc`.

    A library in `cache` is used again while the sources, every header that they read,
    the flags, the compiler and the processor are the same. Its name is a hash of
    those. Raises `CompileError` with the compiler's log, or `OSError` if the disk is full.
    """
    key = _digest([cxx_identity(), *flags, *map(str, sources)])
    listing = cache / f"{key}.inputs"
    if listing.exists():
        library = _library_path(cache, key, listing.read_bytes())
        if if_whole(library):
            return library
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache, prefix="building-") as name:
        scratch = Path(name).resolve()
        inputs = _build(sources, flags, scratch, seconds)
        library = _library_path(cache, key, inputs)
        (scratch / "inputs").write_bytes(inputs)
        seal(scratch / "library.so")
        (scratch / "library.so").replace(library)
        (scratch / "inputs").replace(listing)
    return library


def _library_path(cache: Path, key: str, inputs: bytes) -> Path:
    files = [_PACKAGE / os.fsdecode(name) for name in inputs.splitlines()]
    contents = [_content(file) for file in files]
    return cache.resolve() / f"{_digest([key, *contents])}.so"


def _content(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else "gone"


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:32]


def _build(
    sources: Sequence[str | Path], flags: Sequence[str], scratch: Path, seconds: float
) -> bytes:
    """Leaves `library.so` in `scratch`. Returns the lasting files that were read, one a line."""
    files = [_as_file(source, scratch / f"source{n}.cpp") for n, source in enumerate(sources)]
    # -H lists each header on stderr, after dots that show its depth.
    language = "c" if "-std=c11" in flags else "c++"
    arguments = [*cxx_command(), *flags, "-H", "-pipe", "-fPIC", "-shared", "-x", language]
    arguments += [*map(str, files), "-o", str(scratch / "library.so"), "-lm", "-lc"]
    # A cache may be passed on with the results, and says nothing of where it was made.
    folders = [_PACKAGE, scratch]
    with suppress(FileNotFoundError):  # The working folder may have been deleted.
        folders.insert(0, Path.cwd())
    arguments += [f"-ffile-prefix-map={folder}=." for folder in folders]
    try:
        status, log = run_within(arguments, seconds, {"TMPDIR": str(scratch), "LANGUAGE": "C"})
    except Timeout as error:
        raise CompileError(f"the compiler was {error}") from None
    header = re.compile(rb"^\.+ (.+)\n", re.MULTILINE)
    if status:
        log = _UNGUARDED.sub(b"", header.sub(b"", log))
        message = log.decode(errors="replace").replace(f"{scratch}{os.sep}", "").strip()
        # Neither of these is the variant's fault, so neither may become its row.
        require_room_to_build(message, scratch.parent)
        if "-fopenmp" in flags:
            require_openmp(cxx_command())
        if status < 0:
            raise CompileError(f"the compiler was killed by signal {-status}")
        raise CompileError(message or f"the compiler ended with status {status}")
    read = {*files, *(Path(os.fsdecode(name)).resolve() for name in header.findall(log))}
    lasting = [
        file.relative_to(_PACKAGE) if file.is_relative_to(_PACKAGE) else file
        for file in read
        if not file.is_relative_to(scratch)
    ]
    return b"\n".join(sorted(map(os.fsencode, lasting)))


def _as_file(source: str | Path, spare: Path) -> Path:
    if isinstance(source, Path):
        return source.resolve()
    spare.write_text(source, encoding="utf-8", errors="surrogateescape")
    return spare
