"""What each stage would ask of the slots under other settings, or on more input."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from agent.spark import options
from agent.spark.model.cache import CachedData, Storage
from agent.spark.model.constants import SECONDS_PER_SHUFFLE_BLOCK
from agent.spark.model.contention import Contention
from agent.spark.model.executors import Size
from agent.spark.model.joins import Join, JoinEffect, join_effects
from agent.spark.model.layout import TaskLayout, follows_partitions, shuffle_partitions
from agent.spark.model.memory import Heap, added_work
from agent.spark.model.replay import StageLoad
from agent.spark.model.resizing import redistributed, with_misses, with_other_empty_tasks
from agent.spark.model.tasks import Batch, TaskCosts, mappers_of, shows_overhead, usual_overhead
from agent.spark.option import Settings
from agent.spark.run import LoggedRun
from perfcollect import Stage

LEAST_WORK_SHARE = 0.2
"""However much a change saves, this much of a stage's work remains."""


@dataclass(frozen=True, eq=False)
class LoggedWork:
    """What the log shows of the stages that are replayed."""

    run: LoggedRun
    costs: Mapping[Stage, TaskCosts]
    layouts: Mapping[Stage, TaskLayout]
    joins: Sequence[Join]
    cache: CachedData
    locality_waits: Mapping[Stage, float]
    weights: Mapping[Stage, float]
    """How many times each of those stages counts, in the log's order."""

    @cached_property
    def counted_stages(self) -> list[Stage]:
        """The replayed stages, and those from which they may take their number of tasks."""
        ids = {each for stage in self.weights for each in (stage.id, *stage.parents)}
        ids |= {each for stage in self.run.stages if stage.id in ids for each in stage.cached_by}
        return [stage for stage in self.run.stages if stage.id in ids]

    @cached_property
    def counted_joins(self) -> list[Join]:
        counted = set(self.counted_stages)
        return [join for join in self.joins if {join.stage, join.large and join.large.writer} & counted]

    @cached_property
    def earlier_tasks(self) -> dict[Stage, int]:
        totals = accumulate((stage.tasks for stage in self.run.stages), initial=0)
        return dict(zip(self.run.stages, totals, strict=False))


