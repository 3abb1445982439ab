"""The part of this package that a pack carries: what the GPU benchmark can come to import."""

import ast
from collections.abc import Iterator
from pathlib import Path

from tilewright.pipeline.fingerprints import PACKAGE

# A target's parts are imported by name.
_ROOTS = (
    "tilewright.tune.gpu_benchmark.__main__",
    "tilewright.backends.cuda.compiler",
    "tilewright.backends.cuda.partition",
)
# They are only imported to read a user's source or config.
_LEFT_BEHIND = (
    "tilewright.config.load",
    "tilewright.frontend.parse",
    "tilewright.preprocessor.translation",
)
_MAIN = """import sys

from tilewright.tune.gpu_benchmark.__main__ import main

sys.exit(main([sys.path[0], *sys.argv[1:]]))
"""


def own_code() -> dict[str, bytes]:
    """By name within the pack, which Python can then run as a program."""
    modules: set[Path] = set()
    names = list(_ROOTS)
    while names:
        name = names.pop()
        if name not in _LEFT_BEHIND and (path := _file_of(name)) and path not in modules:
            modules.add(path)
            names += [name.rpartition(".")[0], *_imports(ast.parse(path.read_bytes()))]
    packages = {path.parent for path in modules}
    files = sorted({*modules, *(path for folder in packages for path in _data_in(folder))})
    code = {path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes() for path in files}
    return code | {"__main__.py": _MAIN.encode()}


def _file_of(module: str) -> Path | None:
    if module.partition(".")[0] != PACKAGE.name:
        return None
    stem = PACKAGE.parent.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


def _imports(node: ast.AST) -> Iterator[str]:
    """Also those inside functions. Some of the names are not modules."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            pass
        case ast.Import(names=names):
            yield from (name.name for name in names)
        case ast.ImportFrom(module=str(module), names=names):
            yield from (module, *(f"{module}.{name.name}" for name in names))
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports(child)


def _data_in(folder: Path) -> Iterator[Path]:
    """Headers, kernels and tables, also in folders that are not packages."""
    for path in folder.iterdir():
        if path.name[0] in "._":
            continue
        if path.is_dir() and not (path / "__init__.py").exists():
            yield from _data_in(path)
        elif path.is_file() and path.suffix != ".py":
            yield path
