"""Splits a stage's task times into work and the costs that more tasks, or more slots, would each pay again.

a task's seconds = its work + the overhead of any task
                   + the first-wave delay, if it is the stage's first task on its slot
                   + the cold start, if it is the application's first task on its slot
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from agent.spark.model.constants import (
    BLOCK_BYTES,
    COLD_START,
    COLD_START_PER_DESERIALISING,
    FIRST_WAVE_DELAY,
    JIT_POWER,
    JIT_TASKS,
    JVM_OVERHEAD,
    MOST_COLD_SHARE,
    MOST_FIRST_WAVE_SHARE,
    MOST_OVERHEAD,
    PYTHON_OVERHEAD,
    SECONDS_PER_BYTE,
    SECONDS_PER_FILE,
    SECONDS_PER_RECORD,
    SECONDS_PER_SHUFFLE_BLOCK,
)
from agent.spark.run import LoggedRun
from perfcollect import Stage, TaskGroup, Wave

NEGLIGIBLE_BYTES = 1e5
HOT_KEY = 1.5
"""A task with this many times the others' mean input holds a key that no partition count will split."""
SLOW_TASK = 2
"""As a multiple of the median."""
LEAST_HOT_SHARE, MANY_TASKS = 0.1, 4


class Batch(NamedTuple):
    """Tasks of one stage that take about as long as each other."""

    tasks: int
    seconds: float
    """Of each task."""
    position: float
    """Their mean place in the order of launch."""


@dataclass(frozen=True)
class TaskCosts:
    """The parts of one stage's task times, in seconds."""

    batches: tuple[Batch, ...]
    """The work alone: a batch for each of the stage's task groups, then one for its failed tasks."""
    overhead: float
    usual_overhead: float
    first_wave_delay: float
    cold_start: float
    hot_work: float
    """The slowest task's work, if it read far more of a shuffle than the others did."""
    block_seconds: float
    """The part of the overhead that goes on fetching a block from every task of the stages before."""

    @property
    def tasks(self) -> int:
        return sum(batch.tasks for batch in self.batches)

    @cached_property
    def work(self) -> float:
        return _total_seconds(self.batches)


def task_costs(run: LoggedRun) -> dict[Stage, TaskCosts]:
    """Returns each stage's costs. A delay that a stage does not show is taken from the run's other stages."""
    waves = [_Waves.of(run, stage) for stage in run.stages]
    usual_delay = _median_with(FIRST_WAVE_DELAY, (each.measured_delay for each in waves))
    usual_cold_start = _median_with(COLD_START, (each.measured_cold_start for each in waves))
    if run.manager == "local":
        usual_cold_start = 0
    costs, earlier_tasks = {}, 0
    for stage, its_waves in zip(run.stages, waves, strict=True):
        cold_start = its_waves.cold_start(_expected_cold_start(run, stage, usual_cold_start))
        delay = its_waves.first_wave_delay(usual_delay, cold_start)
        batches = _without_delays(stage, delay * its_waves.first.tasks + cold_start * its_waves.cold.tasks)
        usual = usual_overhead(stage, earlier_tasks + (stage.successful_tasks or 1), run.profile.executors)
        task_seconds = _total_seconds(batches) / (stage.successful_tasks or 1)
        blocks = min(_block_seconds(run, stage), task_seconds)
        overhead = blocks + _overhead(run, stage, task_seconds - blocks, usual)
        has_hot_key = stage.shuffle_read_bytes and has_hot_task(stage)
        hot_work = max(batches[-1].seconds - overhead, 0) if has_hot_key else 0
        if stage.failed_tasks:
            batches.append(Batch(stage.failed_tasks, stage.failed_seconds / stage.failed_tasks, 0))
        work = tuple(Batch(tasks, seconds - overhead, position) for tasks, seconds, position in batches)
        costs[stage] = TaskCosts(work, overhead, usual, delay, cold_start, hot_work, blocks)
        earlier_tasks += stage.tasks
    return costs


def _expected_cold_start(run: LoggedRun, stage: Stage, usual: float) -> float:
    """Loading classes slows a cold task's deserialisation too, and that is timed."""
    if not stage.warm_up.tasks:
        return min(usual, COLD_START)
    is_all_cold = stage.warm_up.tasks == stage.successful_tasks and run.manager != "local"
    by_deserialising = COLD_START_PER_DESERIALISING * stage.deserialize_seconds / stage.warm_up.tasks
    return max(usual, by_deserialising) if is_all_cold else usual


