"""What the events add up to: the latest runs, and totals for the rest. Its size has a bound."""

from __future__ import annotations

from collections import Counter

from pydantic import BaseModel

from agent.production.state.events import (
    FORMAT,
    Approved,
    Begun,
    Ended,
    Event,
    Run,
    Start,
    Terms,
    fingerprint,
)
from agent.production.state.savings import savings
from agent.search import Config

WINDOW, BATCH = 120, 20
"""So many runs are kept, and so many leave at a time."""
KEPT_OF_EACH_KIND = 6
MOST_OPEN, MOST_SETUPS = 1000, 10
OVERTAKEN_BY, LEAST_PATIENCE, PATIENCE = 3, 6 * 3600, 4


class Ledger(BaseModel):
    format: int = FORMAT
    events: int = 0
    last_event: str = ""
    """A checksum, by which a checkpoint is known to belong to the journal beside it."""
    highest_listed: int = 0
    damaged: list[int] = []
    terms: Terms | None = None
    own: dict[str, str] = {}
    open: dict[str, Start] = {}
    recent: list[Run] = []
    older: list[Run] = []
    """The few that are still needed: the last controls and experiments, and the largest input."""
    runs: int = 0
    failed: int = 0
    saved_earlier: dict[str, float] = {}
    """By runs that are no longer `recent`, for each outcome."""
    standings: dict[str, Config] = {}
    """For each setup."""
    pending: Config | None = None
    is_reverted: bool = False

    @property
    def known(self) -> list[Run]:
        return [*self.older, *self.recent]

    @property
    def setup(self) -> str:
        """Of the user's own settings as they were last seen."""
        declared = fingerprint(self.own)
        seen = (run for run in reversed(self.known) if run.declared == declared and run.logged is not None)
        return next((run.setup for run in seen), declared)

    @property
    def standing(self) -> Config:
        return self.standings.get(self.setup, {})

    def has_expired(self, start: Start, now: float) -> bool:
        """Whether it is no longer waited for. A result that comes later still counts."""
        longest = max((run.seconds or 0 for run in self.recent), default=0)
        overtaken = sum(run.time > start.time for run in self.recent)
        return overtaken >= OVERTAKEN_BY or now - start.time > max(LEAST_PATIENCE, PATIENCE * longest)

    def is_experimenting(self, now: float) -> bool:
        return any(each.role != "standing" and not self.has_expired(each, now) for each in self.open.values())

    def apply(self, event: Event) -> None:
        match event:
            case Begun():
                self.own, self.terms, self.pending = event.own, event.terms or self.terms, event.pending
                self.open = dict([*self.open.items(), (event.start.id, event.start)][-MOST_OPEN:])
                self._stand(event.start.setup, event.standing)
            case Ended() if all(run.id != event.run.id for run in self.recent):
                self._add(event.run)
            case Approved():
                self._stand(event.setup, event.config)
                self.pending = None
            case _ if event.kind in ("reverted", "resumed"):
                self.is_reverted = event.kind == "reverted"

    def _stand(self, setup: str, config: Config) -> None:
        others = [(key, each) for key, each in self.standings.items() if key != setup]
        self.standings = dict([*others, (setup, config)][-MOST_SETUPS:])

    def _add(self, run: Run) -> None:
        self.open.pop(run.id, None)
        if run.role == "earlier":
            self.older.append(run)
            return
        self.recent.append(run)
        self.runs, self.failed = self.runs + 1, self.failed + (not run.worked)
        if len(self.recent) >= WINDOW + BATCH:
            self._retire(self.recent[:BATCH])

    def _retire(self, leaving: list[Run]) -> None:
        """What they saved is settled now, when the control runs on both sides of them are known."""
        for outcome in ("time", "cost"):
            saved = savings(self.known, outcome)
            total = self.saved_earlier.get(outcome, 0) + sum(saved.get(run.id, 0) for run in leaving)
            self.saved_earlier[outcome] = total
        older, seen, kept = [*self.older, *leaving], Counter[object](), list[Run]()
        largest = max(older, key=lambda run: run.input_bytes or 0)
        for run in reversed(older):
            seen[kind := (run.role, not run.config, run.worked, run.profile_event is None)] += 1
            is_needed = run.worked and (run.role == "experiment" or not run.config)
            if run is largest or (is_needed and seen[kind] <= KEPT_OF_EACH_KIND):
                kept.append(run)
        self.older, self.recent = kept[::-1], self.recent[len(leaving) :]
