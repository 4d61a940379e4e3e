"""Runs stages on slots, first come first served, with the driver's pauses between them as they were.

A stage's index is its place in the order in which the logged stages completed.
"""

from __future__ import annotations

import heapq
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent.spark.model.executors import NO_STAGE, Arrivals, Slots
from agent.spark.model.tasks import Batch
from agent.spark.run import LoggedRun
from perfcollect import Stage

PIECES_PER_SLOT, FEWEST_PIECES = 8, 32
"""Alike tasks are replayed several at a time, so that a million cost no more than a few thousand."""
LAST_WAVE_PARTS = 8
"""The last wave's pieces are cut into so many, or their length would show in the stage's."""
RECENT_STAGES = 8
"""So many of the stages that completed before a submission are searched for another query's."""


@dataclass(frozen=True)
class StageLoad:
    """What one stage asks of the slots, in seconds."""

    batches: Sequence[Batch]
    first_wave_delay: float
    cold_start: float
    driver_seconds: float = 0.0
    locality_wait: float = 0.0
    """For how long tasks are held back, beside free slots, for a slot near their data."""

    @property
    def tasks(self) -> int:
        return sum(batch.tasks for batch in self.batches)

    def pieces(self, slots: int) -> list[float]:
        """Returns the seconds of each piece, which is one task or several, in the order of launch."""
        all_tasks = self.tasks
        work = sum(tasks * seconds for tasks, seconds, _ in self.batches if seconds > 0)
        longest = work / max(PIECES_PER_SLOT * slots, FEWEST_PIECES)
        placed = []
        for tasks, seconds, position in self.batches:
            if tasks == 1 or seconds <= 0:
                placed.append((position, max(seconds, 0), tasks))
                continue
            sizes = _even_parts(tasks, math.ceil(tasks / max(longest // seconds, 1)))
            # A batch's pieces are spread evenly to either side of its mean position.
            reach = min(position, all_tasks - 1 - position)
            first, step = position - reach, 2 * reach / (len(sizes) or 1)
            placed += [(first + step * (place + 0.5), seconds, size) for place, size in enumerate(sizes)]
        placed.sort()
        found = [seconds * tasks for _, seconds, tasks in placed[:-slots]]
        for _, seconds, tasks in placed[-slots:]:
            found += (
                [seconds] if tasks == 1 else [seconds * part for part in _even_parts(tasks, LAST_WAVE_PARTS)]
            )
        return found


def _even_parts(whole: int, most_parts: int) -> list[int]:
    parts = min(whole, most_parts)
    each, with_one_more = divmod(whole, parts or 1)
    return [each + 1] * with_one_more + [each] * (parts - with_one_more)


class Span(NamedTuple):
    submitted: float
    completed: float


@dataclass(frozen=True)
class Schedule:
    seconds: float
    slot_seconds: float
    """Held, busy or not."""
    spans: Mapping[Stage, Span]


class Segment(NamedTuple):
    """Consecutive stages, which are replayed once all before them have completed."""

    indexes: range
    weight: float = 1
    """How many times its seconds count. In a sample, it also stands for segments that are left out."""


@dataclass(frozen=True)
class _Wait:
    """What the driver waited for before it submitted a stage."""

    parents: tuple[int, ...]
    barrier: int
    """It also waited for every stage with a lower index than this."""
    pause: float
    """From the end of that wait to the submission."""
    launch_delay: float
    """From the submission to the first task, where slots were free."""


class Replay:
    def __init__(self, run: LoggedRun) -> None:
        self.arrivals = Arrivals(run)
        self.stages = sorted(run.stages, key=lambda stage: (stage.completed, stage.submitted))
        self._ends = [stage.completed or 0 for stage in self.stages]
        self._attempts: dict[int, list[int]] = defaultdict(list)
        for index, stage in enumerate(self.stages):
            self._attempts[stage.id].append(index)
        self._next_launches = earliest_after([_first_launch(stage) for stage in self.stages])
        self._waits = [self._wait(index) for index in range(len(self.stages))]
        self._seconds_after_stages = max(run.seconds - max(self._ends, default=0), 0)

    def run(self, loads: Mapping[Stage, StageLoad], slots: Slots, segments: Sequence[Segment]) -> Schedule:
        """Returns how long the run would take and hold its slots, and when each replayed stage would run."""
        spans: dict[int, Span] = {}
        now = seconds_left_out = slot_seconds_left_out = 0.0
        for indexes, weight in segments:
            start = now
            spans |= self._run_segment(indexes, start, loads, slots)
            now = max((spans[index].completed for index in indexes), default=start)
            left_out = (weight - 1) * (now - start)
            seconds_left_out += left_out
            slot_seconds_left_out += left_out * len(slots.free)
        now += self._seconds_after_stages
        return Schedule(
            now + seconds_left_out,
            slots.seconds_held(now) + slot_seconds_left_out,
            {self.stages[index]: span for index, span in spans.items()},
        )

    def ran_alone(self, index: int) -> bool:
        """Returns whether no other stage had tasks running while this one did."""
        stage = self.stages[index]
        earlier_ones_were_done = index == 0 or self._ends[index - 1] <= stage.submitted
        return earlier_ones_were_done and self._next_launches[index] >= self._ends[index]

    def _run_segment(
        self, indexes: range, start: float, loads: Mapping[Stage, StageLoad], slots: Slots
    ) -> dict[int, Span]:
        """Returns each stage's span. The driver submits a stage once its parents and its barrier are done."""
        parents = {
            index: [each for each in self._waits[index].parents if each in indexes] for index in indexes
        }
        barriers = {index: max(self._waits[index].barrier, indexes.start) for index in indexes}
        unmet = {index: len(parents[index]) + 1 for index in indexes}
        children, behind_barrier = defaultdict(list), defaultdict(list)
        for index in indexes:
            behind_barrier[barriers[index]].append(index)
            for parent in parents[index]:
                children[parent].append(index)

        spans: dict[int, Span] = {}
        barrier = indexes.start
        passed_at = {barrier: start}
        submissions: list[tuple[float, int, int]] = []

        def meet_one_condition(waiting: Iterable[int]) -> None:
            for index in waiting:
                unmet[index] -= 1
                if not unmet[index]:
                    stage = self.stages[index]
                    ends = [passed_at[barriers[index]], *(spans[each].completed for each in parents[index])]
                    submitted = max(ends) + self._waits[index].pause + loads[stage].driver_seconds
                    heapq.heappush(submissions, (submitted, stage.id, index))

        meet_one_condition(behind_barrier[barrier])
        while submissions:
            submitted, _, index = heapq.heappop(submissions)
            spans[index] = self._run_stage(index, submitted, loads[self.stages[index]], slots)
            meet_one_condition(children[index])
            while barrier in spans:
                passed_at[barrier + 1] = max(passed_at[barrier], spans[barrier].completed)
                barrier += 1
                meet_one_condition(behind_barrier[barrier])
        return spans

    def _run_stage(self, index: int, submitted: float, load: StageLoad, slots: Slots) -> Span:
        """Returns the stage's span, having given each piece to the slot that is free first."""
        stage = self.stages[index]
        slots.provide(stage, submitted, load.tasks)
        # Slots that the log did not have get their share of the tasks, unless those follow cached blocks.
        on_added_slots = 0 if stage.reads_cache else round(load.tasks * slots.added_share)
        passed_over = slots.take_unused(submitted, load.tasks, max(stage.warm_up.tasks, on_added_slots))
        free = slots.free
        start = completed = max(submitted, free[0][0]) + self._waits[index].launch_delay
        for seconds in load.pieces(len(free)):
            free_since, last_stage = free[0]
            if last_stage != index:
                seconds += load.first_wave_delay + (load.cold_start if last_stage == NO_STAGE else 0)
            # This is the model's hottest loop, so it compares without calling max().
            finish = (free_since if free_since > start else start) + seconds
            heapq.heapreplace(free, (finish, index))
            if finish > completed:
                completed = finish
        slots.put_back(passed_over)
        return Span(submitted, completed + load.locality_wait)

    def _wait(self, index: int) -> _Wait:
        """Returns what the log shows the driver to have waited for: whatever had completed by then."""
        stage = self.stages[index]
        completed = min(bisect_right(self._ends, stage.submitted), index)
        parents = tuple(
            each for parent in stage.parents for each in self._attempts[parent] if each < completed
        )
        last_end = self._ends[completed - 1] if completed else 0
        follows_a_parent = bool(parents) and self._ends[max(parents)] == last_end
        # Other stages of its own query only happened to complete earlier.
        waited_for_parents_alone = follows_a_parent and not self._follows_another_query(stage, completed)
        barrier = 0 if waited_for_parents_alone else completed
        return _Wait(parents, barrier, stage.submitted - last_end, self._launch_delay(index))

    def _follows_another_query(self, stage: Stage, completed: int) -> bool:
        """Returns whether a stage of another job, and not of this query, is among the last to complete."""
        for recent in self.stages[max(completed - RECENT_STAGES, 0) : completed]:
            is_same_query = stage.query is not None and recent.query == stage.query
            if recent.job != stage.job and not is_same_query:
                return True
        return False

    def _launch_delay(self, index: int) -> float:
        """Returns the first task's wait with an executor there. It is 0 if other stages had the slots."""
        stage = self.stages[index]
        launched = _first_launch(stage)
        earlier_ones_were_done = index == 0 or self._ends[index - 1] <= stage.submitted
        if not earlier_ones_were_done or self._next_launches[index] < launched:
            return 0
        first_executor = min(self.arrivals.since(0, stage), launched)
        return launched - max(stage.submitted, first_executor)


def earliest_after(moments: Sequence[float]) -> list[float]:
    """Returns, for each index, the earliest of the moments at higher indexes."""
    earliest = [math.inf] * len(moments)
    for index in reversed(range(len(moments) - 1)):
        earliest[index] = min(moments[index + 1], earliest[index + 1])
    return earliest


def _first_launch(stage: Stage) -> float:
    return stage.first_launch or stage.submitted
