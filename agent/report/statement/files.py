"""The files of `status --fleet`."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from agent.errors import StorageError
from agent.report.kinds import REPORT, other_report
from agent.report.page import render_page
from agent.report.statement import text
from agent.report.statement.metrics import metrics_text
from agent.storage.spreadsheet import csv_text
from agent.storage.store import Store
from agent.units import Value

TABLE, DOCUMENT, METRICS = "statement.csv", "statement.json", "sparktune.prom"
MOST_JOBS, MOST_LISTED = 500, 50
"""On the page. The table and the JSON have them all."""
_COLUMNS = (
    *("name", "id", "user", "queue", "mode", "runs", "failed", "caused", "rescued", "cost", "core_seconds"),
    *("gb_seconds", "saved_cost", "saved_seconds", "code_saving"),
)


def write_statement(statement: text.Record, store: Store) -> str:
    """Returns where the page is."""
    if (page := store.read(REPORT)) and (held := other_report(page, "statement")):
        raise StorageError(f"{store.location} holds {held}, so its {REPORT} is left as it is.")
    context = {"statement": statement, "text": text, "most_jobs": MOST_JOBS, "most_listed": MOST_LISTED}
    store.replace(DOCUMENT, msgspec.json.encode(statement) + b"\n")
    store.replace(TABLE, csv_text(_rows(statement)).encode(errors="replace"))
    store.replace(METRICS, metrics_text(statement))
    store.replace(REPORT, render_page("statement/report.html", **context).encode(errors="replace"))
    return f"{store.location}/{REPORT}"


def _rows(statement: text.Record) -> Iterator[list[Value | None]]:
    yield [*_COLUMNS, "saved_cost_low", "saved_cost_high", "currency", "period", "changes", "pending"]
    for job in statement["jobs"]:
        ends = job["saved_cost_interval"] or (None, None)
        pending = job["pending"] and job["pending"]["change"]
        more = (statement["currency"], text.period(statement), text.settings(job["changes"]), pending)
        yield [*(job[name] for name in _COLUMNS), *ends, *more]
