"""The macros of a CUDA text. They stay, as it may be exported, or built for another GPU."""

import re
import subprocess

from tilewright.preprocessor.directives import (
    directives_in,
    macro_bodies,
    with_expansions,
    words_in,
)
from tilewright.preprocessor.environment import as_directives, as_target_sees, corrections
from tilewright.preprocessor.predefined import (
    ARCHITECTURE_MACROS,
    DEFAULT_ARCHITECTURE,
    predefined_macros,
)
from tilewright.workers.errors import CompileError
from tilewright.workers.toolchain import cxx_command

_PROBE = "tw_probe"


def expanded(text: str, *flags: str) -> str:
    """By the preprocessor of the system's compiler, with none of its macros or headers."""
    command = [*cxx_command(), "-E", "-undef", "-nostdinc", "-w", *flags, "-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    if done.returncode:
        raise CompileError(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")


def with_targets_macros(text: str, architecture: int) -> str:
    """Only the emulator is told the architecture. NVRTC and nvcc know the real one."""
    changes = corrections(text, "cuda", architecture)
    text = as_target_sees(text, "cuda", architecture)
    told = [as_directives({name: changes[name]}) for name in ARCHITECTURE_MACROS if name in changes]
    for directives in told:
        text = text.replace(directives, "", 1)
    return f"#ifdef TW_HOST\n{''.join(told)}#endif\n{text}" if told else text


def end_of_macros(text: str, entry: str, start: str) -> str:
    """Keeps the user's macros from the kernel's caller, but for those that it repeats.

    Those of the compiler and the library stay too, as `#ifndef NULL` may have left them alone.
    """
    bodies = macro_bodies(directives_in(text))
    kept = with_expansions(words_in(entry), bodies) | {"assert"}
    kept |= {*macro_bodies(directives_in(start)), *predefined_macros("cuda", DEFAULT_ARCHITECTURE)}
    ended = sorted(name for name in bodies.keys() - kept if not name.startswith("__"))
    return "\n" + "".join(f"#undef {name}\n" for name in ended)


class Branches:
    """Answers that depend on which way each `#if` goes. Few texts need the preprocessor."""

    def __init__(self, text: str, start: str, architecture: int) -> None:
        """`start` has the macros of our own headers."""
        self._text, self._start, self._architecture = text, start, architecture

    def _expanded(self, appendix: str = "") -> str:
        text = as_target_sees(self._text, "cuda", self._architecture)
        return expanded(f"{self._start}\n{_PROBE}\n{text}\n{appendix}\n", "-P", "-x", "c++")

    def with_shared_spelt_out(self) -> str:
        """After `#define SHARED __shared__`, the emulator must see that word in its place."""
        text, bodies = self._text, macro_bodies(directives_in(self._text))
        aliases = sorted(name for name in bodies if "__shared__" in with_expansions([name], bodies))
        if not aliases:
            return text
        probes = self._expanded("".join(f"{_PROBE} {name}\n" for name in aliases)).split(_PROBE)
        for alias, meaning in zip(aliases, map(str.split, probes[2:]), strict=True):
            if "__shared__" in meaning and all(map(str.isidentifier, meaning)):
                text = _spelt_out(text, alias, " ".join(meaning))
        return text

    def room_for_own_integers(self) -> str:
        """Kernels for NVRTC often define `uint64_t` and the like themselves, and not as we do."""
        own = _own_integers(self._text) and _own_integers(self._expanded().partition(_PROBE)[2])
        return "".join(f"#define {name} own_{name}\n" for name in own)


def _spelt_out(text: str, alias: str, meaning: str) -> str:
    """The directives that define, remove or test the alias keep its name."""
    named = rf"(#[ \t]*(?:define|undef|ifn?def)[ \t]+|\bdefined[ \t(]*){alias}\b"
    text = re.sub(rf"{named}|\b{alias}\b", lambda it: it[0] if it[1] else meaning, text)
    return re.sub(rf"(?m)(#[ \t]*define[ \t]+{alias})\b.*", r"\1", text)


def _own_integers(text: str) -> list[str]:
    name = r"(u?int(?:\d+|ptr)_t|ulong)\b"
    found = re.findall(rf"\btypedef\b[^;]*\b{name}\s*;|\busing\s+{name}\s*=", text)
    return sorted(set(map("".join, found)))
