"""One of the two runs, and sums over some of its stages."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent.spark.account import Account
from agent.spark.comparison.tables import TableRead, reads_by_stage
from agent.spark.cost import Prices
from agent.spark.run import LoggedRun
from agent.spark.task_time import gc_pause_seconds, task_time
from perfcollect import Operator, Profile, Stage
from sparkbasics.engines import Engine

SLOW_HOST_SHARE, SLOW_HOST_TASKS = 0.3, 2
"""A host is slow if it lagged in stages with this share of the stages' time, and on so many tasks."""


class Side:
    def __init__(self, profile: Profile, prices: Prices) -> None:
        self.profile, self.run = profile, LoggedRun(profile)
        self.account = Account(self.run, prices)
        self.reads = reads_by_stage(profile)

    @cached_property
    def passes(self) -> Counter[str]:
        """How often each table was read."""
        return Counter(
            read.table for stage, reads in self.reads.items() if not stage.attempt for read in reads
        )

    @cached_property
    def slow_hosts(self) -> dict[str, float]:
        """For each, how many times as long as usual its tasks took."""
        seconds: dict[str, float] = {}
        tasks, ratios = Counter[str](), dict[str, float]()
        for stage in self.profile.stages:
            for slow in stage.slow_hosts:
                seconds[slow.host] = seconds.get(slow.host, 0) + self.account.seconds_of(stage)
                ratios[slow.host] = ratios.get(slow.host, 0) + slow.tasks * slow.ratio
                tasks[slow.host] += slow.tasks
        least = SLOW_HOST_SHARE * sum(map(self.account.seconds_of, self.profile.stages))
        return {
            host: ratios[host] / tasks[host]
            for host in seconds
            if seconds[host] >= least and tasks[host] >= SLOW_HOST_TASKS
        }

    def slots_during(self, stage: Stage) -> float:
        """Returns the mean number of tasks that the executors could run at once meanwhile."""
        start, end = stage.first_launch or stage.submitted, stage.completed or self.run.seconds
        if end <= start or not self.profile.cores:
            return self.run.slots
        cores = (self._core_seconds_by(end) - self._core_seconds_by(start)) / (end - start)
        return cores * self.run.slots / self.profile.cores

    def _core_seconds_by(self, time: float) -> float:
        since, cores, held = self._cores[
            max(bisect_right(self._cores, time, key=lambda step: step[0]) - 1, 0)
        ]
        return held + cores * (time - since)

    @cached_property
    def _cores(self) -> list[tuple[float, int, float]]:
        """Each moment at which their number changed, the new number, and the core-seconds until then."""
        executors = self.profile.executor_history
        changes = [(each.added, each.cores) for each in executors]
        changes += [(each.removed, -each.cores) for each in executors if each.removed is not None]
        steps = [(0.0, 0, 0.0)]
        for time, change in sorted(changes):
            since, cores, held = steps[-1]
            steps.append((max(time, 0), cores + change, held + cores * (max(time, 0) - since)))
        return steps


@dataclass(frozen=True)
class Work:
    """Some stages of one run, such as those that do one thing in each round of a loop."""

    side: Side
    stages: Sequence[Stage]

    def total(self, read: Callable[[Stage], float]) -> float:
        return sum(map(read, self.stages))

    @cached_property
    def seconds(self) -> float:
        """Their share of the run's clock."""
        return self.total(self.side.account.seconds_of)

    @cached_property
    def first_attempts(self) -> list[Stage]:
        return [stage for stage in self.stages if not stage.attempt]

    @cached_property
    def tasks(self) -> int:
        return sum(stage.tasks for stage in self.first_attempts)

    @cached_property
    def task_seconds(self) -> float:
        return self.total(lambda stage: stage.task_seconds + stage.failed_seconds + stage.killed_seconds)

    @cached_property
    def cpu_seconds(self) -> float:
        return self.total(lambda stage: stage.cpu_seconds)

    @property
    def cpu_share(self) -> float:
        """Of its tasks' time outside garbage collection."""
        running = self.task_seconds - self.total(lambda stage: stage.gc_seconds)
        return self.cpu_seconds / running if running > 0 else 0

    @cached_property
    def engine(self) -> Engine | None:
        """The native engine that ran any of its operators."""
        return next(filter(None, (operator.engine for operator in self.operators)), None)

    @cached_property
    def spilled_bytes(self) -> float:
        return self.total(lambda stage: stage.disk_spilled_bytes)

    @cached_property
    def rows(self) -> float:
        """Read and written."""
        return self.total(
            lambda s: s.input_records + s.shuffle_read_records + s.shuffle_write_records + s.output_records
        )

    @cached_property
    def bytes(self) -> float:
        return self.total(
            lambda s: s.input_bytes + s.shuffle_read_bytes + s.shuffle_write_bytes + s.output_bytes
        )

    @cached_property
    def reads(self) -> dict[str, TableRead]:
        """The largest of each table."""
        return {read.table: read for read in sorted(r for s in self.stages for r in self.side.reads[s])}

    @cached_property
    def operators(self) -> list[Operator]:
        return [op for stage in self.first_attempts for op in self.side.profile.operators_of(stage)]

    @property
    def busy_slots(self) -> float:
        return self.task_seconds / self.seconds if self.seconds else 0

    @cached_property
    def slots(self) -> float:
        held = self.total(lambda stage: self.side.slots_during(stage) * self.side.account.seconds_of(stage))
        return held / self.seconds if self.seconds else 0

    @cached_property
    def slowest_task(self) -> float:
        return max((stage.slowest_task.seconds for stage in self.stages if stage.slowest_task), default=0)

    @cached_property
    def skew(self) -> float:
        """The slowest tasks' time over the median tasks'."""
        usual = self.total(lambda stage: stage.median_task.seconds if stage.median_task else 0)
        return self.total(lambda s: s.slowest_task.seconds if s.slowest_task else 0) / usual if usual else 1

    @property
    def gc_seconds(self) -> float:
        return self.total(gc_pause_seconds)

    def seconds_in(self, cause: str) -> float:
        """Returns the part of `seconds` that went to one of `task_time`'s causes."""
        seconds = 0.0
        for stage in self.stages:
            parts = task_time(self.side.run, stage)
            seconds += self.side.account.seconds_of(stage) * parts.get(cause, 0) / (sum(parts.values()) or 1)
        return seconds
