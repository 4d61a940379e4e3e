"""From runs to applications, each with its attempts, and from those to recurring jobs."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from agent.fleet.cache import digest
from agent.fleet.scan import Scan, Skipped
from agent.fleet.summary import RunSummary
from agent.spark.early_end import usual_steps
from agent.spark.identity import Identity, same_jobs
from agent.spark.names import masked


@dataclass(frozen=True)
class Application:
    source: str
    last: RunSummary
    earlier: tuple[RunSummary, ...]
    """Attempts that another followed, and so failed whatever their own logs say."""

    @property
    def attempts(self) -> tuple[RunSummary, ...]:
        return (*self.earlier, self.last)


@dataclass(frozen=True)
class RecurringJob:
    applications: tuple[Application, ...]
    """Oldest first."""

    @property
    def identity(self) -> Identity:
        return self.applications[-1].last.identity

    @cached_property
    def ended(self) -> list[Application]:
        return [each for each in self.applications if each.last.has_end]

    @cached_property
    def usual_steps(self) -> int:
        return usual_steps(each.last.steps for each in self.ended if each.last.succeeded)

    @cached_property
    def stopped_early(self) -> list[RunSummary]:
        """Runs that did less than usual, whose logs cannot show whether they failed."""
        lasts = (each.last for each in self.ended)
        return [run for run in lasts if run.hides_its_end and run.steps < self.usual_steps]

    @cached_property
    def succeeded(self) -> list[RunSummary]:
        early = {id(run) for run in self.stopped_early}
        return [each.last for each in self.ended if each.last.succeeded and id(each.last) not in early]

    @cached_property
    def as_today(self) -> list[RunSummary]:
        """The successful runs with the settings of the latest one."""
        return [run for run in self.succeeded if run.tuning == self.succeeded[-1].tuning]

    @cached_property
    def name(self) -> str:
        """As logged, unless that differs from run to run or a scheduler has a better one."""
        name, *others = {each.last.name for each in self.applications}
        if len({each.last.identity.name for each in self.applications}) > 1 and self.identity.stem:
            return f"{self.identity.stem}*"
        return (self.identity.name if others or masked(name) != self.identity.name else name) or "(no name)"

    @cached_property
    def id(self) -> str:
        """It lasts as long as the job's name and plans do."""
        identity = self.succeeded[0].identity if self.succeeded else self.identity
        return digest(ascii((identity.family, sorted(identity.tables | identity.steps))).encode())[:8]


def jobs_in(
    scan: Scan, since: float | None, until: float | None = None
) -> tuple[list[RecurringJob], list[Skipped]]:
    """With the logs that repeat another."""
    attempts: defaultdict[object, dict[int, tuple[str, RunSummary]]] = defaultdict(dict)
    copies = []
    # Of two copies of a log, one may have been made before the run had ended.
    for source, run in sorted(scan.runs, key=lambda each: (not each[1].has_end, -each[1].seconds, each[0])):
        is_one_of_several = run.attempt and run.application
        known = attempts[run.application if is_one_of_several else (run.application, run.started, run.name)]
        if run.attempt in known:
            copies.append(Skipped.of(source, f"It is the same run as {known[run.attempt][0]}."))
        else:
            known[run.attempt] = source, run
    applications = []
    for known in attempts.values():
        *earlier, (source, last) = (known[number] for number in sorted(known))
        if (since or 0) <= last.started + last.seconds < (until or math.inf):
            applications.append(Application(source, last, tuple(run for _, run in earlier)))
    applications.sort(key=lambda each: (each.last.started, each.last.application, each.last.name))
    groups = same_jobs([each.last.identity for each in applications])
    return [RecurringJob(tuple(applications[place] for place in group)) for group in groups], copies
