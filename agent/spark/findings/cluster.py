"""Time lost to memory, the network, failures, and a driver that works alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from textwrap import shorten

from agent.spark.findings.fault import Fault, Subject
from agent.spark.run import label
from agent.spark.task_time import task_time
from agent.wording import capitalised, count, duration, listing, percent, quantity

USUAL_START_SECONDS, USUAL_WAIT_SECONDS = 30, 10
LONG_DRIVER_SHARE, LONG_PAUSE_SECONDS = 0.2, 10
MENDABLE_DRIVER_SHARE = 0.5
_ROUTINE_REMOVAL = re.compile(r"killed by driver|idle|shutdown|finished", re.IGNORECASE)


def spill(subject: Subject) -> Iterator[Fault]:
    for stage in (stage for stage in subject.run.stages if stage.disk_spilled_bytes):
        what = f"{capitalised(label(stage))} spilled {quantity(stage.disk_spilled_bytes, 'B')} to disk."
        cure = "Give it more partitions or memory, or drop columns before the sort or join."
        saved = {stage: task_time(subject.run, stage).get("spill", 0)}
        yield Fault("spill", what, cure, subject.step_of(stage).place, saved, error=0.5)


def cache_misses(subject: Subject) -> Iterator[Fault]:
    cache = subject.model.cache
    missed = {stage: misses for stage in cache.readings if (misses := cache.misses(stage)).tasks}
    if saved := {stage: misses.tasks * misses.seconds for stage, misses in missed.items()}:
        where = subject.step_of(max(saved, key=saved.__getitem__)).place
        cure = "Give the executors more memory in all, or cache fewer columns."
        yield Fault("cache does not fit", cache.overflow, cure, where, saved, error=0.4)


def fetch_wait(subject: Subject) -> Iterator[Fault]:
    for stage in subject.run.stages:
        if stage.fetch_wait_seconds > 0.1 * stage.task_seconds > 0:
            share = percent(min(stage.fetch_wait_seconds / stage.task_seconds, 1))
            what = f"The tasks of {label(stage)} waited for shuffle data for {share} of their time."
            cure = "Shuffle fewer, larger blocks, and look at the serving nodes' disks and network."
            saved = {stage: 0.7 * min(stage.fetch_wait_seconds, stage.task_seconds)}
            yield Fault("fetch wait", what, cure, subject.step_of(stage).place, saved, error=0.4)


def failures(subject: Subject) -> Iterator[Fault]:
    run, profile = subject.run, subject.run.profile
    saved = {stage: stage.failed_seconds + bool(stage.attempt) * stage.task_seconds for stage in run.stages}
    saved = {stage: seconds for stage, seconds in saved.items() if seconds}
    if not saved or profile.status == "failed":
        return  # What ended a run is for the rescue to explain.
    where = subject.step_of(max(saved, key=saved.__getitem__)).place
    reasons = [each.removal_reason for each in profile.executor_history if each.removal_reason]
    lost = [reason for reason in reasons if not _ROUTINE_REMOVAL.search(reason)]
    if lost or "FetchFailed" in profile.signs.task_failures:
        how = (
            f"{count(len(lost), 'executor')} went away ({_in_short(lost[0])})"
            if lost
            else "Shuffle data was lost"
        )
        what = f"{how}, so work in {count(len(saved), 'stage')} was done again."
        cure = "If memory was the reason, raise it. On spot nodes, set spark.decommission.enabled=true."
        yield Fault("lost executors", what, cure, where, saved)
    else:
        causes = [name.rpartition(".")[2] for name, _ in Counter(profile.signs.task_failures).most_common(2)]
        what = f"{count(profile.sums.failed_tasks, 'task')} failed, with {listing(causes)}."
        yield Fault("failed tasks", what, "Read the first failure in the executors' logs.", where, saved)


def _in_short(reason: str) -> str:
    return shorten(reason.strip().partition("\n")[0], 100, placeholder=" ...").rstrip(".")


def start_up(subject: Subject) -> Iterator[Fault]:
    seconds = subject.account.time["start-up"]
    if seconds > 2 * USUAL_START_SECONDS:
        what = f"{duration(seconds)} pass before the first query."
        cure = "Look at what the driver fetches, lists or waits for at its start."
        yield Fault(
            "start-up", what, cure, "the job's start", driver_seconds=seconds - USUAL_START_SECONDS, error=0.5
        )


def executor_wait(subject: Subject) -> Iterator[Fault]:
    seconds = subject.account.time["waiting"]
    if seconds > 2 * USUAL_WAIT_SECONDS and subject.run.manager != "local":
        what = f"Stages waited {duration(seconds)} for an executor."
        cure = "Look at the cluster's queue, node start-up and image pulls."
        yield Fault(
            "executor wait", what, cure, "the cluster", driver_seconds=seconds - USUAL_WAIT_SECONDS, error=0.4
        )


def driver_time(subject: Subject) -> Iterator[Fault]:
    """Every query takes the driver a moment, so only long pauses count."""
    run = subject.run
    pauses = [
        (start, end)
        for start, end in run.profile.driver_gaps
        if start > 0 and end - start > LONG_PAUSE_SECONDS
    ]
    seconds = min(sum(end - start for start, end in pauses), subject.account.time["driver"])
    if pauses and seconds >= LONG_DRIVER_SHARE * run.seconds:
        start, end = max(pauses, key=lambda pause: pause[1] - pause[0])
        following = next((stage for stage in run.stages if stage.submitted >= end - 0.01), None)
        when = f"before {label(following)}" if following else "at the end"
        in_all = f", and for {duration(seconds)} in all" if len(pauses) > 1 else ""
        what = f"The driver worked alone for {duration(end - start)} {when}{in_all}."
        cure = "Look there for file listing, planning, work on collected rows and commits."
        where = subject.step_of(following).place if following else "the job's end"
        yield Fault(
            "driver time", what, cure, where, driver_seconds=MENDABLE_DRIVER_SHARE * seconds, error=0.6
        )