def usual_overhead(stage: Stage, tasks_so_far: int, executors: int) -> float:
    """Returns the overhead to expect once so many tasks have run. Each executor warms up by itself."""
    if stage.runs_python:
        return PYTHON_OVERHEAD
    tasks_of_each = max(tasks_so_far / (executors or 1), 1)
    return JVM_OVERHEAD * float((JIT_TASKS / tasks_of_each) ** JIT_POWER)


def mappers_of(run: LoggedRun, stage: Stage) -> int:
    """Returns how many tasks wrote the shuffles that it reads."""
    return sum(run.by_id[parent].tasks for parent in stage.parents if parent in run.by_id)


def _blocks_a_task(run: LoggedRun, stage: Stage) -> float:
    """A task fetches one from each mapper, but no empty one."""
    return min(mappers_of(run, stage), stage.shuffle_read_records / (stage.successful_tasks or 1))


def _block_seconds(run: LoggedRun, stage: Stage) -> float:
    """Returns the part of a task's fetch wait that is for the number of its blocks, and not their bytes."""
    tasks, as_bytes = stage.successful_tasks or 1, _blocks_a_task(run, stage) * BLOCK_BYTES
    share = as_bytes / (as_bytes + stage.shuffle_read_bytes / tasks) if as_bytes else 0
    return share * stage.fetch_wait_seconds / tasks


def shows_overhead(stage: Stage) -> bool:
    """Returns whether the stage ran over two waves. In fewer, its overhead cannot be told apart."""
    return stage.successful_tasks > 2 * stage.first_wave.tasks


def has_hot_task(stage: Stage) -> bool:
    """Returns whether the slowest task read far more than the others, and held the stage up."""
    slowest, others = stage.slowest_task, stage.successful_tasks - 1
    if slowest is None or others < 1:
        return False
    groups = stage.task_groups
    mean_bytes = (sum(group.tasks * group.bytes for group in groups) - slowest.bytes) / others
    mean_records = (sum(group.tasks * group.records for group in groups) - slowest.records) / others
    mean_seconds = (stage.task_seconds - slowest.seconds) / others
    reads_more = slowest.bytes > HOT_KEY * mean_bytes or slowest.records > HOT_KEY * mean_records
    # Among many tiny tasks one is always several times the others by chance.
    least_ratio = 2 * HOT_KEY if others >= MANY_TASKS else HOT_KEY
    takes_longer = slowest.seconds > least_ratio * mean_seconds
    holds_the_stage_up = slowest.seconds > LEAST_HOT_SHARE * (stage.seconds or 0)
    return reads_more and takes_longer and holds_the_stage_up


