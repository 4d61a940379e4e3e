"""A stage's work, spread over another number of tasks."""

from __future__ import annotations

import math

from agent.spark.model.tasks import Batch, TaskCosts
from perfcollect import Stage


def redistributed(costs: TaskCosts, tasks: int, working: int, hot_pieces: float) -> list[Batch]:
    """Returns the work spread over the tasks that find rows. A hot key takes `hot_pieces` tasks."""
    batches = sorted(costs.batches, key=lambda batch: batch.seconds)
    # Among few tasks the hot one holds other keys too, but those are the lesser part of it.
    if costs.hot_work and len(batches) > 1:
        batches.pop()
    hot = costs.hot_work if hot_pieces < math.inf else 0
    pieces = int(hot_pieces) if hot else 0
    even, middle = max(costs.work - hot, 0) / working, (tasks + pieces - 1) / 2
    hot_task = hot + even * max(1 - working / costs.tasks, 0) if hot else 0
    found = (
        *_as_uneven(batches, working - bool(hot), max(costs.work - hot_task, 0), tasks / (costs.tasks or 1)),
        Batch(tasks - working, 0.0, middle),
        Batch(pieces, hot_task / (pieces or 1), middle / 2),
    )
    return [batch for batch in found if batch.tasks]


def _as_uneven(logged: list[Batch], tasks: int, work: float, ratio: float) -> list[Batch]:
    """Returns so many tasks with the spread and order of the logged ones, which are the fastest first.

    The further the count moves, the more the tasks mix rows that were apart, and the less spread remains.
    """
    logged_tasks = sum(batch.tasks for batch in logged)
    mean = sum(batch.tasks * max(batch.seconds, 0) for batch in logged) / (logged_tasks or 1)
    if not (mean and tasks):
        return [Batch(tasks, work / (tasks or 1), (tasks - 1) / 2)]
    kept_spread = min(ratio, 1 / ratio)
    shaped, seen, placed = [], 0, 0
    for batch in reversed(logged):
        seen += batch.tasks
        count = round(seen * tasks / logged_tasks) - placed
        placed += count
        weight = 1 + kept_spread * (max(batch.seconds, 0) / mean - 1)
        shaped.append(Batch(count, weight, (batch.position + 0.5) * ratio - 0.5))
    total = sum(batch.tasks * batch.seconds for batch in shaped) or 1
    return [batch._replace(seconds=work * batch.seconds / total) for batch in shaped]


def with_other_empty_tasks(stage: Stage, costs: TaskCosts, tasks: int) -> list[Batch]:
    """Returns the work where the same row groups go to the same tasks, and only the empty splits change."""
    busy, empty = [], []
    for group, batch in zip(stage.task_groups, costs.batches, strict=False):
        if group.records:
            busy.append(batch._replace(position=batch.position * tasks / stage.tasks))
        else:
            empty.append(batch)
    each = sum(batch.tasks * batch.seconds for batch in empty) / (sum(batch.tasks for batch in empty) or 1)
    left = tasks - sum(batch.tasks for batch in busy)
    return [*busy, Batch(left, each, (tasks - 1) / 2)] if left > 0 else busy


def with_misses(hits: list[Batch], missing: int, seconds: float) -> list[Batch]:
    """Returns them with so many tasks longer by `seconds`. Those launch last, having no block to go to."""
    last, found = sum(batch.tasks for batch in hits) - 1, []
    position = last - (missing - 1) / 2
    for batch in sorted(hits, key=lambda batch: -batch.position):
        taken = min(batch.tasks, missing)
        missing -= taken
        found += [batch._replace(tasks=batch.tasks - taken), Batch(taken, batch.seconds + seconds, position)]
    return [batch for batch in found if batch.tasks]
