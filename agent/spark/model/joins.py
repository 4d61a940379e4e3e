"""Joins that another broadcast threshold, or adaptive execution's handling of skew, would run differently."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agent.spark import options
from agent.spark.model.constants import (
    BROADCAST_SECONDS_PER_BYTE,
    MOST_SAVED_BY_BROADCAST,
    SHUFFLE_SECONDS_PER_BYTE,
    SHUFFLE_SECONDS_PER_RECORD,
    STAGE_SECONDS,
    USUAL_ROW_BYTES,
)
from agent.spark.model.tasks import has_hot_task
from agent.spark.option import NEWEST, Settings
from agent.spark.plans import SHUFFLED, exchange_feeding, is_added_by_planner, relying_on_partitioning
from agent.spark.run import LoggedRun, label
from agent.wording import memory, quantity
from perfcollect import Operator, Query, Stage
from sparkbasics.sizes import GIB

# Which of a join's two children may be broadcast.
_SMALL_SIDES = {"Inner": (0, 1), "Cross": (0, 1), "RightOuter": (0,), "FullOuter": ()}
_SPLIT_MODES = ("Inner", "Cross", "LeftOuter", "RightOuter", "LeftSemi", "LeftAnti")

LARGEST_BROADCAST = 8 * GIB
LARGEST_HEAP_SHARE = 1 / 3
"""The driver holds a table's rows, their hash table and its serialised copy at once."""
FEWEST_COLUMNS_SHARE = 0.1
"""The planner scales a table's files by the share of its columns that are read, which no log shows."""


@dataclass(frozen=True)
class Side:
    """One input of a join."""

    size: int
    """Its bytes in memory, which adaptive execution goes by."""
    estimate: int | None
    """Its files' bytes, which the planner goes by. None unless it is one table, filtered or not."""
    table: str
    writer: Stage | None
    exchange: Operator

    @property
    def name(self) -> str:
        return self.table.rstrip("/").rpartition("/")[2] or "the smaller side"


@dataclass(frozen=True)
class Join:
    operator: Operator
    stage: Stage
    small: Side
    large: Side | None
    least_on_disk: Side
    """The side that the planner would broadcast. Files that compress well may make it the large one."""
    query: Query

    @property
    def is_shuffled(self) -> bool:
        return self.operator.kind in SHUFFLED

    def is_planned_as_broadcast(self, settings: Settings) -> bool:
        return (self.small.estimate or math.inf) <= settings.amount(options.BROADCAST)

    def is_broadcast(self, settings: Settings) -> bool:
        limit = settings.amount(options.ADAPTIVE_BROADCAST, settings.amount(options.BROADCAST))
        is_converted = settings.is_on(options.ADAPTIVE) and self.small.size <= limit
        return self.operator.is_null_aware or self.is_planned_as_broadcast(settings) or is_converted

    def newly_broadcast(self, old: Settings, new: Settings) -> Side | None:
        """Returns the side that the new settings may broadcast, where the old ones shuffled it."""
        if not self.is_shuffled:
            return None
        least_estimate = FEWEST_COLUMNS_SHARE * (self.least_on_disk.estimate or math.inf)
        if new.amount(options.BROADCAST) > max(old.amount(options.BROADCAST), least_estimate):
            return self.least_on_disk
        return self.small if self.is_broadcast(new) and not self.is_broadcast(old) else None

    @property
    def relied_on_by(self) -> list[Operator]:
        """What follows it in its stage, and would need another shuffle if its partitions were split."""
        return relying_on_partitioning(self.query, self.operator)

    def may_be_split(self, settings: Settings) -> bool:
        """Returns whether Spark's OptimizeSkewedJoin would take it on, were a partition large enough."""
        small, large = self.small, self.large
        if not (self.is_shuffled and large and settings.has(options.SKEW_JOIN)):
            return False
        # Spark splits only a side that it could not broadcast, unless the join is inner.
        has_free_side = large.size >= small.size and self.operator.mode in _SPLIT_MODES
        is_supported = self.operator.kind == "SortMergeJoin" or (settings.version or NEWEST) >= (3, 2)
        owns_shuffles = all(is_added_by_planner(side.exchange) for side in (small, large))
        is_forced = settings.has(options.FORCE_SKEW_JOIN) and settings.is_on(options.FORCE_SKEW_JOIN)
        is_on = settings.is_on(options.ADAPTIVE) and settings.is_on(options.SKEW_JOIN)
        return (
            is_on
            and has_free_side
            and is_supported
            and owns_shuffles
            and (is_forced or not self.relied_on_by)
        )

    @property
    def usual_partition_bytes(self) -> float:
        """Stands in for the median partition, which tasks no longer show once they are merged."""
        stage, partitions = self.stage, self.small.exchange.partitions or self.stage.tasks
        if partitions < 3 or stage.slowest_task is None:
            return stage.shuffle_read_bytes / (partitions or 1)
        if stage.tasks == partitions and stage.median_task:
            return stage.median_task.bytes
        return (stage.shuffle_read_bytes - stage.slowest_task.bytes) / (partitions - 1)


@dataclass
class JoinEffect:
    """On one stage."""

    work: float = 0.0
    driver_seconds: float = 0.0
    hot_pieces: float = 1
    """Into how many tasks its hot key is spread."""
    tasks_of: Stage | None = None
    """Without the shuffle before it, it runs as that stage's tasks."""


