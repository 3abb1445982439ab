"""The Parquet tables that the target `all` left in a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from tilewright.records.tables import read_provenance


@dataclass(frozen=True)
class Tables:
    folder: Path

    def read(self, pattern: str) -> pd.DataFrame:
        """The rows of all files that match, which may be none."""
        found = [pd.read_parquet(path) for path in sorted(self.folder.glob(pattern))]
        return pd.DataFrame([row for table in found for row in table.to_dict("records")])

    def origin(self, pattern: str) -> dict[str, Any]:
        return read_provenance(next(self.folder.glob(pattern)))
