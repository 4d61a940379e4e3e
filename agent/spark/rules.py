"""A sign in a run, the change that it calls for, and the reason in the run's own figures.

A rule is a function in `RULES`. Several suggestions from one rule are alternatives, the likeliest first.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from agent.spark import options
from agent.spark.model import StageModel
from agent.spark.model.executors import Size
from agent.spark.model.layout import partitions_option, shuffle_partitions
from agent.spark.model.memory import RESERVED, Heap, overhead, task_needs
from agent.spark.model.tasks import has_hot_task
from agent.spark.option import Option
from agent.spark.run import LoggedRun, label
from agent.spark.safety import hazard_of
from agent.spark.site import GIB, MIB, PARALLEL_GC
from agent.units import SIZE, Value, render
from agent.wording import capitalised, count, duration, memory, percent, quantity
from perfcollect import Stage

NOTABLE_SHARE = 0.03
"""A stage that takes less of the run is not worth a change of its own."""
TINY_WAVES = 4
SHUFFLE_BYTES_PER_TASK = 64 * MIB
SMALL_FILE_BYTES = 3 * MIB
LARGEST_BROADCAST = 256 * MIB
FULL_HEAP_SHARE, ROOMY_HEAP_SHARE = 0.8, 0.7
HEADROOM = 1.3
IDLE_SHARE = 0.4
"""Of the executors' core time. From here on, cores count as idle wherever that is said."""


@dataclass(frozen=True)
class Suggestion:
    changes: Mapping[str, str]
    """Values as Spark takes them."""
    reason: str
    saves_money: bool = False
    """It takes resources away, and so is no use for making the job faster."""
    needs_a_run: bool = False
    """The log cannot show that it is safe, so it is for a study to try, and is never advised."""


Rule = Callable[[StageModel], Iterator[Suggestion]]


def suggestions(model: StageModel) -> list[Suggestion]:
    """In the rules' order, without any that this Spark lacks, has already or cannot be trusted with."""
    settings = model.run.settings

    def is_usable(suggestion: Suggestion) -> bool:
        new = settings.changed(suggestion.changes)
        changed = [options.find(name) for name in suggestion.changes]
        is_safe = not any(hazard_of(name, value, new) for name, value in suggestion.changes.items())
        return is_safe and all(settings.has(option) and settings.differs(option, new) for option in changed)

    return [suggestion for rule in RULES for suggestion in rule(model) if is_usable(suggestion)]


def suggest(reason: str, changes: Mapping[Option, Value], saves_money: bool = False) -> Suggestion:
    return Suggestion({option.name: render(value) for option, value in changes.items()}, reason, saves_money)


def size_text(size: float, round_up: bool = True) -> str:
    """A round size: a multiple of a quarter of the power of two below it."""
    step = 2 ** max(math.floor(math.log2(max(size, 1024))) - 2, 10)
    return str(SIZE.value(float(step * max(1, (math.ceil if round_up else math.floor)(size / step)))))


def tiny_tasks(model: StageModel) -> Iterator[Suggestion]:
    """Many tasks that spend longer on being scheduled and set up than on their rows."""
    run = model.run
    tiny = [
        stage
        for stage, costs in model.costs.items()
        if stage.tasks >= TINY_WAVES * run.slots and costs.overhead * costs.tasks > costs.work / 4
    ]
    for source in ("partitions", "parallelism"):
        if stage := _longest([stage for stage in tiny if model.layouts[stage].source == source]):
            following = [each for each, layout in model.layouts.items() if layout.source == source]
            fewest = max(_partitions_for(model, each) for each in following)
            reason = f"{_ran(model, stage)}."
            if fewest < stage.tasks:
                yield suggest(reason, {_count_option(model, stage): fewest})
            if source == "partitions" and not run.settings.is_on(options.ADAPTIVE):
                yield suggest(f"{reason} Adaptive execution would merge them.", {options.ADAPTIVE: True})
            elif source == "partitions" and stage.fills_cache:
                yield suggest(f"{reason} A cache keeps them from being merged.", {options.CACHED_PLAN: True})


def small_splits(model: StageModel) -> Iterator[Suggestion]:
    """A scan cut into many short tasks, by a small split size or by small files."""
    run = model.run
    scanning = [s for s, layout in model.layouts.items() if layout.source == "files"]
    if stage := _longest([stage for stage in scanning if stage.tasks >= TINY_WAVES * run.slots]):
        size, files = (
            sum(scan.sizes.get(f"{n} of files read", 1) for scan in run.scans(stage))
            for n in ("size", "number")
        )
        reason = f"{_ran(model, stage)}, to read {count(files, 'file')} of {quantity(size / files, 'B')}."
        if size / stage.tasks < 32 * MIB and run.settings.amount(options.SPLIT_SIZE) < 128 * MIB:
            yield suggest(reason, {options.SPLIT_SIZE: "128m"})
        if size / files < SMALL_FILE_BYTES and size / stage.tasks < 32 * MIB:
            yield suggest(reason, {options.OPEN_COST: size_text(max(size / files, 64 * 1024))})


