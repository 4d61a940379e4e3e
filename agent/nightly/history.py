"""The ledger as people read it: what each entry changed, and the rows of the history page."""

from __future__ import annotations

from pathlib import Path
from statistics import median_low

from agent.nightly.drift.trend import Trend
from agent.nightly.folder.ledger import Entry, Ledger
from agent.nightly.folder.store import night_path
from agent.nightly.net import net_of
from agent.report.glossary import objective_words
from agent.report.nightly.page import MOST_SHOWN, HistoryPage, HistoryRow, write_history_page
from agent.rollout import changed_options
from agent.search import Config
from agent.study.gain import GainWording
from agent.study.result import Change
from agent.units import as_settings


def changes_made(ledger: Ledger) -> list[list[Change]]:
    """For each entry, how it changed current.conf."""
    made, before = [], None
    for entry in ledger.entries:
        first = ledger.baseline if entry.action == "promoted" else entry.config
        made.append(_between(entry, (first if before is None else before) or {}, entry.config or {}))
        before = entry.config
    return made


def pending_changes(ledger: Ledger) -> list[Change]:
    """What an approval would change."""
    return _between(ledger.entries[-1], ledger.config or {}, ledger.pending.config) if ledger.pending else []


def write_history(ledger: Ledger, folder: Path) -> Path:
    nights = ledger.nights[-MOST_SHOWN:]
    objective = next((night.objective for night in reversed(nights) if night.performance), None)
    measured = [night for night in nights if night.performance and night.objective == objective]
    sizes = [size for night in measured if night.performance and (size := night.performance.input_bytes)]
    usual_size = median_low(sizes) if sizes else None
    trend = Trend.of(measured, objective.name if objective else "")
    charted = {night.night: _at_size(night, trend, usual_size) for night in measured}
    rows = [
        HistoryRow(
            night=entry.night,
            time=entry.time,
            outcome=_outcome(entry, before),
            note=entry.note,
            error=entry.error,
            drift=[drift.what for drift in entry.drift],
            gain=_gain(entry),
            changes=changes,
            runs=entry.runs,
            report=night_path(entry.night) / "report.html" if entry.night and entry.searched else None,
            objective=objective_words(entry.objective.name) if entry.objective else "",
            unit=_unit(entry),
            value=entry.performance.value if entry.performance else None,
            input_bytes=entry.performance.input_bytes if entry.performance else None,
            at_usual_size=charted.get(entry.night, []),
        )
        for before, entry, changes in zip(
            (None, *ledger.entries), ledger.entries, changes_made(ledger), strict=False
        )
    ]
    prices = measured[-1].prices if measured else None
    page = HistoryPage(
        workload=ledger.workload,
        rows=rows,
        own=as_settings(ledger.baseline or {}),
        in_force=as_settings(ledger.in_force or {}),
        held=ledger.held,
        pending_night=ledger.pending.night if ledger.pending else None,
        pending=pending_changes(ledger),
        usual_size=usual_size,
        prices=prices.source if prices else "",
        net=net.note if (net := net_of(ledger)) else "",
        warnings=ledger.entries[-1].warnings,
    )
    return write_history_page(page, folder)


def _between(entry: Entry, before: Config, after: Config) -> list[Change]:
    names = changed_options(entry.in_effect(before), entry.in_effect(after))
    return [Change(option=name, before=before.get(name), after=after.get(name)) for name in names]


def _at_size(night: Entry, trend: Trend, size: int | None) -> list[float]:
    if not night.performance:
        return []
    scale = trend.at_size(night.performance, size) / night.performance.value
    return [scale * value for value in (night.replaced_value, night.performance.value) if value]


def _outcome(entry: Entry, before: Entry | None) -> str:
    if entry.error:
        return "failed"
    if entry.night:
        return "asked for approval" if entry.is_new_request else entry.action.replace("-", " ")
    if entry.action == "kept":
        return "resumed" if before and before.held and not entry.held else "edited"
    return "approved" if entry.action == "promoted" else "restored"


def _gain(entry: Entry) -> str:
    if not (entry.objective and entry.speedup and entry.speedup_interval):
        return ""
    wording = GainWording(entry.objective.name, entry.objective.direction)
    return f"{wording.amount(entry.speedup)} ({wording.interval(entry.speedup_interval)})"


def _unit(entry: Entry) -> str:
    if entry.prices:
        return f"{entry.prices.currency} a run"
    return entry.objective.unit if entry.objective else ""
