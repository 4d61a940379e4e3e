"""What a job's events add up to: its latest runs, totals for the rest, and what is in force."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from agent.job.configs import fingerprint
from agent.job.events import Approved, Begun, Ended, Event, Night, NightBegun, NightEnded, Switched
from agent.job.months import Totals, added, totals_by_month
from agent.job.policy import Policy
from agent.job.run import Run, Start
from agent.job.savings import Saving, total_saving
from agent.record import Record
from agent.search import Config

WINDOW, BATCH = 120, 20
"""So many runs are kept, and so many leave at a time."""
KEPT_OF_EACH_KIND = 6
MOST_UNFINISHED, MOST_SETUPS = 1000, 10
OVERTAKEN_BY, LEAST_WAIT_SECONDS, WAIT_IN_RUNS = 3, 6 * 3600, 4
MONTH = 30


class InForce(Record):
    config: Config = {}
    since: float = 0


class History(BaseModel):
    policy: Policy = Policy()
    own: dict[str, str] = {}
    """The user's own settings, as they were last seen before a run."""
    unfinished: dict[str, Start] = {}
    recent: list[Run] = []
    older: list[Run] = []
    """The few that are still needed: the last controls and experiments, and the largest inputs."""
    run_count: int = 0
    failed_count: int = 0
    saved_earlier: dict[str, Saving] = {}
    """For each outcome, by the runs that are no longer `recent`."""
    earlier_months: dict[str, Totals] = {}
    """Of the same runs."""
    in_force: dict[str, InForce] = {}
    """For each setup."""
    pending: Config | None = None
    is_reverted: bool = False
    first_job: str = ""
    job: str = ""
    """The names of the first and the latest job whose line was seen."""
    log: list[Night] = []
    """Every night, and every change that a person made between them."""
    last_begun: NightBegun | None = None
    is_night_open: bool = False

    @property
    def runs(self) -> list[Run]:
        return [*self.older, *self.recent]

    @property
    def nights(self) -> list[Night]:
        return [each for each in self.log if each.night]

    def current(self, setup: str) -> InForce:
        return self.in_force.get(setup, InForce())

    def saving(self, outcome: str) -> Saving:
        return self.saved_earlier.get(outcome, Saving()) + total_saving(self.runs, outcome, self.recent)

    def months(self) -> dict[str, Totals]:
        return added(self.earlier_months, totals_by_month(self.runs, self.recent, self.policy))

    def without_other_jobs(self) -> History:
        """Returns it with the latest job's runs alone, as far as they are still kept one by one."""
        others = [run for run in self.recent if not self._is_of_latest_job(run)]
        return self.model_copy(
            update={
                "recent": list(filter(self._is_of_latest_job, self.recent)),
                "older": list(filter(self._is_of_latest_job, self.older)),
                "run_count": self.run_count - len(others),
                "failed_count": self.failed_count - sum(not run.worked for run in others),
            }
        )

    def expired(self, now: float) -> list[Start]:
        """Returns the runs that are no longer waited for. A result that comes later still counts."""
        longest = max((run.seconds or 0 for run in self.recent), default=0)
        most_seconds = max(LEAST_WAIT_SECONDS, WAIT_IN_RUNS * longest)

        def has_expired(start: Start) -> bool:
            is_overtaken = sum(run.time > start.time for run in self.recent) >= OVERTAKEN_BY
            # A start far in the future was stamped by a wrong clock.
            return is_overtaken or abs(now - start.time) > most_seconds

        return list(filter(has_expired, self.unfinished.values()))

    def is_experimenting(self, now: float) -> bool:
        expired = {start.id for start in self.expired(now)}
        return any(start.role != "standing" and start.id not in expired for start in self.unfinished.values())

    def apply(self, event: Event) -> None:
        match event:
            case Begun(start=start):
                self.own, self.policy, self.pending = event.own, event.terms or self.policy, event.pending
                self.unfinished = dict([*self.unfinished.items(), (start.id, start)][-MOST_UNFINISHED:])
                self._put_in_force(start.setup, event.standing, start.time)
                self.first_job, self.job = self.first_job or start.job, start.job or self.job
            case Ended() if all(run.id != event.run.id for run in self.runs):
                self._add(event.run)
            case Approved():
                self._put_in_force(event.setup, event.config, event.time)
                self.pending = None
            case Switched():
                self.is_reverted = event.kind == "reverted"
            case NightBegun():
                self.last_begun, self.is_night_open = event, True
            case NightEnded():
                self.log, self.is_night_open = [*self.log, event.night], False
                for run in event.runs:
                    self._add(run)

    def _is_of_latest_job(self, run: Run) -> bool:
        return (run.job or self.first_job) == self.job

    def _put_in_force(self, setup: str, config: Config, time: float) -> None:
        before = self.in_force.pop(setup, InForce())
        now = before if config == before.config else InForce(config=config, since=time)
        self.in_force = dict([*self.in_force.items(), (setup, now)][-MOST_SETUPS:])

    def _add(self, run: Run) -> None:
        self.unfinished.pop(run.id, None)
        if run.role == "earlier" or run.is_from_the_past:
            self.older.append(run)
            return
        self.recent.append(run)
        self.run_count, self.failed_count = self.run_count + 1, self.failed_count + (not run.worked)
        if len(self.recent) >= WINDOW + BATCH:
            self._retire(self.recent[:BATCH])

    def _retire(self, leaving: list[Run]) -> None:
        """What they saved is settled now, when the control runs on both sides of them are known."""
        for outcome in ("time", "cost"):
            saved = total_saving(self.runs, outcome, leaving)
            self.saved_earlier[outcome] = self.saved_earlier.get(outcome, Saving()) + saved
        self.earlier_months = added(self.earlier_months, totals_by_month(self.runs, leaving, self.policy))
        self.older, self.recent = _still_needed([*self.older, *leaving]), self.recent[len(leaving) :]


def setup_of(own: Mapping[str, str], runs: Sequence[Run]) -> str:
    """Returns the fingerprint of the user's own settings, with what the last log of them added."""
    declared = fingerprint(own)
    logged = (run for run in reversed(runs) if run.declared == declared and run.logged is not None)
    return next((run.setup for run in logged), declared)


def _still_needed(runs: Sequence[Run]) -> list[Run]:
    by_size = sorted(runs, key=lambda run: run.input_bytes or 0)
    largest = {(run.role, run.worked): run.id for run in by_size if run.input_bytes}.values()
    seen, kept = Counter[object](), []
    for run in reversed(runs):
        kind = (run.role, run.has_own_settings, run.worked, run.profile_event is None)
        seen[kind] += 1
        is_telling = run.worked and (run.role == "experiment" or run.has_own_settings)
        if run.id in largest or (is_telling and seen[kind] <= KEPT_OF_EACH_KIND):
            kept.append(run)
    return kept[::-1]
