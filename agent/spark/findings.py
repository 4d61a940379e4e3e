"""What holds a job back that no setting mends, with the seconds at stake and the usual cure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agent.spark.model import StageModel
from agent.spark.model.tasks import has_hot_task
from agent.spark.run import label
from agent.wording import count, duration, listing, percent, quantity
from perfcollect import Stage

LEAST_SHARE = 0.05
"""Of the run. Less is not worth a reader's time."""
LONG_DRIVER_SHARE = 0.2


@dataclass(frozen=True)
class Finding:
    kind: str
    what: str
    seconds: float | None
    """How much shorter the run could be without it."""
    cure: str


def findings(model: StageModel) -> list[Finding]:
    """The most seconds first."""
    found = (finding for look in _LOOKS for finding in look(model))
    least = LEAST_SHARE * model.run.seconds
    notable = [finding for finding in found if finding.seconds and finding.seconds >= least]
    return sorted(notable, key=lambda finding: -(finding.seconds or 0))


def _unevenness(model: StageModel, stage: Stage) -> float:
    """By how much its slowest task outlasts an even share of its work."""
    return (stage.slowest_task.seconds if stage.slowest_task else 0) - stage.task_seconds / model.run.slots


def _worst(model: StageModel, stages: list[Stage]) -> tuple[Stage, float] | None:
    """The stage that loses most to being uneven, and what they lose together."""
    lost = {stage: max(_unevenness(model, stage), 0) for stage in stages}
    return (max(lost, key=lost.__getitem__), min(sum(lost.values()), model.run.seconds)) if lost else None


def _skew(model: StageModel) -> Iterator[Finding]:
    if worst := _worst(model, [stage for stage in model.run.stages if has_hot_task(stage)]):
        stage, seconds = worst
        slowest, usual = stage.task_groups[-1], stage.median_task or stage.task_groups[0]
        by_bytes = slowest.bytes * usual.records >= slowest.records * usual.bytes / 2 and slowest.bytes
        most, typical = (
            quantity(task.bytes, "B") if by_bytes else count(round(task.records), "row")
            for task in (slowest, usual)
        )
        what = (
            f"Skew in {label(stage)}: one task read {most} and ran for {duration(slowest.seconds)}; "
            f"the median task read {typical} in {duration(usual.seconds)}."
        )
        if stage.shuffle_read_bytes:
            cure = "Salt the hot key, handle it apart, or filter out null keys."
        else:
            cure = "Write the input as files or row groups of even size, or repartition after reading it."
        yield Finding("skew", what, seconds, cure)


def _unsplittable(model: StageModel) -> Iterator[Finding]:
    run = model.run
    narrow = [
        stage
        for stage in run.stages
        if not stage.parents and not stage.reads_cache and not has_hot_task(stage)
    ]
    whole = [
        stage
        for stage in narrow
        if (
            model.layouts[stage].is_unsplittable
            if run.scans(stage)
            else stage.tasks == 1 and stage.input_records
        )
    ]
    if worst := _worst(model, whole):
        stage, seconds = worst
        size = sum(scan.sizes["size of files read"] for scan in run.scans(stage)) or stage.input_bytes
        busy = sum(group.tasks for group in stage.task_groups if group.records)
        what = (
            f"Unsplittable input in {label(stage)}: {count(busy, 'task')} read "
            f"{quantity(size, 'B') if size else 'all of it'}, with {count(run.slots, 'core')} available."
        )
        cure = "A gzip file, row group or JDBC query goes to one task. Split it, or repartition after it."
        yield Finding("unsplittable input", what, seconds, cure)


def _fixed_partitions(model: StageModel) -> Iterator[Finding]:
    run = model.run
    fixed = [s for s, layout in model.layouts.items() if layout.source == "fixed" and s.tasks < run.slots]
    if worst := _worst(
        model, [stage for stage in fixed if stage.parents or run.operators(stage, "Coalesce")]
    ):
        stage, seconds = worst
        tasks, cores = count(stage.tasks, "task"), count(run.slots, "core")
        what = f"The code gives {label(stage)} {tasks}, with {cores} available."
        cure = "Raise the number in repartition() or coalesce(), or give a window a PARTITION BY."
        yield Finding("partitions set in code", what, seconds, cure)


def _python_udf(model: StageModel) -> Iterator[Finding]:
    run = model.run
    # The JVM's thread waits while Python works, so what it did not spend on a CPU is Python's.
    waits = {
        stage: (stage.seconds or 0) * max(1 - stage.cpu_seconds / stage.run_seconds, 0.5)
        for stage in run.stages
        if stage.run_seconds and run.operators(stage, "BatchEvalPython")
    }
    if waits:
        stage = max(waits, key=waits.__getitem__)
        what = f"A Python UDF handles the rows of {label(stage)} one at a time, outside the JVM."
        cure = "Use Spark's built-in functions, or a pandas UDF."
        yield Finding("python udf", what, min(sum(waits.values()), run.seconds), cure)


def _start_up(model: StageModel) -> Iterator[Finding]:
    run = model.run
    first = min((stage.submitted for stage in run.stages), default=0)
    if first >= LONG_DRIVER_SHARE * run.seconds > 0:
        what = f"Start-up takes {duration(first)}, or {percent(first / run.seconds)} of the run."
        yield Finding("start-up", what, first, "A larger job or a lasting session pays it less often.")


def _driver_time(model: StageModel) -> Iterator[Finding]:
    run, gaps = model.run, [gap for gap in model.run.profile.driver_gaps if gap[0] > 0]
    idle = sum(end - start for start, end in gaps)
    if gaps and idle >= LONG_DRIVER_SHARE * run.seconds:
        start, end = max(gaps, key=lambda gap: gap[1] - gap[0])
        following = next((stage for stage in run.stages if stage.submitted >= end - 0.01), None)
        what = (
            f"The driver worked alone for {duration(idle)} between stages, the longest for "
            f"{duration(end - start)} {f'before {label(following)}' if following else 'at the end'}."
        )
        yield Finding(
            "driver time", what, idle, "Look for file listing, planning, collect() loops and commits."
        )


def _waiting_for_executors(model: StageModel) -> Iterator[Finding]:
    if first := next(iter(model.run.stages), None):
        added = min((executor.added for executor in model.run.profile.executor_history), default=0)
        waited = max(min(added, first.first_launch or 0) - first.submitted, 0)
        what = f"The first stage waited {duration(waited)} for an executor."
        yield Finding(
            "executor wait", what, waited, "Look at the cluster's queue, node start-up and image pulls."
        )


def _failed_tasks(model: StageModel) -> Iterator[Finding]:
    run = model.run
    if lost := sum(stage.failed_seconds for stage in run.stages):
        causes = [
            name.rpartition(".")[2] for name, _ in Counter(run.profile.signs.task_failures).most_common(2)
        ]
        what = f"{count(run.profile.sums.failed_tasks, 'task')} failed, with {listing(causes)}."
        yield Finding(
            "failed tasks", what, lost / run.slots, "Read the first failure in the executors' logs."
        )


_LOOKS: tuple[Callable[[StageModel], Iterator[Finding]], ...] = (
    _skew,
    _unsplittable,
    _fixed_partitions,
    _python_udf,
    _start_up,
    _driver_time,
    _waiting_for_executors,
    _failed_tasks,
)
