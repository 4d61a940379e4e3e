"""Rules that give a stage more tasks, or fewer."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.spark import options
from agent.spark.model import StageModel
from agent.spark.model.layout import partitions_option, shuffle_partitions
from agent.spark.model.memory import Heap, task_needs
from agent.spark.model.tasks import has_hot_task
from agent.spark.option import Settings, SparkOption
from agent.spark.rules.memory import HEADROOM, spilled, worst_spill
from agent.spark.rules.suggestion import Changes, Suggestion, size_text, suggest
from agent.spark.run import LoggedRun, label, spills
from agent.wording import capitalised, count, duration, listing, quantity
from perfcollect import Stage
from sparkbasics.sizes import MIB

NOTABLE_SHARE = 0.03
"""Stages that together take less of the run are not worth a change of their own."""
TINY_WAVES, MOST_KINDS = 4, 6
SHUFFLE_BYTES_PER_TASK = 64 * MIB
SMALL_FILE_BYTES = 3 * MIB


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
                yield from _resizing(model, stage, reason, {_count_option(model, stage): fewest})
            if source == "partitions" and not run.settings.is_on(options.ADAPTIVE):
                reason += " Adaptive execution would merge them."
                yield from _resizing(model, stage, reason, {options.ADAPTIVE: True})
            elif source == "partitions" and stage.fills_cache:
                reason += " A cache keeps them from being merged."
                yield from _resizing(model, stage, reason, {options.CACHED_PLAN: True})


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
            yield from _resizing(model, stage, reason, {options.SPLIT_SIZE: "128m"})
        if size / files < SMALL_FILE_BYTES and size / stage.tasks < 32 * MIB:
            yield from _resizing(
                model, stage, reason, {options.OPEN_COST: size_text(max(size / files, 64 * 1024))}
            )


def serial_settings(model: StageModel) -> Iterator[Suggestion]:
    """The job's own settings leave a long stage to one task, or a few. It undoes all that do so."""
    run, narrow = model.run, _narrow(model)
    if not narrow:
        return

    def tasks(changes: Changes) -> int:
        return sum(min(_tasks_under(model, stage, changes), 2 * run.slots) for stage in narrow)

    settings, needed = run.settings_at(narrow[0]), _loosened(model, narrow)
    most = tasks(needed)
    # What the job does not set goes first, so that the advice undoes the cause and does not work round it.
    for option in sorted(needed, key=lambda option: settings.written(option) is not None):
        others = {other: value for other, value in needed.items() if other is not option}
        enough = most if settings.written(option) else min(most, run.slots * len(narrow))
        needed = others if tasks(others) >= enough else needed
        most = tasks(needed)
    widened = [stage for stage in narrow if _tasks_under(model, stage, needed) > stage.tasks]
    own = [f"{option.name}={text}" for option in needed if (text := settings.written(option))]
    if widened and own:
        yield suggest(f"{_ran(model, widened[0])}, because of {listing(own)}.", needed)


def few_tasks(model: StageModel) -> Iterator[Suggestion]:
    """A long stage that leaves slots without a task."""
    run, wanted = model.run, 2 * model.run.slots
    for stage, *alike in _narrow_kinds(model)[:MOST_KINDS]:
        also = f", and {count(len(alike), 'more stage')} had too few tasks too" if alike else ""
        layout, reason = model.layouts[stage], f"{_ran(model, stage)}{also}."
        changes: Changes = {}
        if layout.source == "files" and not layout.is_unsplittable:
            changes = {options.SPLIT_SIZE: size_text(_scanned_bytes(run, stage) / wanted)}
        elif layout.source == "parallelism":
            changes = {options.PARALLELISM: wanted}
        elif layout.source == "partitions" and stage.tasks == shuffle_partitions(run.settings_at(stage)):
            changes = {_count_option(model, stage): wanted}
        elif layout.source == "partitions":
            reason += " Adaptive execution merged its partitions by their bytes, not by their work."
            target = size_text(stage.shuffle_read_bytes / wanted, round_up=False)
            is_by_least = stage.shuffle_read_bytes / run.slots < run.settings.amount(options.LEAST_MERGED)
            changes = {options.LEAST_MERGED if is_by_least else options.ADVISORY_SIZE: target}
        yield from _resizing(model, stage, reason, changes)


def spilling_partitions(model: StageModel) -> Iterator[Suggestion]:
    """Tasks that spill, and would not with a smaller share of the shuffle each."""
    if (stage := worst_spill(model.run)) is None or has_hot_task(stage):
        return
    layout, tasks, reason = model.layouts[stage], _partitions_for(model, stage), spilled(model.run, stage)
    if layout.source == "partitions" and layout.is_merged:
        size = size_text(stage.shuffle_read_bytes / tasks, round_up=False)
        yield from _resizing(model, stage, reason, {options.ADVISORY_SIZE: size})
    elif layout.source in ("partitions", "parallelism") and tasks > stage.tasks:
        yield from _resizing(model, stage, reason, {_count_option(model, stage): tasks})


