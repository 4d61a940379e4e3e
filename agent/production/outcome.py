"""From what was seen of a run, and its event log, to the record that is learned from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import median_high
from typing import Any

from agent.job.configs import fingerprint
from agent.job.events import Ended
from agent.job.heaps import heap_needs
from agent.job.policy import Policy
from agent.job.retry import cost_of_raised, is_repeatable, more_memory
from agent.job.run import Cause, Run, Start
from agent.production.launch.messages import Report
from agent.production.own_settings import bearing_on_speed
from agent.search import Config, render
from agent.search.size_effect import SizeEffect
from agent.spark import marks
from agent.spark.dataflow import dataflow_of
from agent.spark.early_end import steps_in
from agent.spark.identity import Identity
from agent.spark.observation import Observation
from agent.spark.observe import MACHINE_COST, NODES, is_complete, observe
from agent.spark.options import find
from agent.spark.packing import unpack
from agent.spark.rescue import rescue
from agent.spark.run import LoggedRun
from agent.wording import duration
from perfcollect import Profile
from sparkbasics.failures import root_cause

KNOWN_CODE = 30
"""A plan that one of so many runs had is no new code: a job may do more on Sundays."""
SHORTEST_SHARE, USUAL_RUNS = 0.25, 5
"""Of the median of so many runs. So a weekend without data is left out, and a lasting change is not."""
_NO_DATA = "The run read no data, so it is not compared with others."
_COMPARED_TOTALS = (
    "failed_jobs",
    "failed_queries",
    "tasks",
    "core_seconds",
    "gb_seconds",
    NODES,
    MACHINE_COST,
)


def ended(
    start: Start, report: Report, profile: Profile | None, policy: Policy, runs: Sequence[Run], number: int
) -> Ended:
    """Returns the event that follows these runs. `number` is its place in the journal."""
    alike = [run for run in runs if run.setup == start.setup]
    control = next((run for run in reversed(alike) if run.logged is not None), None)
    config = _in_effect(start.config, profile)
    seen = observe(
        profile,
        policy.objective,
        policy.prices,
        Observation(
            status="failed" if report.failure else "ok",
            seconds=_working_seconds(report, profile, is_by_log=policy.member is not None),
            input_bytes=report.input_bytes or start.input_bytes,
            reason=report.failure,
        ),
        baseline=Observation(status="ok", totals=control.totals) if control and config else None,
    )
    failure = seen.reason or ("" if seen.seconds else "Its event log stops before the application's end.")
    ignored = tuple(name for name in start.config if name not in config)
    fields: dict[str, Any] = dict(start) | {
        "role": "control" if start.config and not config else start.role,
        "config": config,
        "input_bytes": seen.input_bytes,
        "seconds": seen.seconds,
        "outcomes": {} if failure else {n: v for n, v in seen.outcomes.items() if n != "throughput"},
        "totals": {name: seen.totals[name] for name in _COMPARED_TOTALS if name in seen.totals},
        "version": runs[-1].version if runs else 0,
        "ignored": ignored,
        "is_marked": bool(profile and marks.RUN in profile.properties),
        "left_no_log": bool(
            report.launched and "spark.eventLog.dir" in report.launched.logging and not profile
        ),
        "warnings": (*seen.warnings, *_warnings(ignored, policy, seen, failure)),
    }
    if clean := unpack(seen.profile):
        dataflow = dataflow_of(clean)
        fields |= {
            "dependences": dataflow.dependences,
            "is_repeatable": is_repeatable(dataflow),
            "is_streaming": clean.is_streaming,
            "cost_of_raised": cost_of_raised(LoggedRun(clean), start.raised, policy.prices),
            "has_spilled": clean.sums.disk_spilled_bytes > 0,
        }
    if failure:
        return Ended(run=Run(**fields | _failed(failure, report, profile, clean, policy)))
    is_empty = 0 in (report.input_bytes, start.input_bytes) or _shows_no_input(profile, alike)
    if warning := _NO_DATA if is_empty and not seen.input_bytes else _too_short(Run(**fields), alike):
        fields |= {"outcomes": {}, "warnings": (*fields["warnings"], warning)}
        return Ended(run=Run(**fields))
    if not (profile and is_complete(profile)):
        return Ended(run=Run(**fields))
    fields |= _code(profile, runs, pays_for_machines=NODES in seen.totals) | _own_settings(
        profile, start, control
    )
    # A spill reorders rows, which can change an answer that depends on partitioning.
    needs = heap_needs(LoggedRun(profile), may_spill=not fields.get("dependences"))
    fields |= {"heap_needs": needs, "profile_event": number}
    fields["steps"] = steps_in(profile)
    return Ended(run=Run(**fields), profile=seen.profile)


def _shows_no_input(profile: Profile | None, earlier: Sequence[Run]) -> bool:
    """Returns whether the log shows no row read, for a job that has an input."""
    if not profile or any(stage.input_records for stage in profile.stages):
        return False
    scans_no_file = any(read.bytes == 0 for step in dataflow_of(profile).steps for read in step.reads)
    return scans_no_file or any(run.input_bytes for run in earlier)


def _too_short(run: Run, earlier: Sequence[Run]) -> str:
    """A job with no data to work on exits early, which says nothing of its settings."""
    same = [each for each in earlier if each.worked and each.config == run.config][-USUAL_RUNS:]

    def on_todays_input(each: Run) -> float:
        return (each.seconds or 0) * min(SizeEffect.usual().growth(each.input_bytes, run.input_bytes), 1)

    usual = median_high(map(on_todays_input, same)) if same else 0
    if (run.seconds or 0) >= SHORTEST_SHARE * usual:
        return ""
    return (
        f"The run took {duration(run.seconds or 0)}, where these settings usually take {duration(usual)}. "
        "It seems to have had little to do, so it is not compared with others."
    )


def _working_seconds(report: Report, profile: Profile | None, *, is_by_log: bool) -> float | None:
    """The wait for containers is the cluster's doing. In cluster mode the log starts after the queue.

    A fleet's runs are compared with earlier logs, which lack the JVM's start.
    """
    if profile is None:
        return report.seconds
    by_log = profile.seconds if is_by_log or not report.seconds or _is_in_cluster(report) else None
    seconds = by_log or report.seconds
    return seconds - profile.waited_seconds if seconds and seconds > profile.waited_seconds else seconds


def _is_in_cluster(report: Report) -> bool:
    return bool(report.launched and report.launched.is_in_cluster)


def _in_effect(config: Config, profile: Profile | None) -> Config:
    """Spark's log shows only its own options."""
    if not (profile and profile.properties):
        return config
    in_force = LoggedRun(profile).settings
    return {
        name: value
        for name, value in config.items()
        if not name.startswith("spark.") or in_force.includes(find(name), render(value))
    }


