"""What a run wrote to each target, and where the outputs of two runs differ."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.record import Record
from agent.wording import number

WHOLE_ROWS, SCALE = "", 10**15
"""As in `hibench.read_back.fingerprint`, which cannot be imported without Spark."""
TOLERANCE = 1e-8
"""For a double, as a share of it, or absolute below 1. A float gets a hundred times as much."""


class Output(Record):
    target: str
    """With `{trial}` where a scratch place has the run's number."""
    rows: int | None = None
    """By the event log."""
    columns: dict[str, tuple[int, int, int]] = {}
    """The sums that stand for each column's content, if Spark read it back."""
    unread: str = ""
    """Otherwise why not."""
    buckets: tuple[int, ...] = ()
    """How many of its rows hash to each, where an engine is tried."""


class Difference(NamedTuple):
    output: int
    """Its place among the baseline's outputs, or past them for one that the baseline lacks."""
    column: str | None
    """None where it is in the number of rows, which every column's sums then follow."""
    what: str


def differences(baseline: Sequence[Output], other: Sequence[Output]) -> list[Difference]:
    found: list[Difference] = []
    for place, (before, after) in enumerate(paired(baseline, other)):
        if before and after:
            found += _between(place, before, after)
        elif before:
            found.append(Difference(place, None, f"{before.target} was not written"))
        elif after:
            found.append(Difference(place, None, f"{after.target} was written too"))
    return found


def paired(
    baseline: Sequence[Output], other: Sequence[Output]
) -> Iterator[tuple[Output | None, Output | None]]:
    """Yields them by name, and the rest in their order: a temporary folder has a new name in each run."""
    by_name = {output.target: output for output in other}
    names = {output.target for output in baseline}
    renamed = iter(output for output in other if output.target not in names)
    for output in baseline:
        yield output, by_name.get(output.target) or next(renamed, None)
    for output in renamed:
        yield None, output


def _between(place: int, before: Output, after: Output) -> Iterator[Difference]:
    if None not in (before.rows, after.rows) and before.rows != after.rows:
        yield Difference(place, None, f"{before.target} got {after.rows:,} rows in place of {before.rows:,}")
        return
    if not (before.columns and after.columns):
        return
    # Rounding errors have either sign, so their sum grows as the root of their number.
    allowed = TOLERANCE * SCALE * math.sqrt(before.rows or 1)
    for name in before.columns | after.columns:
        if not _agree(before.columns.get(name), after.columns.get(name), allowed):
            where = "in which values share a row" if name == WHOLE_ROWS else f"in column {name}"
            yield Difference(place, name, f"{before.target} differs {where}{_how_many(before, after)}")


def _how_many(before: Output, after: Output) -> str:
    """A changed row leaves one bucket and enters another, at random. So the squares sum to twice the rows."""
    squares = sum((old - new) ** 2 for old, new in zip(before.buckets, after.buckets, strict=False))
    rows = min(round(squares / 2), before.rows or 0)
    return f" (about {number(rows, 2)} of {before.rows:,} rows differ)" if rows else ""


def _agree(before: Sequence[int] | None, after: Sequence[int] | None, allowed: float) -> bool:
    if before is None or after is None:
        return False
    (hashes, sines, cosines), (new_hashes, new_sines, new_cosines) = before, after
    return hashes == new_hashes and math.hypot(new_sines - sines, new_cosines - cosines) <= allowed
