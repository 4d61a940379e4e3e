"""How large a table may be. Each limit is checked before the work that it bounds."""

from pathlib import Path

from agent.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_WORKBOOK_BYTES = 128 * 2**20
"""Unpacked. A workbook reads some twenty times slower than the same table as text."""
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 16_000_000


def require_at_most(limit: int, found: int, what: str, path: Path, fix: str) -> None:
    if found > limit:
        raise InputError(f"{path} has {found:,} {what}; the limit is {limit:,}. {fix}")


def require_shape(path: Path, rows: int, columns: int) -> None:
    require_at_most(MAX_COLUMNS, columns, "columns", path, "Keep only the columns you need.")
    require_at_most(MAX_ROWS, rows, "rows", path, "Use a sample of the rows.")
    require_at_most(MAX_CELLS, rows * columns, "cells", path, "Use fewer rows or columns.")
