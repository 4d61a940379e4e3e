"""Stages that leave cores idle while a few tasks do the work."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.spark.findings.fault import Fault, Node, Subject
from agent.spark.model.tasks import has_hot_task
from agent.spark.plans import keys_of
from agent.spark.run import LoggedRun, label
from agent.wording import capitalised, count, duration, quantity
from perfcollect import Stage, TaskGroup

UNEVEN = 2
"""How many times the median task's input a hot task has."""
STRAGGLER, FEWEST_PEERS = 3, 4
SECONDS_TO_SALT_A_ROW = 2e-7


def skew(subject: Subject) -> Iterator[Fault]:
    run = subject.run
    for stage in filter(_is_skewed, run.stages):
        slowest, usual = stage.task_groups[-1], _usual_task(stage)
        by_bytes = slowest.bytes * usual.records >= slowest.records * usual.bytes / 2 and slowest.bytes
        most, typical = (
            quantity(task.bytes, "B") if by_bytes else count(round(task.records), "row")
            for task in (slowest, usual)
        )
        what = (
            f"Skew in {label(stage)}: one task read {most} and ran for {duration(slowest.seconds)}; "
            f"the median task read {typical} in {duration(usual.seconds)}."
        )
        exchanges = run.exchanges_read(stage)
        key = next(filter(None, map(keys_of, exchanges)), "the key")
        cure = f"Salt the hot value of {key}, handle it apart, or filter it out if it is null."
        if not stage.shuffle_read_bytes:
            cure = "Write the input as files or row groups of even size, or repartition after reading it."
        nodes = [Node(stage.query, each.index) for each in exchanges if stage.query is not None]
        added = {stage: -stage.shuffle_read_records * SECONDS_TO_SALT_A_ROW}
        yield Fault("skew", what, cure, subject.step_of(stage).place, added, [stage], nodes=nodes)


def unsplittable_input(subject: Subject) -> Iterator[Fault]:
    run = subject.run
    for stage in run.stages:
        if stage.parents or stage.reads_cache or run.operators(stage, "Coalesce") or not stage.input_records:
            continue
        busy, scans = subject.model.layouts[stage].busy_tasks, run.scans(stage)
        is_whole = subject.model.layouts[stage].is_unsplittable if scans else busy == 1
        if is_whole and 2 * busy <= run.slots and not _is_skewed(stage) and not _stops_early(run, stage):
            size = sum(scan.sizes["size of files read"] for scan in scans) or stage.input_bytes
            what = (
                f"{capitalised(count(busy, 'task'))} read {quantity(size, 'B') if size else 'all'} of "
                f"{run.source_of(stage)} in {label(stage)}, with {count(run.slots, 'core')} available."
            )
            cure = "A gzip file, row group or JDBC query goes to one task. Split it, or repartition after it."
            nodes = [
                Node(stage.query, scan.index)
                for scan in run.operators(stage, "Scan")
                if stage.query is not None
            ]
            place, table = subject.step_of(stage).place, scans[0].table if scans else stage.source
            yield Fault("unsplittable input", what, cure, place, evened=[stage], table=table, nodes=nodes)


def too_few_tasks(subject: Subject) -> Iterator[Fault]:
    """Stages that take their few partitions from one stage, as through a cache, are one fault."""
    run, origins, by_origin = subject.run, dict[int, Stage](), defaultdict[Stage, list[Stage]](list)
    for stage in run.stages:
        inherited = [origins[each] for each in (*stage.cached_by, *stage.parents) if each in origins]
        is_fixed = subject.model.layouts[stage].source == "fixed" and (
            stage.parents or run.operators(stage, "Coalesce")
        )
        is_deltas_own = subject.step_of(stage).name.startswith("Delta")
        if (
            0 < stage.tasks < run.slots
            and not is_deltas_own
            and (is_fixed or (inherited and not stage.operators))
        ):
            origins[stage.id] = inherited[0] if inherited else stage
            by_origin[origins[stage.id]].append(stage)
    for origin, stages in by_origin.items():
        cure = (
            "Raise the number in repartition() or coalesce(), give a window a PARTITION BY, "
            "or repartition after limit()."
        )
        place = subject.step_of(origin).place
        yield Fault("partitions set in code", _idle(subject, stages), cure, place, evened=stages, error=0.35)


def stragglers(subject: Subject) -> Iterator[Fault]:
    """Slow tasks with no more to read than the others. A slot's first task is slow anyway."""
    run = subject.run
    for stage in run.stages:
        if stage.successful_tasks < FEWEST_PEERS or _is_skewed(stage):
            continue
        costs, usual = subject.model.costs[stage], _usual_task(stage)
        slowest = stage.task_groups[-1]
        warm_up = (
            costs.first_wave_delay + costs.cold_start if slowest.position < stage.first_wave.tasks else 0
        )
        if (
            slowest.seconds - warm_up > STRAGGLER * usual.seconds
            and slowest.seconds > (stage.seconds or 0) / 3
        ):
            what = (
                f"In {label(stage)} a task ran for {duration(slowest.seconds)}, and the median one for "
                f"{duration(usual.seconds)}, on about as much input."
            )
            cure = "Look at that task's host and rows. spark.speculation=true gets round a slow host."
            yield Fault("stragglers", what, cure, subject.step_of(stage).place, evened=[stage], error=0.4)


def _idle(subject: Subject, stages: Sequence[Stage]) -> str:
    run, first = subject.run, stages[0]
    seconds = sum(map(subject.account.seconds_of, stages))
    if len(stages) == 1:
        return (
            f"The code gives {label(first)} {count(first.tasks, 'task')}, so {run.slots - first.tasks:,} of "
            f"{count(run.slots, 'core')} are idle for {duration(seconds)}."
        )
    busy = max(round(sum(stage.task_seconds for stage in stages) / (seconds or 1)), 1)
    end = max(stage.completed or 0 for stage in stages)
    return (
        f"From {duration(first.submitted)} to {duration(end)}, {run.slots - busy:,} of "
        f"{count(run.slots, 'core')} are idle: {label(first)} has {count(first.tasks, 'task')}, and "
        f"{count(len(stages) - 1, 'later stage')} {'takes' if len(stages) == 2 else 'take'} as few from it."
    )


def _is_skewed(stage: Stage) -> bool:
    if not has_hot_task(stage):
        return False
    slowest, usual = stage.task_groups[-1], _usual_task(stage)
    return slowest.bytes > UNEVEN * usual.bytes or slowest.records > UNEVEN * usual.records


def _usual_task(stage: Stage) -> TaskGroup:
    return stage.median_task or stage.task_groups[0]


def _stops_early(run: LoggedRun, stage: Stage) -> bool:
    """take() and limit() start with one task on purpose."""
    is_take = any(site.startswith(("take", "first", "head", "show", "runJob")) for site in stage.call_sites)
    return is_take or bool(run.operators(stage, "CollectLimit"))
