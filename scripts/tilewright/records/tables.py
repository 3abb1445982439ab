"""Parquet files of rows, each with its format version and where it came from."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, get_args, get_origin

import pyarrow as pa
import pyarrow.parquet as pq

from tilewright.diagnostics import ConfigError
from tilewright.records.files import InTheWay, remove_scratch_of, replacing
from tilewright.records.ledger import State
from tilewright.records.release import VERSION
from tilewright.records.rows import Row, columns_of, from_plain, to_plain

FORMAT_VERSION = 1

_VERSION_KEY = b"tilewright.format_version"
_PROVENANCE_KEY = b"tilewright.provenance"
_MAGIC = b"PAR1"
_READ_THROUGH_BYTES = 1 << 20  # A larger table is known to be whole by its footer.
_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def write_table(
    path: Path, row_type: type[Row], rows: Iterable[Row], provenance: Mapping[str, Any]
) -> None:
    """Writes atomically, and over no file of the user's. `provenance` is whatever JSON holds."""
    if table_state(path) == "foreign":
        raise InTheWay(path)
    content = table_bytes(row_type, rows, provenance)
    remove_scratch_of(path)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def table_bytes(row_type: type[Row], rows: Iterable[Row], provenance: Mapping[str, Any]) -> bytes:
    origin = {"tilewright": VERSION, **provenance}
    metadata = {_VERSION_KEY: str(FORMAT_VERSION), _PROVENANCE_KEY: json.dumps(origin)}
    schema = pa.schema(_arrow_type(row_type), metadata)
    file = BytesIO()
    pq.write_table(pa.Table.from_pylist([to_plain(row) for row in rows], schema), file)
    return file.getvalue()


def table_state(path: Path, *, was_ours: bool = False) -> State:
    """What can't be read is a damaged table of ours if it starts like one, or if one lay there."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        return "foreign"
    if not path.exists():
        return "absent"
    with path.open("rb") as stream:
        start = stream.read(len(_MAGIC)).rstrip(b"\0")
        try:
            file = pq.ParquetFile(stream)
            if _VERSION_KEY not in (file.schema_arrow.metadata or {}):
                return "foreign"
            if path.stat().st_size <= _READ_THROUGH_BYTES:
                file.read(use_threads=False)
        except (OSError, ValueError, pa.ArrowException):
            return "damaged" if was_ours or _MAGIC.startswith(start) else "foreign"
    return "whole"


def read_table(path: Path, row_type: type[Row]) -> list[Row]:
    with _open(path) as file:
        return [from_plain(row_type, row) for row in file.read(use_threads=False).to_pylist()]


def read_columns(path: Path, names: Sequence[str] | None = None) -> Any:
    """An Arrow table, for work on all rows that needs no Python object for each."""
    with _open(path) as file:
        return file.read(names, use_threads=False)


def read_rows_with(
    path: Path, row_type: type[Row], column: str, values: Collection[str]
) -> list[Row]:
    """The rows whose `column` is one of `values`, in the file's order, with flat memory."""
    import pyarrow.compute as pc

    wanted, rows = pa.array(list(values), pa.string()), []
    with _open(path) as file:
        for batch in file.iter_batches(8192, use_threads=False):
            rows += batch.filter(pc.is_in(batch[column], wanted)).to_pylist()
    return [from_plain(row_type, row) for row in rows]


def read_provenance(path: Path) -> dict[str, Any]:
    with _open(path) as file:
        provenance: dict[str, Any] = json.loads(file.schema_arrow.metadata[_PROVENANCE_KEY])
    return provenance


def refuse_newer(path: Path) -> None:
    """For a file that is about to be replaced, so one that is absent or damaged passes."""
    with suppress(OSError, pa.ArrowInvalid):
        if _VERSION_KEY in (pq.read_schema(path).metadata or {}):
            _open(path).close()


def _open(path: Path) -> Any:
    try:
        file = pq.ParquetFile(path)
    except (OSError, pa.ArrowInvalid) as error:
        hint = "Running Tilewright again makes it anew." if path.exists() else ""
        raise ConfigError(f"{path} can't be read as Parquet: {error}", hint=hint) from None
    stored = (file.schema_arrow.metadata or {}).get(_VERSION_KEY)
    if stored is None:
        raise ConfigError(f"{path} was not written by Tilewright: it has no format version")
    if int(stored) > FORMAT_VERSION:
        raise ConfigError(
            f"{path} has format version {int(stored)}, "
            f"but this Tilewright reads up to version {FORMAT_VERSION}",
            hint="Upgrade Tilewright to open it.",
        )
    return file


def _arrow_type(hint: Any) -> Any:
    if get_origin(hint) is tuple:
        return pa.list_(_arrow_type(get_args(hint)[0]))
    if isinstance(hint, type) and is_dataclass(hint):
        return pa.struct({name: _arrow_type(kind) for name, kind in columns_of(hint).items()})
    return _ARROW_TYPES.get(hint, pa.string())