def _resizing(model: StageModel, stage: Stage, reason: str, changes: Changes) -> Iterator[Suggestion]:
    """Yields the change unless another of the job's settings would keep the stage's tasks as they are."""
    if _tasks_under(model, stage, changes) != stage.tasks:
        yield suggest(reason, changes)


def _tasks_under(model: StageModel, stage: Stage, changes: Changes) -> int:
    new = model.run.settings_at(stage).changed({option.name: value for option, value in changes.items()})
    return model.layouts[stage].tasks(new, model.run.slots, {})


def _narrow(model: StageModel) -> list[Stage]:
    """Returns the stages that leave slots without a task for long, alone or together, the longest first."""
    narrow = [stage for kind in _narrow_kinds(model) for stage in kind[:MOST_KINDS]]
    return sorted(narrow, key=lambda stage: -(stage.seconds or 0))


def _narrow_kinds(model: StageModel) -> list[list[Stage]]:
    """Returns them in groups that one change would widen. The groups, and their stages, are longest first."""
    run, kinds = model.run, defaultdict[object, list[Stage]](list)
    for stage in sorted(run.stages, key=lambda stage: -_slowest_seconds(stage)):
        if stage.tasks <= 0.75 * run.slots:
            size = stage.shuffle_read_bytes or _scanned_bytes(run, stage)
            kinds[model.layouts[stage].source, stage.tasks.bit_length(), size.bit_length() // 2].append(stage)
    seconds = {key: sum(map(_slowest_seconds, stages)) for key, stages in kinds.items()}
    notable = [key for key in kinds if seconds[key] > NOTABLE_SHARE * run.seconds]
    return [kinds[key] for key in sorted(notable, key=lambda key: -seconds[key])]


def _loosened(model: StageModel, stages: Sequence[Stage]) -> Changes:
    """Returns an ample value for each option that is tight enough to hold these stages' tasks down."""
    run, wanted = model.run, 2 * model.run.slots
    settings, changes = run.settings_at(stages[0]), Changes()
    splits = max(math.ceil(_scanned_bytes(run, stage) / (128 * MIB)) for stage in stages)
    counts = {
        partitions_option(settings): max(_partitions_for(model, stage) for stage in stages),
        options.MOST_SPLITS: max(wanted, splits),
        **dict.fromkeys((options.PARALLELISM, options.LEAF_PARALLELISM), wanted),
        **dict.fromkeys((options.FEWEST_SPLITS, options.FEWEST_MERGED), wanted),
    }
    for option, ample in counts.items():
        if 0 < settings.amount(option) < run.slots:
            changes[option] = ample
    usual = Settings(version=settings.version)
    for option in (options.SPLIT_SIZE, options.OPEN_COST, options.ADVISORY_SIZE, options.LEAST_MERGED):
        if settings.amount(option) > usual.amount(option):
            changes[option] = usual.text(option) or ""
    if not settings.is_on(options.PARALLELISM_FIRST):
        changes[options.PARALLELISM_FIRST] = True
    # More partitions of a small shuffle would only be merged again.
    shuffles = [stage.shuffle_read_bytes for stage in stages if model.layouts[stage].source == "partitions"]
    if shuffles and shuffles[0] / wanted < usual.amount(options.LEAST_MERGED):
        changes[options.LEAST_MERGED] = size_text(shuffles[0] / wanted, round_up=False)
    return {option: value for option, value in changes.items() if settings.has(option)}


def _scanned_bytes(run: LoggedRun, stage: Stage) -> int:
    return sum(scan.sizes["size of files read"] for scan in run.scans(stage))


def _count_option(model: StageModel, stage: Stage) -> SparkOption:
    """The one that sets the number of tasks of a stage after a shuffle."""
    is_sql = model.layouts[stage].source == "partitions"
    return partitions_option(model.run.settings_at(stage)) if is_sql else options.PARALLELISM


def _partitions_for(model: StageModel, stage: Stage) -> int:
    """Whole waves of tasks, each of which fits in memory. Two waves even out keys of unequal weight."""
    slots = model.run.slots
    needed = task_needs(stage) * stage.tasks if spills(stage) else 4 * stage.shuffle_read_bytes
    in_memory = HEADROOM * needed / Heap.logged(model.run).per_task(stage)
    return slots * math.ceil(
        max(2 * slots, in_memory, stage.shuffle_read_bytes / SHUFFLE_BYTES_PER_TASK) / slots
    )


def _longest(stages: list[Stage]) -> Stage | None:
    return max(stages, key=lambda stage: stage.task_seconds, default=None)


def _slowest_seconds(stage: Stage) -> float:
    return stage.slowest_task.seconds if stage.slowest_task else 0


def _ran(model: StageModel, stage: Stage) -> str:
    each = duration(stage.median_task.seconds) if stage.median_task else "no length"
    tasks, cores = count(stage.tasks, "task"), count(model.run.slots, "core")
    return f"{capitalised(label(stage))} ran {tasks} of {each} on {cores}"
