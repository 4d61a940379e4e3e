"""Whether the nights pay: what their runs cost, against what the settings in force save."""

from __future__ import annotations

import math
from dataclasses import dataclass

from agent.nightly.folder.ledger import MONTH, Entry, Ledger
from agent.report.study.payback import RESOURCE_OBJECTIVES
from agent.search import Value
from agent.study import Study
from agent.wording import count, quantity

_Lineage = tuple[frozenset[tuple[str, Value]], ...]


@dataclass(frozen=True)
class Net:
    nights: int
    objective: str
    spent: float
    saved: float
    """If production runs the job once a day."""
    unit: str

    @property
    def note(self) -> str:
        spent, saved, net = (
            quantity(x, self.unit) for x in (self.spent, self.saved, self.saved - self.spent)
        )
        used = {"cost": f"cost {spent}", "cpu": f"took {spent} of CPU time"}.get(
            self.objective, f"took {spent}"
        )
        figures = (
            f"Over {count(self.nights, 'night')}, tuning runs {used}. At one production run a day, "
            f"the settings in force saved {saved}: a net {net}."
        )
        if self.saved >= self.spent:
            return figures
        pays = (
            f" So far it pays from {math.ceil(self.spent / self.saved):,} runs a day."
            if self.saved > 0
            else ""
        )
        return f"{figures}{pays} `sparktune run` tunes on production's own runs, with no extra run."


def spent_on(study: Study) -> float:
    """A run that failed has no value, so it is charged at the others' rate."""
    seconds = sum(trial.seconds or 0 for trial in study.trials)
    if study.header.objective.name not in RESOURCE_OBJECTIVES:
        return seconds
    valued = [(trial.value, trial.seconds) for trial in study.trials if trial.value and trial.seconds]
    if not valued:
        return 0
    return seconds * sum(value for value, _ in valued) / sum(length for _, length in valued)


def net_of(ledger: Ledger) -> Net | None:
    """For the last month. A gain is what its promotions measured, and one made by hand counts as none."""
    last = next((night for night in reversed(ledger.nights) if _one_run(night)), None)
    if last is None:
        return None
    speedups: dict[_Lineage, float] = {}
    for entry in ledger.entries:
        # A gain in time says nothing of cost.
        if entry.action == "promoted" and entry.speedup and entry.objective == last.objective:
            lineage = _lineage(entry)
            speedups[lineage] = speedups.get(lineage[:-1], 1) * entry.speedup
    nights = [night for night in ledger.nights[-MONTH:] if night.objective in (None, last.objective)]
    return Net(
        len(nights),
        last.objective.name if last.objective else "",
        spent=sum(night.runs * _one_run(night) if night.spent is None else night.spent for night in nights),
        saved=sum(_one_run(night) * (speedups.get(_lineage(night), 1) - 1) for night in nights),
        unit=last.prices.currency if last.prices else "s",
    )


def _lineage(entry: Entry) -> _Lineage:
    """As a key that does not depend on the order of the study file's options."""
    return tuple(frozenset(changes.items()) for changes in entry.lineage)


def _one_run(night: Entry) -> float:
    """Of the settings that it left in force, in the unit of `spent`."""
    if not (night.performance and night.objective):
        return 0
    value = night.performance.value
    return (night.performance.input_bytes or 0) / value if night.objective.name == "throughput" else value
