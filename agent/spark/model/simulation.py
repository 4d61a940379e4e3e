"""Replays of one logged run: as it was, or with other loads and settings."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from agent.spark import options
from agent.spark.model.executors import DynamicSlots, Size, Slots
from agent.spark.model.replay import Replay, Schedule, Segment, StageLoad
from agent.spark.model.sampling import sample
from agent.spark.model.tasks import Batch, TaskCosts
from agent.spark.option import Settings
from agent.spark.run import LoggedRun
from perfcollect import Stage

MOST_STAGES_UNSAMPLED = 64
LOCALITY_LEVELS = 3


class Simulation:
    def __init__(
        self, run: LoggedRun, costs: Mapping[Stage, TaskCosts], kind_of: Callable[[Stage], Hashable] | None
    ) -> None:
        """With `kind_of`, a long run is replayed from a sample that has stages of each kind."""
        self._run, self._costs, self._replay = run, costs, Replay(run)
        self._kind_of = kind_of if len(run.stages) > MOST_STAGES_UNSAMPLED else None
        self._whole_run = [Segment(range(len(run.stages)))]

    def run(self, loads: Mapping[Stage, StageLoad], settings: Settings, node_start: float | None) -> Schedule:
        """With a `node_start`, executors follow the rules of dynamic allocation, and otherwise the log."""
        arrivals, size = self._replay.arrivals, Size.under(self._run, settings)
        if node_start is None:
            return self._replay.run(loads, Slots(arrivals, settings, size), self._segments)
        return self._replay.run(loads, DynamicSlots(arrivals, settings, size, node_start), self._segments)

    def whole_run_with(self, loads: Mapping[Stage, StageLoad]) -> Schedule:
        return self._as_logged(self.logged_loads | self._with_waits(loads), self._whole_run)

    @cached_property
    def replayed(self) -> Schedule:
        return self.whole_run_with({}) if self.locality_waits else self._without_waits

    @cached_property
    def unchanged(self) -> Schedule:
        """The logged run over the stages that a change is replayed on."""
        return self._as_logged(self.logged_loads, self._segments) if self._kind_of else self.replayed

    @cached_property
    def weights(self) -> dict[Stage, float]:
        """How many times each of those stages counts, in the log's order."""
        stages = self._replay.stages
        sampled = {stages[index]: weight for indexes, weight in self._segments for index in indexes}
        return {stage: sampled[stage] for stage in self._run.stages if stage in sampled}

    @cached_property
    def logged_loads(self) -> dict[Stage, StageLoad]:
        return self._with_waits(self._tasks_alone)

    @cached_property
    def locality_waits(self) -> dict[Stage, float]:
        """What a stage took beyond its tasks, as far as waiting for slots near the data can explain it."""
        run, waits = self._run, dict[Stage, float]()
        if run.manager == "local" or not run.stages:
            return waits
        most_for_a_wave = LOCALITY_LEVELS * run.settings.amount(options.LOCALITY_WAIT) / 1e6
        for index, stage in enumerate(self._replay.stages):
            start, end = self._without_waits.spans[stage]
            beyond = (stage.seconds or 0) - (end - start)
            has_data = stage.input_bytes or stage.shuffle_read_bytes or stage.reads_cache
            is_whole = stage.successful_tasks >= stage.tasks
            if beyond > 0 and has_data and is_whole and self._replay.ran_alone(index):
                waits[stage] = min(beyond, most_for_a_wave * math.ceil(stage.tasks / run.slots))
        return waits

    def _with_waits(self, loads: Mapping[Stage, StageLoad]) -> dict[Stage, StageLoad]:
        waits = self.locality_waits
        waiting = {stage: replace(loads[stage], locality_wait=waits[stage]) for stage in waits.keys() & loads}
        return {**loads, **waiting}

    def _as_logged(self, loads: Mapping[Stage, StageLoad], segments: Sequence[Segment]) -> Schedule:
        settings = self._run.settings
        return self._replay.run(
            loads, Slots(self._replay.arrivals, settings, Size.under(self._run, settings)), segments
        )

    @cached_property
    def _segments(self) -> list[Segment]:
        return sample(self._replay.stages, self._kind_of) if self._kind_of else self._whole_run

    @cached_property
    def _tasks_alone(self) -> dict[Stage, StageLoad]:
        loads = {}
        for stage, costs in self._costs.items():
            timed = [Batch(tasks, costs.overhead + work, position) for tasks, work, position in costs.batches]
            loads[stage] = StageLoad(timed, costs.first_wave_delay, costs.cold_start)
        return loads

    @cached_property
    def _without_waits(self) -> Schedule:
        return self._as_logged(self._tasks_alone, self._whole_run)
