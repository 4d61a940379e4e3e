"""Earlier nights' runs, as far as they apply to tonight's study."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from agent.nightly.folder.ledger import Drift
from agent.nightly.folder.store import Store
from agent.search import Measurement, Space
from agent.study import Study
from agent.study.records import Header, Trial

MOST_RUNS = 120
DAYS_PER_DRIFT = 90
"""A run from before a drift counts as so much older."""


def prior_for(
    store: Store, header: Header, began: datetime, drift: Sequence[Drift]
) -> tuple[Measurement, ...]:
    """The study's own prior, as the oldest runs of all, and then the latest nights' runs."""
    runs = list(islice(_newest_first(store, header, began, drift), MOST_RUNS))
    if not runs:
        return header.prior
    oldest = runs[-1].context["age_days"]
    own = (_aged(run, oldest + run.context.get("age_days", 0) + 1) for run in header.prior)
    return (*own, *reversed(runs))


def _newest_first(
    store: Store, header: Header, began: datetime, drift: Sequence[Drift]
) -> Iterator[Measurement]:
    space, drifts = Space.from_dict(header.space), 0
    for nights_ago, night in enumerate(reversed(store.ledger.nights), start=1):
        drifts += any(found.kind != "input" for found in drift)
        drift = night.drift
        age = max(nights_ago, round((began - night.time) / timedelta(days=1))) + DAYS_PER_DRIFT * drifts
        if study := store.study_of(night.night or 0):
            runs = (_translated(trial, study, header, space) for trial in reversed(study.trials))
            yield from (_aged(run, age) for run in runs if run)


def _translated(trial: Trial, study: Study, header: Header, space: Space) -> Measurement | None:
    """The run in terms of tonight's options and objective."""
    value = trial.value
    if study.header.objective != header.objective and trial.status != "failed":
        value = trial.outcomes.get(header.objective.name)
        if value is None:
            return None
    untuned_then = {name: own for name, own in header.baseline.items() if name not in study.header.space}
    return replace(trial.measurement, config=space.canonical(untuned_then | trial.config), value=value)


def _aged(run: Measurement, days: float) -> Measurement:
    return replace(run, context={**run.context, "age_days": days})
