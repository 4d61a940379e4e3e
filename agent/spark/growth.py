"""What would give way as a job's input grows. Every table is taken to grow alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agent.spark import options
from agent.spark.model import StageModel
from agent.spark.model.joins import LARGEST_BROADCAST, LARGEST_HEAP_SHARE
from agent.spark.model.loads import Loads
from agent.spark.model.memory import task_needs
from agent.spark.run import label, spills
from agent.wording import capitalised, memory

MOST_GROWTH = 1000


@dataclass(frozen=True)
class Breakpoint:
    growth: float
    """The input at which it happens, as a multiple of the logged one."""
    kind: str
    what: str


def breakpoints(model: StageModel, changes: Mapping[str, str]) -> list[Breakpoint]:
    """Returns the first of each kind under these settings, the earliest first."""
    loads, first = model.loads(model.effective(changes)), dict[str, Breakpoint]()
    found = (
        *_cache(model, loads),
        *_spill(model, loads),
        *_broadcasts(model, loads),
        *_results(model, loads),
    )
    for each in sorted(found, key=lambda each: each.growth):
        if 1 <= each.growth <= MOST_GROWTH:
            first.setdefault(each.kind, each)
    return list(first.values())


def _cache(model: StageModel, loads: Loads) -> Iterator[Breakpoint]:
    if fullness := model.cache.most_fullness(loads.storage):
        what = f"The cache, now {memory(model.cache.most_bytes)}, no longer fits in memory."
        yield Breakpoint(1 / fullness, "cache", what)


def _spill(model: StageModel, loads: Loads) -> Iterator[Breakpoint]:
    """Adaptive execution gives a larger shuffle more tasks, but only up to its partitions."""
    sorting = [stage for stage in model.run.stages if stage.shuffle_read_bytes and task_needs(stage)]
    settings_at = model.run.settings_after(loads.changes)
    for stage in (stage for stage in sorting if not spills(stage)):
        room, layout = loads.heap.per_task(stage), model.layouts[stage]
        most_tasks = layout.tasks(settings_at(stage), loads.size.slots, {}, MOST_GROWTH)
        shared_by = 1 if model.costs[stage].hot_work else most_tasks / stage.tasks
        what = (
            f"{capitalised(label(stage))} starts to spill, since a task needs more than its {memory(room)}."
        )
        yield Breakpoint(room * shared_by / task_needs(stage), "spill", what)


def _broadcasts(model: StageModel, loads: Loads) -> Iterator[Breakpoint]:
    settings = loads.settings
    heap = min(settings.amount(options.DRIVER_HEAP), loads.heap.size)
    for join in (join for join in model.joins if not join.is_shuffled):
        side, threshold = join.small, settings.amount(options.BROADCAST)
        planned_size = side.estimate if join.is_planned_as_broadcast(settings) else side.size
        if planned_size and planned_size <= threshold and not join.operator.is_null_aware:
            what = f"{capitalised(side.name)} passes the broadcast threshold, and its join is shuffled."
            yield Breakpoint(threshold / planned_size, "broadcast", what)
        else:
            what = (
                f"The broadcast of {side.name}, now {memory(side.size)}, may no longer fit, and the job fail."
            )
            yield Breakpoint(min(LARGEST_HEAP_SHARE * heap, LARGEST_BROADCAST) / side.size, "broadcast", what)


def _results(model: StageModel, loads: Loads) -> Iterator[Breakpoint]:
    stage = max(model.run.stages, key=lambda stage: stage.result_bytes, default=None)
    if stage and stage.result_bytes and (limit := loads.settings.amount(options.RESULT_SIZE)):
        what = (
            f"What {label(stage)} sends to the driver passes {options.RESULT_SIZE.name}, and the job fails."
        )
        yield Breakpoint(limit / stage.result_bytes, "result size", what)
