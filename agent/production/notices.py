"""What a study's `notify` command is told."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from agent.job.configs import fingerprint
from agent.job.day.decision import Decision
from agent.job.run import Start
from agent.production.launch.messages import (
    Notice,
)
from agent.search import Config
from agent.state.journal import JobJournal


def notices_of(journal: JobJournal, start: Start, decision: Decision) -> Iterator[Notice]:
    before, after, pending = (
        journal.history.current(decision.setup).config,
        decision.to_keep,
        decision.pending,
    )
    if after != before:
        note = "The configuration has changed." if after else "Your own settings are back."
        yield notice("promoted" if after else "rolled-back", start, after, note) | {"before": before}
    if pending and pending != journal.history.pending:
        note = f"To put it in force, run: {command_for('approve', journal, fingerprint(pending))}"
        yield notice("awaits-approval", start, pending, note) | {"change": fingerprint(pending)}


def command_for(name: str, journal: JobJournal, *words: str) -> str:
    return shlex.join(["sparktune", name, "--state", journal.store.location, *words])


def notice(event: str, start: Start, config: Config, note: str) -> Notice:
    return {"format": 1, "event": event, "run": start.id, "config": config, "note": note}
