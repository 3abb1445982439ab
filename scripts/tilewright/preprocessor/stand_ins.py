"""The headers that clang reads in place of nvcc's. They exist in its memory only."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from clang import cindex

from tilewright.preprocessor.directives import directives_in, macro_bodies
from tilewright.preprocessor.environment import as_directives, corrections, definitions, macro_names
from tilewright.preprocessor.headers import is_installed, is_of_system, is_replaced
from tilewright.preprocessor.host_types import stand_ins_for
from tilewright.preprocessor.libraries import at_assert_header, library_macros
from tilewright.preprocessor.predefined import Language
from tilewright.preprocessor.provided import (
    OWN_HEADERS,
    harmful,
    implied_headers,
    provided_for,
    unaffected_by,
)
from tilewright.preprocessor.standard import Library

CLANG_HEADERS = Path(cindex.__file__).parent / "native" / "resource" / "include"
FOLDER = OWN_HEADERS / "made"
FIRST_FOLDER = FOLDER / "first"  # searched even before the user's
PRELUDE = FOLDER / "tilewright_prelude.h"

_SYSTEM_HEADER = "#pragma clang system_header\n"


@dataclass(frozen=True)
class StandIns:
    source: Path
    language: Language
    define: Mapping[str, str]
    architecture: int
    with_host_code: bool

    def files(self, texts: Iterable[str], own_types: Collection[str]) -> dict[str, bytes]:
        """`texts` are the user's. `own_types` are those of ours that they define in another way."""
        text = "\n".join([definitions(self.define), *texts])
        given = macro_names(self.define)
        made = self._cuda(text, given) if self.language == "cuda" else {PRELUDE: ""}
        start = f'#include "{OWN_HEADERS}/tilewright_{self.language}.h"\n'
        start += self._library(text) if self.language == "cuda" else ""
        start = unaffected_by(given, start) + self._corrections(text, given)
        end = "".join(f"#define {name} own_{name}\n" for name in sorted(own_types))
        made[PRELUDE] = start + made[PRELUDE] + end
        return {str(path): (_SYSTEM_HEADER + text).encode() for path, text in made.items()}

    def _corrections(self, text: str, given: Collection[str]) -> str:
        changes = corrections(text, self.language, self.architecture)
        if self.with_host_code:  # The system's headers must know the compiler for what it is.
            changes = {name: it for name, it in changes.items() if _is_of_toolkit(name)}
        return as_directives({name: it for name, it in changes.items() if name not in given})

    def _library(self, text: str) -> str:
        included = {it[1:-1] for directive in directives_in(text) for it in directive.headers}
        library = Library.of(text, included)
        if self.with_host_code and not re.search(r"\b(thrust|cuda)\s*::", text):
            return ""
        imports = library.imports(["thrust"] if self.with_host_code else ["std", "thrust"])
        thrust = "#include <tilewright_thrust.h>\n" * library.has_thrusts_complex
        of_host = "" if self.with_host_code else stand_ins_for(text, included)
        return library.includes() + thrust + imports + of_host

    def _cuda(self, text: str, given: set[str]) -> dict[Path, str]:
        """The prelude's end, and a file for each header that isn't the user's."""
        directives = list(directives_in(text))
        libraries, hidden = library_macros(text, given), harmful(macro_bodies(directives).keys())
        implied = implied_headers(self.source)
        start = "" if self.with_host_code else libraries.at_start + at_assert_header("assert.h")
        made = {PRELUDE: start + "".join(f"#include <{name}>\n" for name in implied)}
        for name in dict.fromkeys([*implied, *(it[1:-1] for d in directives for it in d.headers)]):
            if (self.with_host_code and is_of_system(name)) or ".." in name or name[0] == "/":
                continue
            ours = "".join(f'#include "{it.path}"\n' for it in provided_for([name], text))
            brought = libraries.at_include.get(name, "") + at_assert_header(name)
            if is_replaced(name):
                made[FIRST_FOLDER / name] = unaffected_by(hidden, ours) + brought
            elif ours:
                made[FOLDER / name] = unaffected_by(hidden, ours) + brought
            elif is_installed(name) and (CLANG_HEADERS / name).is_file():
                made[FOLDER / name] = f"#include_next <{name}>\n{brought}"
            elif is_installed(name) and name.startswith("cuda/"):  # `_library` has read it, if fit
                inside = f"#ifdef TW_IN_LIBRARY\n#include_next <{name}>\n#endif\n"
                made[FOLDER / name] = inside + brought
            elif is_installed(name):
                made[FOLDER / name] = f"{brought}\n"
        return made


def _is_of_toolkit(macro: str) -> bool:
    return (
        macro.startswith(("CUDA", "__CUDA_", "__CUDACC_", "__NVCC", "__DRIVER_TYPES"))
        and macro != "__CUDA__"
    )
