"""Closes a night that failed or was interrupted, and so changes nothing."""

from __future__ import annotations

from datetime import datetime

from agent.nightly.folder.store import Store
from agent.nightly.net import spent_on


def give_up(store: Store, why: str) -> None:
    """Close an interrupted night, if there is one. Its runs still serve as a prior."""
    if started := store.ledger.started:
        close_undecided(store, started.began, f"The night was interrupted, and {why}.")


def close_undecided(store: Store, time: datetime, note: str, error: str | None = None) -> None:
    night = store.ledger.next_night
    study = store.study_of(night)
    store.record(
        store.entry(
            night,
            time,
            "kept",
            note,
            error=error,
            runs=study.launches if study else 0,
            spent=spent_on(study) if study else 0,
            challenged=bool(study and any(trial.role == "confirm" for trial in study.trials)),
            set_in_code=store.ledger.set_in_code | (study.set_in_code if study else {}),
        )
    )
