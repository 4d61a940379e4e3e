"""Advice on cost that holds for every run of a job: its largest input, and its highest memory peak."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from agent.fleet.cache import Cache, key_of
from agent.fleet.jobs import RecurringJob
from agent.fleet.scan import Track
from agent.fleet.summary import RunSummary, restore
from agent.fleet.workers import Workers
from agent.spark import options
from agent.spark.advice import SAME_INPUT, advise
from agent.spark.choosing import Goal
from agent.spark.engine.gain import EngineGain
from agent.spark.held import HeldOptions
from agent.spark.holds import Hold
from agent.spark.input_size import input_bytes
from agent.spark.lines import submit_arguments
from agent.spark.machines import Cluster
from agent.spark.model import MODELLED, StageModel
from agent.spark.option import SparkOption
from agent.spark.proposal import AdvisedChange
from agent.spark.rules import Suggestion
from agent.spark.run import LoggedRun
from agent.wording import quantity
from perfcollect import Profile

SECONDS_PER_JOB = 0.02


@dataclass(frozen=True)
class Demands:
    """All that a job's advice depends on. Profiles are named by their keys in the cache."""

    goal: Goal
    profile: str
    """The largest run with today's settings or, if none succeeded, the latest."""
    larger: str
    """The largest of all, if it is larger still."""
    peak_heap_bytes: int
    driver_peak_heap_bytes: int
    was_short_of_memory: bool
    hold: Hold

    @classmethod
    def of(cls, job: RecurringJob, goal: Goal, allow_repartitioning: bool) -> Demands:
        runs = [run for each in job.applications for run in each.attempts]
        chosen = max(job.as_today, key=_size, default=job.ended[-1].last)
        largest = max(job.succeeded, key=_size, default=chosen)
        return cls(
            goal,
            chosen.profile,
            largest.profile if _size(largest)[0] > (1 + SAME_INPUT) * _size(chosen)[0] else "",
            max(run.peak_heap_bytes for run in runs),
            max(run.driver_peak_heap_bytes for run in runs),
            any(run.was_short_of_memory for run in runs if run.tuning == chosen.tuning),
            Hold() if allow_repartitioning else _hold(runs),
        )


class JobFinding(msgspec.Struct, frozen=True):
    kind: str
    what: str
    cure: str
    where: str
    table: str
    share: float
    """Of a run's cost."""


class JobAdvice(msgspec.Struct, frozen=True):
    application: str | None
    """The run that it was worked out on."""
    arguments: tuple[str, ...]
    """For spark-submit, without the changes."""
    changes: tuple[AdvisedChange, ...] = ()
    cost_ratio: float | None = None
    time_ratio: float | None = None
    """Predicted, with the changes over without."""
    findings: tuple[JobFinding, ...] = ()
    mended_share: float = 0.0
    """Of a run's cost, for all the findings together."""
    writes: tuple[str, ...] = ()
    """Its tables and their paths."""
    warnings: tuple[str, ...] = ()
    held: HeldOptions | None = None
    cluster: Cluster | None = None
    cluster_change: str = ""
    """Both are for a job that pays for machines, and is advised others."""
    engine: EngineGain | None = None


class _Task(NamedTuple):
    key: str
    demands: Demands
    profile: bytes
    larger: bytes | None


def advise_all(demands: Sequence[Demands], cache: Cache, workers: Workers, track: Track) -> list[JobAdvice]:
    keys = [key_of(each) for each in demands]
    known = {key: msgspec.json.decode(data, type=JobAdvice) for key in keys if (data := cache.get(key))}
    if new := {key: each for key, each in zip(keys, demands, strict=True) if key not in known}:
        tasks = (_Task(key, d, cache.get(d.profile) or b"", cache.get(d.larger)) for key, d in new.items())
        results = workers.map(_advise, tasks, SECONDS_PER_JOB * len(new))
        for task, advice in track(results, len(new), "Advising on", "job"):
            known[task.key] = advice
            cache.put({task.key: msgspec.json.encode(advice)})
    return [known[key] for key in keys]


