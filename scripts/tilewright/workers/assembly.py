"""The assembly that the system's C++ compiler makes of a library's source."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import CompileError
from tilewright.workers.time_limits import run_within
from tilewright.workers.toolchain import cxx_command


def assembly_of(source: str, flags: Sequence[str], cache: Path) -> str:
    """Raises `CompileError` or `Timeout`."""
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache, prefix="building-") as name:
        text, assembly = Path(name, "source0.cpp").resolve(), Path(name, "source0.s").resolve()
        text.write_text(source, encoding="utf-8", errors="surrogateescape")
        command = [*cxx_command(), *flags, "-fPIC", "-S", str(text), "-o", str(assembly)]
        status, log = run_within(command, COMPILE_SECONDS)
        if status:
            raise CompileError(log.decode(errors="replace").strip())
        return assembly.read_text(encoding="utf-8", errors="surrogateescape")