def few_tasks(model: StageModel) -> Iterator[Suggestion]:
    """A long stage that leaves slots without a task."""
    run, wanted = model.run, 2 * model.run.slots
    narrow = [stage for stage in run.stages if stage.tasks <= 0.75 * run.slots and _is_notable(model, stage)]
    for stage in sorted(narrow, key=lambda stage: -(stage.seconds or 0))[:3]:
        layout, reason = model.layouts[stage], f"{_ran(model, stage)}."
        if layout.source == "files" and not layout.is_unsplittable:
            size = sum(scan.sizes["size of files read"] for scan in run.scans(stage))
            yield suggest(reason, {options.SPLIT_SIZE: size_text(size / wanted)})
        elif layout.source == "parallelism":
            yield suggest(reason, {options.PARALLELISM: wanted})
        elif layout.source == "partitions" and stage.tasks == shuffle_partitions(run.settings_at(stage)):
            yield suggest(reason, {_count_option(model, stage): wanted})
        elif layout.source == "partitions":
            reason += " Adaptive execution merged its partitions by their bytes, not by their work."
            target = size_text(stage.shuffle_read_bytes / wanted, round_up=False)
            is_by_least = stage.shuffle_read_bytes / run.slots < run.settings.amount(options.LEAST_MERGED)
            yield suggest(reason, {options.LEAST_MERGED if is_by_least else options.ADVISORY_SIZE: target})


def spill(model: StageModel) -> Iterator[Suggestion]:
    """Tasks that sort or join more than fits in their share of the heap."""
    run, heap = model.run, Heap.logged(model.run)
    stage = max(run.stages, key=lambda stage: stage.disk_spilled_bytes, default=None)
    if stage and stage.disk_spilled_bytes:
        reason = (
            f"{_start(stage)} spilled {quantity(stage.disk_spilled_bytes, 'B')} to disk: a task needed "
            f"{memory(task_needs(stage))}, and had {memory(heap.per_task)}."
        )
        layout, tasks = model.layouts[stage], _partitions_for(model, stage)
        if layout.source == "partitions" and layout.is_merged and not has_hot_task(stage):
            yield suggest(reason, {options.ADVISORY_SIZE: size_text(stage.shuffle_read_bytes / tasks, False)})
        elif (
            layout.source in ("partitions", "parallelism") and tasks > stage.tasks and not has_hot_task(stage)
        ):
            yield suggest(reason, {_count_option(model, stage): tasks})
        enough = min(heap.size_for(HEADROOM * task_needs(stage)), 4 * heap.size)
        yield suggest(reason, {run.heap: size_text(max(enough, 1.5 * heap.size))})


def shuffled_small_table(model: StageModel) -> Iterator[Suggestion]:
    """A join that shuffles both sides, though one would fit in every executor."""
    run = model.run
    heaps = min(run.settings.amount(heap) for heap in (run.heap, options.DRIVER_HEAP))
    fitting = [j for j in model.joins if j.is_shuffled and j.small.size <= min(LARGEST_BROADCAST, heaps / 10)]
    for join in sorted(fitting, key=lambda join: -join.stage.task_seconds)[:3]:
        small, large = join.small, join.large.size if join.large else 0
        threshold = 1.2 * max(small.size, min(small.estimate or 0, LARGEST_BROADCAST / 1.2))
        # A threshold of -1 is the user's decision never to broadcast.
        if 0 < run.settings.amount(options.BROADCAST) < threshold and large > 2 * small.size:
            table = small.table.rstrip("/").rpartition("/")[2] or "the smaller side"
            reason = (
                f"{_start(join.stage)} shuffled {quantity(large, 'B')} to join {table}, which is only "
                f"{quantity(small.size, 'B')}."
            )
            yield suggest(reason, {options.BROADCAST: size_text(threshold)})


