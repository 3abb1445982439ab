"""Ends a command or a Snakefile with a message in place of a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tilewright.diagnostics import UserError
from tilewright.shortages import shortage_in


@contextmanager
def mistakes_told_plainly() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, MemoryError) as error:
        if not (shortage := shortage_in(error)):
            raise
        print(f"error: {shortage}", file=sys.stderr)
        sys.exit(1)
