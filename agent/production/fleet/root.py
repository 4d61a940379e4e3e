"""What lies under a fleet's folder or URL. A run reads as few objects among 5,000 jobs as among one."""

from __future__ import annotations

import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from pydantic import ValidationError

from agent.errors import StorageError
from agent.job.events import Switched
from agent.job.rule_results import REMEMBERED, Result
from agent.production.fleet.policy import NOBODY, FleetPolicy
from agent.production.launch.member import JOBS
from agent.record import Record
from agent.state.journal import JobJournal
from agent.storage.objects import open_store

POLICY, RULES, SWITCH, EXPERIMENTS, PAST = "policy.json", "rules.json", "switch", "experiments", "past"


class LatestResults(Record):
    by_rule: dict[str, list[Result]] = {}


class PastLogs(Record):
    """Where the earlier event logs of the jobs with one line are."""

    names: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


Stored = TypeVar("Stored", LatestResults, PastLogs)


class FleetRoot:
    def __init__(self, location: str) -> None:
        self.location, self.store = location.rstrip("/") or location, open_store(location)

    def states(self) -> list[str]:
        return [f"{self.location}/{JOBS}/{name}" for name in sorted(self.store.names(JOBS))]

    @cached_property
    def switch(self) -> JobJournal:
        """A journal of the fleet's reverts and resumes."""
        return JobJournal(f"{self.location}/{SWITCH}")

    def switch_to(self, *, is_reverted: bool) -> int:
        """Returns how many events that journal then has."""
        self.switch.append(Switched(kind="reverted" if is_reverted else "resumed", time=time.time()))
        return self.switch.length

    def reverted_at(self, remembered: int) -> int:
        """Returns that number if it is reverted, or else 0. A revert that it has lost is put back."""
        if self.switch.length < remembered and not self.switch.history.is_reverted:
            self.switch_to(is_reverted=True)
        return self.switch.length if self.switch.history.is_reverted else 0

    @cached_property
    def policy(self) -> FleetPolicy | None:
        """The last good one. It is None if none was ever given."""
        if (data := self.store.read(POLICY)) is None:
            return None
        try:
            return FleetPolicy.model_validate_json(data)
        except ValidationError:
            return NOBODY

    def keep(self, policy: FleetPolicy) -> None:
        if policy != self.policy:
            # The job may belong to an account that can write only its own state.
            with suppress(StorageError):
                self.store.replace(POLICY, policy.model_dump_json().encode())

    def claim_experiment(self, most: int) -> bool:
        """Each of a day's experiments creates a numbered object, which only one writer can."""
        folder, claim = (
            f"{EXPERIMENTS}/{datetime.fromtimestamp(time.time(), UTC):%Y-%m-%d}",
            uuid.uuid4().hex.encode(),
        )
        taken = sum(name.isdecimal() for name in self.store.names(folder))
        return any(self.store.create(f"{folder}/{number}", claim) for number in range(taken + 1, most + 1))

    @property
    def latest_results(self) -> dict[str, list[Result]]:
        return (self._read(RULES, LatestResults) or LatestResults()).by_rule

    def note_result(self, rules: tuple[str, ...], result: Result) -> None:
        """Of two writers at one moment, one's result is lost here. The jobs' journals keep both."""
        latest = self.latest_results
        latest |= {rule: [*latest.get(rule, []), result][-REMEMBERED:] for rule in rules}
        with suppress(StorageError):
            self.store.replace(RULES, LatestResults(by_rule=latest).model_dump_json().encode())

    def past_logs(self, line_key: str) -> PastLogs | None:
        return self._read(f"{PAST}/{line_key}.json", PastLogs)

    def note_past_logs(self, line_key: str, logs: PastLogs) -> None:
        self.store.replace(f"{PAST}/{line_key}.json", logs.model_dump_json().encode())

    def _read(self, name: str, shape: type[Stored]) -> Stored | None:
        with suppress(ValidationError):
            return shape.model_validate_json(self.store.read(name) or b"")
        return None