@dataclass(frozen=True, eq=False)
class Loads:
    logged: LoggedWork
    changes: dict[str, str]
    growth: float = 1
    """Of every input."""
    cache_size: float = 1
    miss_cost: float = 1
    """Both are factors on our estimates, for the ends of an interval."""

    @cached_property
    def settings(self) -> Settings:
        return self.logged.run.settings.changed(self.changes)

    @cached_property
    def size(self) -> Size:
        return Size.under(self.logged.run, self.settings)

    @cached_property
    def heap(self) -> Heap:
        return Heap.of(self.logged.run, self.settings, self.size.slots / self.size.executors)

    @cached_property
    def storage(self) -> Storage:
        run, executors = self.logged.run, self.size.executors
        if run.may_lose_workers and not self.settings.amount(options.EXECUTOR_CORES):
            executors = min(executors, math.ceil(self.size.cores / run.cores_per_executor))
        return self.logged.cache.storage(self.settings, executors, self.heap)

    @cached_property
    def effects(self) -> dict[Stage, JoinEffect]:
        return join_effects(self.logged.run, self.logged.counted_joins, self.changes)

    @cached_property
    def by_stage(self) -> dict[Stage, StageLoad]:
        logged, settings_at = self.logged, self.logged.run.settings_after(self.changes)
        counts: dict[int, int] = {}
        loads, added_tasks = {}, 0.0
        for stage in logged.counted_stages:
            settings, effect = settings_at(stage), self.effects.get(stage, JoinEffect())
            tasks = logged.layouts[stage].tasks(settings, self.size.slots, counts, self.growth)
            counts[stage.id] = tasks = counts.get(effect.tasks_of.id, tasks) if effect.tasks_of else tasks
            if stage in logged.weights:
                earlier_tasks = max(logged.earlier_tasks[stage] + round(added_tasks), 0)
                overhead = self._overhead(stage, settings, counts, earlier_tasks)
                loads[stage] = self._load(stage, tasks, overhead, effect)
                added_tasks += logged.weights[stage] * (tasks - stage.tasks)
        return loads

    @cached_property
    def _contention(self) -> Contention:
        return Contention(self.logged.run, self.size)

    @cached_property
    def _logged_heap(self) -> Heap:
        return Heap.logged(self.logged.run)

    def _load(self, stage: Stage, tasks: int, overhead: float, effect: JoinEffect) -> StageLoad:
        logged = self.logged
        costs, wait = logged.costs[stage], logged.locality_waits.get(stage, 0)
        missed_share = self._missed_share(stage)
        is_missing_as_logged = missed_share == logged.cache.missed_share(stage, logged.cache.logged)
        if not is_missing_as_logged:
            costs = replace(costs, batches=tuple(logged.cache.misses(stage).as_hits))
        data_ratio = self.growth * stage.tasks / (tasks or 1)
        added = effect.work + (added_work(stage, self._logged_heap, self.heap, data_ratio) if tasks else 0)
        scale = self.growth * (max(1 + added / costs.work, LEAST_WORK_SHARE) if costs.work > 0 else 1)
        batches = [
            Batch(count, overhead + work * scale, position)
            for count, work, position in self._batches(stage, costs, tasks, effect)
        ]
        if not is_missing_as_logged:
            batches = self._with_misses(stage, batches, missed_share, data_ratio)
            # A task whose block is gone waits in vain for the executor that had it.
            wait = (wait or self._one_locality_wait) if missed_share else 0
        slower = self._contention.slowdown(stage, tasks)
        return StageLoad(
            [Batch(count, seconds * slower, position) for count, seconds, position in batches],
            costs.first_wave_delay * (1 if logged.run.is_on_one_machine else slower),
            costs.cold_start * slower,
            effect.driver_seconds,
            wait,
        )

    def _batches(self, stage: Stage, costs: TaskCosts, tasks: int, effect: JoinEffect) -> Sequence[Batch]:
        layout = self.logged.layouts[stage]
        if tasks == stage.tasks and (effect.hot_pieces == 1 or not costs.hot_work):
            return costs.batches
        working = layout.working_tasks(tasks, self.growth)
        if layout.source == "files" and working == layout.busy_tasks < stage.tasks:
            return with_other_empty_tasks(stage, costs, tasks)
        return redistributed(costs, tasks, working, effect.hot_pieces)

    def _missed_share(self, stage: Stage) -> float:
        return self.logged.cache.missed_share(stage, self.storage, self.growth * self.cache_size)

    def _with_misses(self, stage: Stage, hits: list[Batch], share: float, data_ratio: float) -> list[Batch]:
        """Misses evict other blocks, so a stage that had more than the arithmetic gives keeps those."""
        if not share:
            return hits
        cache, tasks = self.logged.cache, sum(batch.tasks for batch in hits)
        beyond = cache.misses(stage).tasks / (stage.tasks or 1) - cache.missed_share(stage, cache.logged)
        missing = math.ceil(min(share + max(beyond, 0), 1) * tasks - 1e-9)
        return with_misses(hits, missing, (cache.miss_seconds(stage) or 0) * data_ratio * self.miss_cost)

    @property
    def _one_locality_wait(self) -> float:
        is_local = self.logged.run.manager == "local"
        return 0 if is_local else self.settings.amount(options.LOCALITY_WAIT) / 1e6

    def _overhead(
        self, stage: Stage, settings: Settings, counts: dict[int, int], earlier_tasks: int
    ) -> float:
        """Returns the fixed cost of each of the stage's tasks. `counts` has its tasks, and its parents'."""
        run, costs, tasks = self.logged.run, self.logged.costs[stage], counts[stage.id]
        overhead = costs.overhead - costs.block_seconds
        if tasks != stage.tasks:
            usual = usual_overhead(stage, earlier_tasks + tasks, self.size.executors)
            overhead = overhead * usual / costs.usual_overhead if shows_overhead(stage) else usual
        if costs.block_seconds:
            mappers = sum(counts.get(parent, 0) for parent in stage.parents)
            overhead += costs.block_seconds * (mappers / mappers_of(run, stage) or 1)
        return max(overhead + self._added_writes(stage, settings, tasks), overhead / 4)

    def _added_writes(self, stage: Stage, new: Settings, tasks: int) -> float:
        """Seconds a task. Up to 200 partitions, a map task writes a file for each that it has rows for."""
        run = self.logged.run
        old, exchange = run.settings_at(stage), run.exchange_written(stage)
        if not (exchange and exchange.partitions and stage.tasks):
            return 0
        partitions = shuffle_partitions(new) if follows_partitions(exchange, old) else exchange.partitions

        def files(count: int, writers: int) -> float:
            with_rows = -count * math.expm1(-stage.shuffle_write_records / writers / count)
            is_sorted = count > new.amount(options.BYPASS_LIMIT)
            return with_rows * (0.2 if is_sorted else 1)

        return SECONDS_PER_SHUFFLE_BLOCK * (
            files(partitions, tasks) - files(exchange.partitions, stage.tasks)
        )