def _hold(runs: Sequence[RunSummary]) -> Hold:
    has_spilled = any(run.spilled_bytes for run in runs)
    return Hold.over((run.dependences for run in runs), has_spilled=has_spilled, is_for_production=False)


def _size(run: RunSummary) -> tuple[int, float]:
    """Where inputs cannot be told, as over JDBC, the run that did most work stands for the largest."""
    return run.input_bytes or 0, run.started if run.input_bytes else run.busy_share * run.core_seconds


def _advise(task: _Task) -> JobAdvice:
    profile = restore(task.profile)
    plain = JobAdvice(profile.app_id, submit_arguments(profile))
    try:
        return _sized(plain, profile, restore(task.larger) if task.larger else None, task.demands)
    except (ValueError, ArithmeticError, LookupError) as error:
        # One odd log must not cost the ranking of all the others.
        warning = f"No advice: the stage model cannot follow this run ({type(error).__name__})."
        return msgspec.structs.replace(plain, warnings=(warning,))


def _sized(plain: JobAdvice, profile: Profile, larger: Profile | None, demands: Demands) -> JobAdvice:
    goal, run = demands.goal, LoggedRun(profile)
    suits_larger = larger and _suits(larger, run, goal)
    peaks: dict[SparkOption, float] = {options.DRIVER_HEAP: demands.driver_peak_heap_bytes}
    peaks[run.heap] = (
        run.settings.amount(run.heap) if demands.was_short_of_memory else demands.peak_heap_bytes
    )
    advice = advise(
        [profile], goal, hold=demands.hold, allows=suits_larger or (lambda _: True), other_peaks=peaks
    )
    predicted = advice.predicted if advice.has_changes else None
    cost, writes = advice.cost or math.inf, [step.write for step in advice.account.steps if step.write]
    return msgspec.structs.replace(
        plain,
        changes=advice.changes,
        cost_ratio=predicted.cost / advice.cost if predicted and predicted.cost and advice.cost else None,
        time_ratio=predicted.seconds / run.seconds if predicted else None,
        findings=tuple(
            JobFinding(each.kind, each.what, each.cure, each.where, each.table, (each.cost or 0) / cost)
            for each in advice.findings
            if each.seconds
        ),
        mended_share=(advice.all_mended.cost or 0) / cost,
        writes=tuple({name: None for write in writes for name in (write.target, write.path) if name}),
        warnings=(*advice.warnings, *(_unchecked(larger) if advice.has_changes and not suits_larger else ())),
        held=advice.held,
        engine=advice.engine,
        cluster=advice.cluster,
        cluster_change=f"{advice.cluster} in place of {advice.model.billing.cluster}"
        if advice.cluster
        else "",
    )


def _suits(larger: Profile, today: LoggedRun, goal: Goal) -> Callable[[Suggestion], bool] | None:
    """Whether a change keeps a run of other settings in time. None if the model cannot say."""
    model = StageModel(LoggedRun(larger, is_resizable=True), goal.prices)
    differing = [option for option in MODELLED if model.run.settings.differs(option, today.settings)]
    settings = {option.name: text for option in differing if (text := today.settings.text(option))}
    if len(settings) < len(differing) or (before := model.predict(settings)) is None:
        return None
    unchanged = before.seconds if settings else model.run.seconds

    def suits(suggestion: Suggestion) -> bool:
        after = model.predict(settings | dict(suggestion.changes))
        return after is not None and after.seconds <= (1 + goal.max_slowdown) * unchanged

    return suits


def _unchecked(larger: Profile | None) -> Iterator[str]:
    if larger:
        yield (
            f"{larger.app_id} read more, {quantity(input_bytes(larger) or 0, 'B')}, under other settings. "
            "The advice allows for its memory, but could not be checked for its time."
        )
