"""Figures of an event log that show what Spark did. None of them is a time."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from agent.wording import memory, quantity
from perfcollect import Profile, Stage


class Sign(NamedTuple):
    what: str
    read: Callable[[Profile], float]
    shown: Callable[[float], str] = "{:,.0f}".format


def _bytes(size: float) -> str:
    return quantity(size, "B")


def _last_stage(run: Profile) -> Stage:
    return run.stages[-1]


def _most_read_by_a_task(run: Profile) -> float:
    return max(group.bytes for stage in run.stages for group in stage.task_groups)


def _usable_memory(run: Profile) -> float:
    """The parallel collector keeps a survivor space empty, so Spark finds less of a heap than under G1."""
    events = map(json.loads, Path(run.source).read_text().splitlines())
    return next(float(event["Maximum Memory"]) for event in events if "Maximum Memory" in event)


TASKS = Sign("Tasks of the last stage", lambda run: _last_stage(run).tasks)
WORKING_TASKS = Sign(
    "Tasks with rows in the last stage",
    lambda run: sum(group.tasks for group in _last_stage(run).task_groups if group.records),
)
SPILL = Sign("Spilled", lambda run: run.sums.disk_spilled_bytes, _bytes)
SHUFFLE = Sign("Shuffled", lambda run: run.sums.shuffle_write_bytes, _bytes)
SORT_MERGE_JOINS = Sign("Sort-merge joins", lambda run: run.signs.sort_merge_joins)
LARGEST_TASK = Sign("Most read by one task", _most_read_by_a_task, _bytes)
CACHED = Sign("Cached in memory", lambda run: run.executor_history[0].peak_storage_bytes or 0, memory)
GC = Sign("Milliseconds of garbage collection", lambda run: run.sums.gc_time_ms)
EXECUTORS = Sign("Executors", lambda run: run.executors)
DRIVER_HEAP = Sign("The driver's heap", lambda run: run.driver_heap_bytes or 0, memory)
USABLE_MEMORY = Sign("Spark's share of the same heap", _usable_memory, memory)
FAILED = Sign("Failed runs", lambda run: run.status != "succeeded")
