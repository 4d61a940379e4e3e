"""Rules that give a JVM more memory, or less."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from agent.spark import options
from agent.spark.model import StageModel
from agent.spark.model.memory import RESERVED, Heap, most_needed_on_heap, task_needs
from agent.spark.option import SparkOption
from agent.spark.rules.suggestion import Suggestion, size_text, suggest
from agent.spark.run import LoggedRun, label, spills
from agent.wording import capitalised, memory, percent, quantity
from perfcollect import Stage
from sparkbasics.sizes import GIB

OVERSIZED_HEAP_SHARE = 0.7
HEADROOM = 1.3
MODEST_SIZE = 4 * GIB
"""Nearly any node has this much, so up to here memory may more than double where no limit is known."""


def worst_spill(run: LoggedRun) -> Stage | None:
    return max(filter(spills, run.stages), key=lambda stage: stage.disk_spilled_bytes, default=None)


def spilled(run: LoggedRun, stage: Stage) -> str:
    heap = Heap.logged(run)
    where = " off the heap" if heap.is_bypassed_by(stage) else ""
    return (
        f"{capitalised(label(stage))} spilled {quantity(stage.disk_spilled_bytes, 'B')} to disk: "
        f"a task needed {memory(task_needs(stage))}, and had {memory(heap.per_task(stage))}{where}."
    )


def spilling_memory(model: StageModel) -> Iterator[Suggestion]:
    """Tasks that sort or join more than fits in their share of the memory, on the heap or off it."""
    run, heap = model.run, Heap.logged(model.run)
    if stage := worst_spill(run):
        needs = HEADROOM * task_needs(stage)
        if heap.is_bypassed_by(stage):
            option, today, enough = options.OFF_HEAP, heap.off_heap, needs * heap.slots
        else:
            option, today, enough = run.heap, heap.size, heap.size_for(needs)
        most = 4 * today if run.limits.bounds_memory else min(4 * today, max(2 * today, MODEST_SIZE))
        yield suggest(spilled(run, stage), {option: size_text(max(min(enough, most), 1.5 * today))})


def heavy_collection(model: StageModel) -> Iterator[Suggestion]:
    """Garbage collection that takes a large share of the tasks' time."""
    run, size = model.run, Heap.logged(model.run).size
    if run.has_heavy_gc:
        share = percent(run.gc_share)
        reason = f"Garbage collection took {share} of the tasks' time, in a heap of {memory(size)}."
        yield suggest(reason, {run.heap: size_text(2 * size)})


def spare_heap(model: StageModel) -> Iterator[Suggestion]:
    """A heap that was never near full. Its peak includes garbage, so that much is surely enough."""
    run, heap, peak = model.run, Heap.logged(model.run), model.run.highest_peak(model.run.heap)
    if peak and peak < OVERSIZED_HEAP_SHARE * heap.size and not run.is_short_of_heap:
        stored = max((each.peak_storage_bytes or 0 for each in run.profile.executor_history), default=0)
        unspilled = heap.size_for(most_needed_on_heap(run) + stored / heap.slots)
        yield from _smaller(run, run.heap, peak, max(HEADROOM * peak, unspilled))


def spare_driver_heap(model: StageModel) -> Iterator[Suggestion]:
    run, peak = model.run, model.run.highest_peak(options.DRIVER_HEAP)
    size = run.settings.amount(options.DRIVER_HEAP)
    if run.manager != "local" and peak and peak < OVERSIZED_HEAP_SHARE * size:
        yield from _smaller(run, options.DRIVER_HEAP, peak, HEADROOM * peak + RESERVED)


def garbage_filled_heap(model: StageModel) -> Iterator[Suggestion]:
    """Only a run can tell whether this is enough: a large heap fills with garbage before it is collected."""
    run = model.run
    if run.stages and not worst_spill(run):
        heaps = {heap: run.settings.amount(heap) for heap in (run.heap, options.DRIVER_HEAP)}
        if smaller := {heap: size_text(max(size / 4, GIB)) for heap, size in heaps.items() if size > GIB}:
            reason = f"Nothing spilled in a heap of {memory(heaps[run.heap])}."
            is_tight = run.has_heavy_gc or any(
                _peak_may_not_fit(run, heap, size / 4) for heap, size in heaps.items()
            )
            yield replace(suggest(reason, smaller, saves_money=True), needs_a_run=is_tight)


def _peak_may_not_fit(run: LoggedRun, heap: SparkOption, size: float) -> bool:
    peak = run.highest_peak(heap)
    if size <= GIB:
        # Garbage alone fills Spark's default of 1g, so only a run that was short of heap speaks against that.
        return max(peak or 0, run.other_peaks.get(heap, 0)) >= run.settings.amount(heap)
    return not peak or HEADROOM * peak > size


def _smaller(run: LoggedRun, heap: SparkOption, peak: float, enough: float) -> Iterator[Suggestion]:
    size = run.settings.amount(heap)
    if (enough := max(enough, GIB)) < 0.8 * size:
        whose = "The driver's" if heap is options.DRIVER_HEAP else "Each executor's"
        over = f" over {len(run.others) + 1:,} runs" if run.others else ""
        reason = f"{whose} heap is {memory(size)}, and peaked at {memory(peak)}{over}."
        yield suggest(reason, {heap: size_text(enough)}, saves_money=True)