def joins_of(run: LoggedRun) -> Iterator[Join]:
    for stage in run.stages:
        query = run.profile.query_of(stage)
        for operator in run.profile.operators_of(stage):
            if query and operator.kind in (*SHUFFLED, "BroadcastHashJoin") and len(operator.children) == 2:
                sides = [_side(run, query, child, stage) for child in operator.children]
                allowed = [side for at in _SMALL_SIDES.get(operator.mode, (1,)) if (side := sides[at])]
                if allowed:
                    small = min(allowed, key=lambda side: side.size)
                    large = sides[1] if small is sides[0] else sides[0]
                    least_on_disk = min(allowed, key=lambda side: side.estimate or math.inf)
                    yield Join(operator, stage, small, large, least_on_disk, query)


def join_effects(run: LoggedRun, joins: list[Join], changes: Mapping[str, str]) -> dict[Stage, JoinEffect]:
    effects: dict[Stage, JoinEffect] = {}
    new_settings_at = run.settings_after(changes)
    for join in joins:
        old = run.settings_at(join.stage)
        new, effect = new_settings_at(join.stage), JoinEffect()
        if join.is_shuffled and join.is_broadcast(new) and not join.is_broadcast(old):
            effect = effects.setdefault(join.stage, effect)
            effect.driver_seconds += BROADCAST_SECONDS_PER_BYTE * join.small.size
            effect.hot_pieces = math.inf
            if writer := join.large and join.large.writer:
                effect.work -= min(
                    _shuffle_seconds(writer), MOST_SAVED_BY_BROADCAST * join.stage.task_seconds
                )
                if join.is_planned_as_broadcast(new):
                    saved = min(_shuffle_seconds(writer), MOST_SAVED_BY_BROADCAST * writer.task_seconds)
                    effects.setdefault(writer, JoinEffect()).work -= saved
                    effect.tasks_of = writer
        elif not join.is_shuffled and join.is_broadcast(old) and not join.is_broadcast(new):
            effect = effects.setdefault(join.stage, effect)
            rows = max(join.stage.input_records, join.stage.shuffle_read_records)
            effect.work += (
                2 * rows * (SHUFFLE_SECONDS_PER_RECORD + SHUFFLE_SECONDS_PER_BYTE * USUAL_ROW_BYTES)
            )
            effect.driver_seconds += STAGE_SECONDS
        elif (pieces := skew_pieces(join, new)) > skew_pieces(join, old):
            effect = effects.setdefault(join.stage, effect)
            # The added shuffle brings the hot key back into one task, and only an aggregate shrinks it first.
            is_shrunk = all(each.kind.endswith("Aggregate") for each in join.relied_on_by)
            effect.hot_pieces = pieces if is_shrunk else effect.hot_pieces
            effect.driver_seconds += STAGE_SECONDS if join.relied_on_by else 0
    return effects


def skew_pieces(join: Join, settings: Settings) -> int:
    """Adaptive execution splits a skewed partition between the tasks that wrote it."""
    slowest, writer = join.stage.slowest_task, join.large and join.large.writer
    if not (slowest and writer and has_hot_task(join.stage) and join.may_be_split(settings)):
        return 1
    by_median = settings.amount(options.SKEW_FACTOR) * join.usual_partition_bytes
    if slowest.bytes <= max(settings.amount(options.SKEWED_FROM), by_median):
        return 1
    return max(1, min(writer.tasks, math.ceil(slowest.bytes / (settings.amount(options.ADVISORY_SIZE) or 1))))


def broadcast_risks(run: LoggedRun, joins: list[Join], changes: Mapping[str, str]) -> Iterator[str]:
    """Yields a sentence for each table that a higher threshold might broadcast, and no heap would hold."""
    heap = min(map(run.settings.changed(changes).amount, (options.DRIVER_HEAP, run.heap)))
    largest = min(LARGEST_HEAP_SHARE * heap, LARGEST_BROADCAST)
    new_settings_at = run.settings_after(changes)
    for join in joins:
        if join.least_on_disk.size <= largest:
            continue  # The other side that may be broadcast is no larger.
        side = join.newly_broadcast(run.settings_at(join.stage), new_settings_at(join.stage))
        if side and side.size > largest:
            by_files = f", though its files are only {quantity(side.estimate, 'B')}" if side.estimate else ""
            yield (
                f"Spark may then broadcast {side.name} in {label(join.stage)}. It is "
                f"{quantity(side.size, 'B')} in memory{by_files}, and must pass through a heap of "
                f"{memory(heap)}. The job may fail."
            )


def _shuffle_seconds(writer: Stage) -> float:
    return (
        SHUFFLE_SECONDS_PER_RECORD * writer.shuffle_write_records
        + SHUFFLE_SECONDS_PER_BYTE * writer.shuffle_write_bytes
    )


def _side(run: LoggedRun, query: Query, index: int, reader: Stage) -> Side | None:
    exchange = exchange_feeding(query, index)
    if exchange is None or not (size := exchange.sizes.get("data size")):
        return None
    writer = next((run.by_id[n] for n in reader.parents if n in exchange.stages and n in run.by_id), None)
    below = exchange
    while len(below.children) == 1 and not any(word in below.kind for word in ("Aggregate", "InMemory")):
        below = query.operators[below.children[0]]
    return Side(size, below.sizes.get("size of files read"), below.table, writer, exchange)