@dataclass(frozen=True)
class _Waves:
    """A stage's first wave, whose slots were cold or warm, against the tasks that came later."""

    first: Wave
    cold: Wave
    """The part of the first wave that ran on cold slots."""
    later: Wave
    groups: tuple[TaskGroup, ...]

    @classmethod
    def of(cls, run: LoggedRun, stage: Stage) -> _Waves:
        first, read = stage.first_wave, sum(group.tasks * group.bytes for group in stage.task_groups)
        later = Wave(
            stage.successful_tasks - first.tasks,
            stage.task_seconds - first.seconds,
            round(read) - first.bytes,
        )
        # A local master's slots share one JVM, so none is colder than another.
        return cls(first, Wave() if run.manager == "local" else stage.warm_up, later, stage.task_groups)

    def cold_start(self, usual: float) -> float:
        """Returns the measured cold start, or else as much of the usual one as the tasks can have had."""
        if (measured := self.measured_cold_start) is not None:
            return measured
        return min(usual, MOST_COLD_SHARE * self.cold.seconds / self.cold.tasks) if self.cold.tasks else usual

    def first_wave_delay(self, usual: float, cold_start: float) -> float:
        """Returns the measured delay, or else as much of the usual one as the first wave can have had."""
        if (measured := self.measured_delay) is not None:
            return measured
        if self.later.tasks > 0:
            return 0  # The whole first wave was cold, so its delay was measured as part of the cold start.
        task_seconds = max(self.first.seconds - cold_start * self.cold.tasks, 0) / (self.first.tasks or 1)
        return min(
            usual,
            MOST_FIRST_WAVE_SHARE * min(task_seconds, self._reached_by_most(self.first) or task_seconds),
        )

    @property
    def measured_delay(self) -> float | None:
        """How much longer the first wave's warm tasks took than later ones, if the stage has both."""
        warm, later = self._warm_task_seconds, self._later_task_seconds
        if warm is None or later is None:
            return None
        return max(min(warm, self._reached_by_most(self.first)) - later, 0)

    @property
    def measured_cold_start(self) -> float | None:
        """How much longer the cold tasks took than warm or else later ones, if the stage has both."""
        warm = self._warm_task_seconds
        not_cold = self._later_task_seconds if warm is None else warm
        if self.cold.tasks < 2 or not_cold is None:
            return None
        return max(min(self.cold.seconds / self.cold.tasks, self._reached_by_most(self.cold)) - not_cold, 0)

    def _reached_by_most(self, wave: Wave) -> float:
        """Returns a time that over half as many tasks took, and at least two. One slow task is no delay."""
        left = max(wave.tasks // 2 + 1, 2)
        for group in reversed(self.groups):
            left -= group.tasks
            if left <= 0:
                return group.seconds
        return 0

    @property
    def _warm_task_seconds(self) -> float | None:
        tasks = self.first.tasks - self.cold.tasks
        return (self.first.seconds - self.cold.seconds) / tasks if tasks > 0 else None

    @property
    def _later_task_seconds(self) -> float | None:
        """Scaled up to the first wave's input, since the largest splits go first, and a hot key may."""
        first, later = self.first, self.later
        if later.tasks <= 0 or not first.tasks:
            return None
        first_bytes = first.bytes / first.tasks + NEGLIGIBLE_BYTES
        later_bytes = max(later.bytes, 0) / later.tasks + NEGLIGIBLE_BYTES
        return later.seconds / later.tasks * max(1.0, first_bytes / later_bytes)


def _without_delays(stage: Stage, delays: float) -> list[Batch]:
    """Returns the stage's task groups, with `delays` seconds taken from those that launched first."""
    early: set[TaskGroup] = set()
    early_tasks, early_seconds = 0, 0.0
    for group in sorted(stage.task_groups, key=lambda group: group.position):
        if early_tasks >= stage.first_wave.tasks and early_seconds >= delays:
            break
        early.add(group)
        early_tasks += group.tasks
        early_seconds += group.tasks * group.seconds
    # A task gives in proportion to its time, but one far slower than the rest is slow for another reason.
    longest = SLOW_TASK * median([group.seconds for group in early] or [0])
    giving = {group: min(group.seconds, longest) for group in early}
    if (can_give := sum(group.tasks * seconds for group, seconds in giving.items())) < delays:
        giving, can_give = {group: group.seconds for group in early}, early_seconds
    share = delays / can_give if can_give else 0
    return [
        Batch(group.tasks, group.seconds - share * giving.get(group, 0), group.position)
        for group in stage.task_groups
    ]


def _overhead(run: LoggedRun, stage: Stage, task_seconds: float, usual: float) -> float:
    """Returns a task's fixed cost. The less a task reads, the more its time says about that."""
    tasks = stage.successful_tasks or 1
    if not shows_overhead(stage):
        return min(usual, task_seconds)
    expected_work = (
        SECONDS_PER_RECORD * (stage.input_records + stage.shuffle_read_records)
        + SECONDS_PER_BYTE * (stage.input_bytes + stage.shuffle_read_bytes)
        + SECONDS_PER_FILE * sum(scan.sizes.get("number of files read", 0) for scan in run.scans(stage))
    ) / tasks
    expected_seconds = usual + expected_work
    overhead_share = usual / expected_seconds
    fitted = usual * max(task_seconds / expected_seconds, 0) ** overhead_share
    most = max(MOST_OVERHEAD * usual, SECONDS_PER_SHUFFLE_BLOCK * _blocks_a_task(run, stage))
    return float(min(fitted, most, overhead_share * task_seconds))


def _median_with(usual: float, measured: Iterable[float | None]) -> float:
    """Returns the median of what was measured, with the usual value as one more measurement."""
    return median([usual, *(value for value in measured if value is not None)])


def _total_seconds(batches: Iterable[Batch]) -> float:
    return sum(batch.tasks * batch.seconds for batch in batches)
