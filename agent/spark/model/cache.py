"""What the job keeps cached, how much of it finds no room, and what a miss costs.

A cache needs its room from the stage that fills it to the last that reads it, and is evicted first after
that. Blocks stay on the executor that computed them, so the fullest executor misses first.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from agent.spark import options
from agent.spark.model.constants import CACHE_SIZE_RANGE, MISS_COST_AMONG_CACHES
from agent.spark.model.executors import Arrivals
from agent.spark.model.memory import Heap
from agent.spark.model.tasks import Batch, TaskCosts
from agent.spark.option import Settings
from agent.spark.run import LoggedRun
from agent.wording import memory
from perfcollect import Cache, Stage

LEAST_MISS_SHARE = 0.4
"""A task that is slower than a hit by this share of a block's first computation has missed."""


class Storage(NamedTuple):
    """The memory that cached blocks may use."""

    executors: int
    unified: float
    """On each executor. Tasks' own memory comes out of it too."""
    protected_share: float
    slots: float


class Reading(NamedTuple):
    """A stage that reads a cache."""

    cache: Cache
    """The largest that it reads."""
    filler: Stage
    is_alone: bool
    kept_bytes: float
    """Of all caches that need room while it runs, or did in the last such stage, which evicted its blocks."""


@dataclass(frozen=True, eq=False)
class CachedData:
    run: LoggedRun
    costs: dict[Stage, TaskCosts]

    @cached_property
    def readings(self) -> dict[Stage, Reading]:
        by_id, sizes = self.run.by_id, self._sizes
        places = {stage.id: place for place, stage in enumerate(self.run.stages)}
        added, read_in = [0.0] * (len(self.run.stages) + 1), defaultdict(list)
        for cache, size in sizes.items():
            readers = [by_id[each] for each in cache.read_by if each in by_id]
            added[places[cache.filled_by]] += size
            added[max(places[each] for each in (cache.filled_by, *(r.id for r in readers))) + 1] -= size
            for reader in readers:
                read_in[reader].append(cache)
        found, kept, kept_before = {}, 0.0, 0.0
        for stage, change in zip(self.run.stages, added, strict=False):
            kept += change
            if stage in read_in:
                largest = max(read_in[stage], key=sizes.__getitem__)
                found[stage] = Reading(
                    largest, by_id[largest.filled_by], len(read_in[stage]) == 1, max(kept, kept_before)
                )
                kept_before = kept
        return found

    @property
    def most_bytes(self) -> float:
        return max((reading.kept_bytes for reading in self.readings.values()), default=0)

    @cached_property
    def logged(self) -> Storage:
        return self.storage(self.run.settings, self.run.profile.executors or 1, Heap.logged(self.run))

    def storage(self, settings: Settings, executors: int, heap: Heap) -> Storage:
        """The log has the true figure for its own heap, which a JVM's survivor space makes smaller."""
        stated = [each.storage_bytes for each in self.run.profile.executor_history if each.storage_bytes]
        scale = min(stated) / Heap.logged(self.run).unified if stated else 1
        return Storage(executors, scale * heap.unified, settings.amount(options.STORAGE_FRACTION), heap.slots)

    def room(self, stage: Stage, storage: Storage) -> float:
        """Returns the bytes that one executor has for blocks while the stage runs."""
        on_heap = 0 if Heap.logged(self.run).is_bypassed_by(stage) else stage.max_execution_bytes
        for_tasks = on_heap * min(storage.slots, stage.tasks)
        return max(storage.unified - for_tasks, storage.protected_share * storage.unified)

    def fullness(self, stage: Stage, storage: Storage, growth: float = 1) -> float:
        """Returns what the fullest executor must keep, as a multiple of its room. Above 1, tasks miss."""
        reading = self.readings[stage]
        blocks = max(reading.cache.partitions, 1)
        on_fullest = math.ceil(blocks / self._holders(reading, storage)) / blocks
        return growth * reading.kept_bytes * on_fullest / max(self.room(stage, storage), 1)

    def most_fullness(self, storage: Storage, growth: float = 1) -> float:
        return max((self.fullness(stage, storage, growth) for stage in self.readings), default=0)

    def missed_share(self, stage: Stage, storage: Storage, growth: float = 1) -> float:
        """Returns the share of the stage's blocks that are not in memory."""
        if stage not in self.readings or self.fullness(stage, storage, growth) <= 1:
            return 0
        reading = self.readings[stage]
        blocks, holders = max(reading.cache.partitions, 1), self._holders(reading, storage)
        fitting = math.floor(self.room(stage, storage) * blocks / (growth * reading.kept_bytes))
        each, with_one_more = divmod(blocks, holders)
        missed = with_one_more * (each + 1 - fitting) + (holders - with_one_more) * max(each - fitting, 0)
        return max(missed, 1) / blocks

    @property
    def overflow(self) -> str:
        """A sentence on a logged run whose cache did not fit."""
        room = min(self.room(stage, self.logged) for stage in self.readings)
        where = (
            "the heap had"
            if self.logged.executors == 1
            else f"each of {self.logged.executors:,} executors had"
        )
        uses_disk = all(reading.cache.uses_disk for reading in self.readings.values())
        rest = "read from disk" if uses_disk else "computed again"
        size = memory(self.most_bytes)
        return f"The job caches {size}, and {where} {memory(room)} for it. The rest was {rest}."

    def risk(self, storage: Storage, growth: float) -> str | None:
        """Says so if there would be less room for a cache that then does not fit, or only just."""
        fullness = self.most_fullness(storage, growth)
        if fullness <= max(self.most_fullness(self.logged), 1 / CACHE_SIZE_RANGE):
            return None
        room = (
            f"the executors would have {memory(storage.executors * storage.unified)} for that and their tasks"
        )
        outcome = "It would not fit" if fullness > 1 else "It may not fit"
        return f"The job caches {memory(growth * self.most_bytes)}, and {room}. {outcome}."

    def has_unpriced_misses(self, storage: Storage, growth: float) -> bool:
        """Returns whether more would be missed than in the log, at a cost that the log does not show."""
        for stage in self.readings:
            misses_more = self.missed_share(stage, storage, growth) > self.missed_share(stage, self.logged)
            if misses_more and self.miss_seconds(stage) is None:
                return True
        return False

    def misses(self, stage: Stage) -> Misses:
        """Returns what the logged stage shows of hits and misses."""
        if stage not in self._misses:
            self._misses[stage] = self._read_misses(stage)
        return self._misses[stage]

    @cached_property
    def miss_seconds_seen(self) -> float | None:
        """What a miss cost in this run, if it had any."""
        seen = [misses for stage in self.readings if (misses := self.misses(stage)).tasks]
        return fmean([each.seconds for each in seen], [each.tasks for each in seen]) if seen else None

    def miss_seconds(self, stage: Stage) -> float | None:
        """None where a block would come from disk, and the log has no read of one."""
        if (misses := self.misses(stage)).tasks:
            return misses.seconds
        if self.miss_seconds_seen is not None or self.readings[stage].cache.uses_disk:
            return self.miss_seconds_seen
        return self._first_computation(stage) * (
            1 if self.readings[stage].is_alone else MISS_COST_AMONG_CACHES
        )

    def _read_misses(self, stage: Stage) -> Misses:
        batches, share = self.costs[stage].batches, self.missed_share(stage, self.logged)
        if not share:
            return Misses(list(batches), 0, 0)
        first = self._first_computation(stage)
        if share < 1:
            hit = _mean_of_fastest(stage, self.costs[stage], (1 - share) / 2)
        else:
            hit = max(self.costs[stage].work / (stage.tasks or 1) - first, 0) / 2
        # Reading a block from disk is much quicker than computing it.
        longest_hit = hit * 1.5 if self.readings[stage].cache.uses_disk else hit + LEAST_MISS_SHARE * first
        slow = [batch for batch in batches if batch.seconds > longest_hit]
        tasks = sum(batch.tasks for batch in slow)
        return Misses(
            [batch._replace(seconds=hit) if batch in slow else batch for batch in batches],
            tasks,
            sum(batch.tasks * (batch.seconds - hit) for batch in slow) / (tasks or 1),
        )

    @cached_property
    def _misses(self) -> dict[Stage, Misses]:
        return {}

    def _first_computation(self, stage: Stage) -> float:
        filler = self.costs[self.readings[stage].filler]
        return max(filler.work, 0) / (filler.tasks or 1)

    def _holders(self, reading: Reading, storage: Storage) -> int:
        """Executors that come after the cache is filled hold none of it."""
        return max(round(storage.executors * self._arrivals.share_during(reading.filler)), 1)

    @cached_property
    def _arrivals(self) -> Arrivals:
        return Arrivals(self.run)

    @cached_property
    def _sizes(self) -> dict[Cache, float]:
        """What no block and no reader shows is shared out from the executors' peaks."""
        caches = [cache for cache in self.run.profile.caches if cache.filled_by in self.run.by_id]
        sizes = {cache: cache.bytes or self._size_as_read(cache) for cache in caches}
        peak = sum(each.peak_storage_bytes or 0 for each in self.run.profile.executor_history)
        unknown = [cache for cache, size in sizes.items() if not size]
        sizes |= dict.fromkeys(unknown, max(peak - sum(sizes.values()), 0) / (len(unknown) or 1))
        return {cache: size for cache, size in sizes.items() if size}

    def _size_as_read(self, cache: Cache) -> float:
        """Spark counts a block as input each time that it is read. Other input would only add to that."""
        sizes = []
        for reader in (self.run.by_id[each] for each in cache.read_by if each in self.run.by_id):
            if reader.input_bytes and reader.successful_tasks:
                sizes.append(_bytes_read_as_hits(reader) * max(cache.partitions / reader.successful_tasks, 1))
        return min(sizes, default=0)