def skewed_join(model: StageModel) -> Iterator[Suggestion]:
    """A join's hot partition that is under the size at which adaptive execution splits one."""
    run = model.run
    stage = _longest([join.stage for join in model.joins if join.is_shuffled and has_hot_task(join.stage)])
    if stage and (slowest := stage.slowest_task):
        piece = size_text(slowest.bytes / (2 * run.slots), round_up=False)
        reason = (
            f"In {label(stage)} one task read {quantity(slowest.bytes, 'B')} of "
            f"{quantity(stage.shuffle_read_bytes, 'B')}, and ran for {duration(slowest.seconds)}."
        )
        changes: dict[Option, Value] = (
            {} if run.settings.is_on(options.ADAPTIVE) else {options.ADAPTIVE: True}
        )
        for option in (options.SKEWED_FROM, options.ADVISORY_SIZE):
            changes |= {option: piece} if run.settings.amount(option) > slowest.bytes / 2 else {}
        if changes:
            yield suggest(reason, changes)


def heavy_collection(model: StageModel) -> Iterator[Suggestion]:
    """Garbage collection that takes a large share of the tasks' time, or a cache that fills the heap."""
    run, size = model.run, Heap.logged(model.run).size
    share, peak = percent(run.gc_share), run.peak_heap_bytes or 0
    if run.has_heavy_gc:
        reason = f"Garbage collection took {share} of the tasks' time, in a heap of {memory(size)}."
        yield suggest(reason, {run.heap: size_text(2 * size)})
    elif run.profile.signs.caches and peak > FULL_HEAP_SHARE * size:
        # Blocks that do not fit go to disk or are computed again, and neither counts as spill.
        reason = f"The job caches data, and its heap of {memory(size)} peaked at {memory(peak)}."
        yield suggest(reason, {run.heap: size_text(2 * size)})


def spare_heap(model: StageModel) -> Iterator[Suggestion]:
    """A heap that was never near full. Its peak includes garbage, so that much is surely enough."""
    run, heap, peak = model.run, Heap.logged(model.run), model.run.highest_peak(model.run.heap)
    if peak and peak < ROOMY_HEAP_SHARE * heap.size and not run.is_short_of_heap:
        stored = max((each.peak_storage_bytes or 0 for each in run.profile.executor_history), default=0)
        unspilled = heap.size_for(max(map(task_needs, run.stages), default=0) + stored / heap.slots)
        yield from _smaller(run, run.heap, peak, max(HEADROOM * peak, unspilled))


def spare_driver_heap(model: StageModel) -> Iterator[Suggestion]:
    run, peak = model.run, model.run.highest_peak(options.DRIVER_HEAP)
    size = run.settings.amount(options.DRIVER_HEAP)
    if run.manager != "local" and peak and peak < ROOMY_HEAP_SHARE * size:
        yield from _smaller(run, options.DRIVER_HEAP, peak, HEADROOM * peak + RESERVED)


def garbage_filled_heap(model: StageModel) -> Iterator[Suggestion]:
    """Only a run can tell whether this is enough: a roomy heap fills with garbage before it is collected."""
    run = model.run
    if run.stages and not run.profile.sums.disk_spilled_bytes:
        heaps = {heap: run.settings.amount(heap) for heap in (run.heap, options.DRIVER_HEAP)}
        if smaller := {heap: size_text(max(size / 4, GIB)) for heap, size in heaps.items() if size > GIB}:
            reason = f"Nothing spilled in a heap of {memory(heaps[run.heap])}."
            # Garbage alone fills Spark's default of 1g, so there the peak need only fit.
            is_tight = run.has_heavy_gc or any(
                HEADROOM * (run.highest_peak(heap) or math.inf) > size / 4 > GIB
                for heap, size in heaps.items()
            )
            yield replace(suggest(reason, smaller, saves_money=True), needs_a_run=is_tight)


def _smaller(run: LoggedRun, heap: Option, peak: float, enough: float) -> Iterator[Suggestion]:
    size = run.settings.amount(heap)
    if (enough := max(enough, GIB)) < 0.8 * size:
        whose = "The driver's" if heap is options.DRIVER_HEAP else "Each executor's"
        over = f" over {len(run.others) + 1:,} runs" if run.others else ""
        reason = f"{whose} heap is {memory(size)}, and peaked at {memory(peak)}{over}."
        changes = {heap: size_text(enough)}
        today, after = overhead(run.settings), overhead(run.settings.changed({heap.name: changes[heap]}))
        if run.has_python_in_containers and after < today:
            reason += " The overhead, in which Python runs, would shrink with it unless it is set."
            changes[options.EXECUTOR_OVERHEAD] = size_text(today)
        yield suggest(reason, changes, saves_money=True)