def _failed(
    failure: str, report: Report, profile: Profile | None, clean: Profile | None, policy: Policy
) -> dict[str, Any]:
    run = LoggedRun(clean) if clean else None
    cure = next(rescue(run, report.shortage), None) if run else None
    sizes = more_memory(run, cure, policy) if run and cure else None
    is_explained = report.was_stopped or (profile and profile.ended) or not report.failure
    cause: Cause = "settings" if cure else "other" if is_explained else "unknown"
    detail = cure.reason if cure else root_cause(clean.failure or "") if clean and report.failure else ""
    return {"failure": f"{failure} {detail}".strip(), "cause": cause, "more_memory": sizes}


def _code(profile: Profile, runs: Sequence[Run], *, pays_for_machines: bool) -> dict[str, Any]:
    identity = Identity.of(profile)
    signature = fingerprint(sorted(identity.steps), profile.spark_version)
    logged = [run for run in runs if run.signature]
    known = [run.signature for run in logged[-KNOWN_CODE:]]
    version = runs[-1].version if runs else 0
    # An earlier release left out containers' start-up, so its costs on YARN do not compare with today's.
    follows_earlier_release = bool(logged) and logged[-1].is_logged_by_earlier_release
    is_costed_anew = follows_earlier_release and profile.properties.get("spark.master", "").startswith("yarn")
    is_billed_otherwise = bool(logged) and (NODES in logged[-1].totals) != pays_for_machines
    is_new = is_costed_anew or is_billed_otherwise or (bool(known) and signature not in known)
    return {"signature": signature, "version": version + is_new, "name_in_log": identity.name}


def _own_settings(profile: Profile, start: Start, control: Run | None) -> dict[str, Any]:
    """Only a run with nothing of ours can move the baseline. Any other can only hint that it has moved."""
    logged = bearing_on_speed(
        {n: v for n, v in profile.settings.items() if n not in profile.modified_configs}
    )
    if not start.config:
        return {"logged": logged, "setup": fingerprint(start.declared, logged)}
    known: Mapping[str, str] = control.logged or {} if control else logged
    names = sorted(
        name for name in {*logged, *known} - {*start.config} if logged.get(name) != known.get(name)
    )
    return {"deviation": fingerprint([(name, logged.get(name)) for name in names]) if names else ""}


def _warnings(ignored: Sequence[str], policy: Policy, seen: Observation, failure: str) -> list[str]:
    warnings = [
        f"The value given for {name} did not take effect: it was not passed on, or the job's code or another "
        "flag overrides it. It is not tuned while that is so."
        for name in ignored
    ]
    if seen.value is None and not failure:
        warnings.append(
            f"The run's {policy.objective} is unknown without its event log, so it teaches nothing."
        )
    return warnings
