"""Knows our files by their look, in a folder with no ledger: one of format 1, or a partial copy."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tilewright.records.layout import summary_path

_FIGURE = re.compile(r"speedup|roofline|sizes|search|search_predicted|sharing_\d+")
_BESIDE_WINNERS = re.compile(
    r"Makefile|manifest\.json|origin\.json|launcher\.(cpp|cu)|processor\.cpp"
    r"|launch(_cuda|_convention)?\.hpp|launch_(dsp|numbers)\.h"
)
_OF_A_WINNER = re.compile(
    r"winner\.json|(general|tuned\d*)(_unit)?\.(cpp|cu|c)|launcher\.c|tilewright_\w+\.h"
    r"|OUT_OF_DATE\.txt"
)


def recognised_files(folder: Path, *, had_ledger: bool) -> list[str]:
    """`had_ledger`: a damaged one shows that we wrote here, so a file that is cut short counts."""
    found = [*_report(folder, had_ledger), *_kernel(folder, had_ledger), *_best(folder, had_ledger)]
    plain = (path for path in found if path.is_file() and not path.is_symlink())
    return sorted({path.relative_to(folder).as_posix() for path in plain})


def _report(results: Path, had_ledger: bool) -> Iterator[Path]:
    page = results / "report.html"
    had_ledger &= summary_path(results).exists()
    if b"<title>Tilewright report</title>" in _content(page) or had_ledger:
        yield page
    for data in results.glob("figures/*.parquet"):
        if not _FIGURE.fullmatch(data.stem):
            continue
        if b"tilewright.format_version" in _content(data) or had_ledger:
            yield data
            drawings = data.with_suffix(".pdf"), data.with_suffix(".svg")
            yield from (path for path in drawings if _is_our_drawing(path, had_ledger))


def _is_our_drawing(path: Path, had_ledger: bool) -> bool:
    """Ours are undated, and Matplotlib's are not unless asked."""
    content = _content(path).rstrip()
    if not content.endswith((b"%%EOF", b"</svg>")):
        return had_ledger and any(start.startswith(content[:4]) for start in (b"%PDF", b"<?xml"))
    return b"Matplotlib" in content and not re.search(rb"/CreationDate|<dc:date>", content)


def _kernel(folder: Path, had_ledger: bool) -> Iterator[Path]:
    original = folder / "original.json"
    had_ledger &= (folder / "ir.parquet").exists()
    if _content(original).startswith(b'{\n "spec": "{') or had_ledger:
        yield original
    request = folder.parent / ".work" / "kernels" / folder.name / "spec.json"
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        spec = json.loads(_content(request))
        copy = folder / "source" / Path(spec["source"]).name
        if spec["source_text"].encode().startswith(_content(copy)):
            yield copy


def _best(best: Path, had_ledger: bool) -> Iterator[Path]:
    records = [
        path
        for path in best.glob("*/winner.json")
        if had_ledger or _content(path).startswith(b'{\n  "format": ')
    ]
    if not records:
        return
    yield from (path for path in best.iterdir() if _BESIDE_WINNERS.fullmatch(path.name))
    yield from (path for path in best.glob("*.h") if _is_our_header(path, had_ledger))
    for device in (record.parent for record in records):
        yield from (path for path in device.iterdir() if _OF_A_WINNER.fullmatch(path.name))
        unit = re.compile(rf"{re.escape(device.name)}_(general|tuned\d*)\.(cpp|cu)")
        yield from (path for path in best.iterdir() if unit.fullmatch(path.name))


def _is_our_header(path: Path, had_ledger: bool) -> bool:
    content = _content(path)
    is_cut = had_ledger and b"\n" not in content and b"// The kernel".startswith(content[:13])
    return is_cut or b"tuned by Tilewright" in content


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