def idle_executors(model: StageModel) -> Iterator[Suggestion]:
    """Executors that are held with nothing to do."""
    run, size, idle = model.run, Size.logged(model.run), model.run.profile.idle_share or 0
    if run.manager != "local" and idle > IDLE_SHARE / 2:
        reason = f"The {count(size.executors, 'executor')} stood idle for {percent(idle)} of their core time."
        fewest = run.settings.amount(options.FEWEST_EXECUTORS) if run.settings.is_on(options.DYNAMIC) else 0
        counts = {math.ceil(share * size.executors) for share in (0.85, 0.7, 0.5, 0.35, 0.25, 0.1)}
        for executors in sorted(counts, key=lambda count: abs(count - size.executors * (1 - idle))):
            if fewest <= executors < size.executors:
                yield Suggestion(with_executors(model, executors), reason, saves_money=True)


def with_executors(model: StageModel, executors: int) -> dict[str, str]:
    """The setting that gives this job so many executors."""
    run, size = model.run, Size.logged(model.run)
    if run.manager == "local":
        return {options.MASTER.name: f"local[{executors}]"}
    if run.settings.is_on(options.DYNAMIC):
        lowered = [option for option in options.STARTING_EXECUTORS if run.settings.amount(option) > executors]
        return {option.name: str(executors) for option in (options.MOST_EXECUTORS, *lowered)}
    if run.manager == "standalone":
        each = size.cores / size.executors
        # With no size for an executor, the master would spread fewer cores over as many executors.
        is_unsized = not run.settings.amount(options.EXECUTOR_CORES) and each.is_integer() and each > 1
        sizing = {options.EXECUTOR_CORES.name: str(round(each))} if is_unsized else {}
        return {options.TOTAL_CORES.name: str(round(executors * each)), **sizing}
    return {options.EXECUTORS.name: str(executors)}


def throughput_collector(model: StageModel) -> Iterator[Suggestion]:
    """Only a run can tell whether this helps: G1 costs more than the pauses that the log shows."""
    run = model.run
    keys = [key for key in options.JAVA_OPTIONS if ("driver" in key.name) == (run.manager == "local")]
    if run.stages and not any("GC" in (run.settings.text(key) or "").replace("UseG1GC", "") for key in keys):
        reason = "A batch job wants throughput, which the G1 collector gives up for short pauses."
        yield from (suggest(reason, {key: PARALLEL_GC}) for key in keys)


def java_serialisation(model: StageModel) -> Iterator[Suggestion]:
    """Only a run can tell whether this helps, or whether Kryo can write the job's classes."""
    shuffling = [
        s for s in model.run.stages if s.query is None and not s.runs_python and s.shuffle_write_bytes
    ]
    if size := sum(stage.shuffle_write_bytes for stage in shuffling):
        reason = f"RDDs shuffled {quantity(size, 'B')} in Java's serialisation, which is slower than Kryo."
        yield suggest(reason, {options.SERIALIZER: options.KRYO})


RULES: tuple[Rule, ...] = (
    tiny_tasks,
    small_splits,
    few_tasks,
    spill,
    shuffled_small_table,
    skewed_join,
    heavy_collection,
    spare_heap,
    spare_driver_heap,
    garbage_filled_heap,
    idle_executors,
    throughput_collector,
    java_serialisation,
)


def _count_option(model: StageModel, stage: Stage) -> Option:
    """The one that sets the number of tasks of a stage after a shuffle."""
    is_sql = model.layouts[stage].source == "partitions"
    return partitions_option(model.run.settings_at(stage)) if is_sql else options.PARALLELISM


def _partitions_for(model: StageModel, stage: Stage) -> int:
    """Whole waves of tasks, each of which fits in memory. Two waves even out keys of unequal weight."""
    slots = model.run.slots
    needed = task_needs(stage) * stage.tasks if stage.disk_spilled_bytes else 4 * stage.shuffle_read_bytes
    in_memory = HEADROOM * needed / Heap.logged(model.run).per_task
    return slots * math.ceil(
        max(2 * slots, in_memory, stage.shuffle_read_bytes / SHUFFLE_BYTES_PER_TASK) / slots
    )


def _longest(stages: list[Stage]) -> Stage | None:
    return max(stages, key=lambda stage: stage.task_seconds, default=None)


def _is_notable(model: StageModel, stage: Stage) -> bool:
    return bool(stage.slowest_task and stage.slowest_task.seconds > NOTABLE_SHARE * model.run.seconds)


def _start(stage: Stage) -> str:
    return capitalised(label(stage))


def _ran(model: StageModel, stage: Stage) -> str:
    each = duration(stage.median_task.seconds) if stage.median_task else "no length"
    return f"{_start(stage)} ran {count(stage.tasks, 'task')} of {each} on {count(model.run.slots, 'core')}"
