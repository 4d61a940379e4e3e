"""The files of `fleet --out`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec

from agent.report.fleet import text, trend
from agent.report.page import write_page
from agent.report.phrases import quoted_flags
from agent.spark.cost import Prices
from agent.storage.spreadsheet import csv_text
from agent.units import Value
from sparkbasics.files import write_atomically

REPORT, TABLE, DOCUMENT = "report.html", "fleet.csv", "fleet.json"
MOST_LISTED = 200
"""Of the other applications, and of the skipped logs."""

_COLUMNS = ("name", "about", "user", "runs", "failed", "cost", "used", "saving", "failed_cost", "retry_cost")
_ADDED = ("code_saving", "total_saving", "queue", "cost_a_month", "total_saving_a_month", "saved")


def write_fleet(fleet: text.Record, prices: Prices, folder: Path) -> None:
    write_atomically(folder / DOCUMENT, msgspec.json.format(msgspec.json.encode(fleet)).decode() + "\n")
    write_atomically(folder / TABLE, csv_text(_rows(fleet)))
    write_page(
        folder / REPORT,
        "fleet/report.html",
        fleet=fleet,
        prices=prices,
        text=text,
        trend=trend,
        flags=_flags,
        most_listed=MOST_LISTED,
    )


def _flags(job: text.Record) -> str:
    """A flag does nothing for an option that the job's code sets."""
    return quoted_flags({each["option"]: each["after"] for each in job["changes"] if not each["in_code"]})


def _rows(fleet: text.Record) -> Iterator[list[Value | None]]:
    yield [*_COLUMNS, "currency", "slower_since", "slower_by", "changes", "command", *_ADDED]
    for job in fleet["jobs"]:
        slowdown = job["slowdown"] or {}
        more = (slowdown.get("since"), slowdown.get("ratio"), text.changes(job), job["command"])
        cells = [*(job[name] for name in _COLUMNS), fleet["currency"], *more, *(job[name] for name in _ADDED)]
        yield [" ".join(cell.splitlines()) if isinstance(cell, str) else cell for cell in cells]