class Misses(NamedTuple):
    as_hits: list[Batch]
    """The stage's work, had every task found its block in memory."""
    tasks: int
    seconds: float
    """What each took beyond a hit."""


def _bytes_read_as_hits(reader: Stage) -> float:
    """A miss reads the block's source or its compressed copy, so the fastest tasks show a block's size."""
    busy = [group for group in reader.task_groups if group.bytes]
    if reader.parents or not busy:
        return reader.input_bytes  # Its tasks' bytes include a shuffle.
    fastest = busy[: math.ceil(len(busy) / 4)]
    block = fmean([group.bytes for group in fastest], [group.tasks for group in fastest])
    return max(reader.input_bytes, block * sum(group.tasks for group in busy))


def _mean_of_fastest(stage: Stage, costs: TaskCosts, share: float) -> float:
    """Returns the mean work of that share of the tasks that read anything, or of the fastest of them."""
    paired = zip(stage.task_groups, costs.batches, strict=False)
    busy = [batch for group, batch in paired if group.bytes or group.records] or list(costs.batches)
    wanted, taken = share * sum(batch.tasks for batch in busy), list[Batch]()
    for batch in busy:
        taken.append(batch)
        wanted -= batch.tasks
        if wanted <= 0:
            break
    return max(fmean([batch.seconds for batch in taken], [batch.tasks for batch in taken]), 0) if taken else 0
