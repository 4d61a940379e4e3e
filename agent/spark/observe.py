"""The one way from an event log to what a tuner is told."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from agent.redact import redact
from agent.spark.cost import Prices
from agent.spark.input_size import input_bytes
from agent.spark.machines import NodesHeld
from agent.spark.observation import Observation, StageTime
from agent.spark.option import Settings
from agent.spark.options import find
from agent.spark.packing import pack, without_secrets
from agent.spark.run import LoggedRun, set_too_late
from perfcollect import Profile
from sparkbasics.failures import root_cause

NODES, MACHINE_COST = "nodes", "machine_cost"
"""Among the totals of a run that pays for machines."""


def observe(
    profile: Profile | None,
    objective: str,
    prices: Prices,
    seen: Observation | None = None,
    *,
    baseline: Observation | None = None,
    passed: Mapping[str, str] | None = None,
    hide: Callable[[str], str] | None = redact,
) -> Observation:
    """What a run showed, from its log and from what was `seen` of it from outside. One may be missing.

    `passed` are the tuned settings that it was launched with. With no `hide`, its Profile is not kept.
    """
    fields: dict[str, Any] = dict(
        seen or Observation(status="ok", seconds=profile.seconds if profile else None)
    )
    if profile:
        # Texts are redacted whole, before any is cut short for a message.
        clean = without_secrets(profile, hide or str)
        fields |= _from_log(profile, fields, passed or {})
        fields["stages"] = tuple(
            StageTime.model_validate(s, from_attributes=True) for s in clean.slowest_stages
        )
        fields["profile"] = pack(clean) if hide else ""
        if fields["status"] == "ok" and (reason := _failure(clean, baseline, exited=seen is not None)):
            fields |= {"status": "failed", "reason": reason}
    fields["totals"] |= _machine_totals(profile, prices, baseline)
    size, seconds, totals = fields["input_bytes"], fields["seconds"], fields["totals"]
    measured = {
        "time": seconds,
        "throughput": fields["throughput"] or (size and seconds and size / seconds),
        "cpu": totals.get("cpu_seconds"),
        "cost": cost_of(totals, prices),
    }
    outcomes = {name: value for name, value in measured.items() if value and fields["status"] != "failed"}
    return Observation.model_validate(
        fields
        | {
            "value": outcomes.get(objective),
            "outcomes": outcomes,
            "throughput": outcomes.get("throughput") if fields["status"] == "ok" else None,
            "context": fields["context"] | ({"input_bytes": size} if size else {}),
        }
    )


def cost_of(totals: Mapping[str, float], prices: Prices) -> float:
    """Returns what a run with these totals cost, whether or not it worked. It is 0 where they do not say."""
    return totals.get(MACHINE_COST) or prices.of(totals.get("core_seconds", 0), totals.get("gb_seconds", 0))


def _machine_totals(
    profile: Profile | None, prices: Prices, baseline: Observation | None
) -> dict[str, float]:
    """A run is billed as its baseline was, and on no fewer nodes: an unused one costs the same."""
    usual = baseline.totals if baseline else {}
    if not (profile and profile.core_seconds):
        return {}
    if not (NODES in usual if "core_seconds" in usual else prices.bills_machines(profile.platform)):
        return {}
    held = NodesHeld.of(profile)
    cluster = prices.cluster(held)
    if not (cluster.autoscales or profile.platform.sizes_executors):
        cluster = replace(cluster, nodes=max(cluster.nodes, round(usual.get(NODES, 0))))
    return {NODES: cluster.nodes, MACHINE_COST: cluster.cost(held.seconds, held.held_share)}


def _from_log(profile: Profile, seen: Mapping[str, Any], passed: Mapping[str, str]) -> dict[str, Any]:
    run = LoggedRun(profile)
    counts = {
        "cores": profile.cores,
        "heap_bytes": run.settings.amount(run.heap),
        "output_files": profile.output_files,
        "failed_jobs": profile.errors.jobs,
        "failed_queries": profile.errors.queries,
    }
    in_code = _set_in_code(run, passed)
    return {
        "input_bytes": seen["input_bytes"] or input_bytes(profile),
        "metrics": seen["metrics"] | profile.metrics,
        "totals": profile.totals | {name: n for name, n in counts.items() if n is not None} | seen["totals"],
        "set_in_code": in_code,
        "warnings": (*seen["warnings"], *_warnings(profile, passed, in_code)),
    }


def _failure(profile: Profile, baseline: Observation | None, exited: bool) -> str:
    """Why the run does not count as a success. A fast failure must never win."""
    usual = baseline.totals if baseline else {}
    errors = profile.errors
    # Some jobs try something, catch the failure and go on; that is only wrong if the baseline does not.
    is_swallowed = errors.jobs > usual.get("failed_jobs", errors.jobs) or errors.queries > usual.get(
        "failed_queries", errors.queries
    )
    lead = "It exited with 0, but" if exited else "It ended, but"
    if profile.status == "failed" or profile.failure or is_swallowed:
        cause = root_cause(profile.failure or errors.first or "") or "no reason given"
        return f"{lead} Spark's event log shows a failure: {cause}"
    # A job that always halts its JVM leaves no end in any log, and then the exit code must do.
    if not profile.ended and (not exited or "core_seconds" in usual):
        return "Its event log stops before the application's end."
    if usual.get("tasks") and not profile.sums.tasks:
        return f"{lead} ran no Spark task, where the baseline ran some."
    return ""


def _set_in_code(run: LoggedRun, passed: Mapping[str, str]) -> dict[str, str]:
    logged = {name: run.profile.settings[name] for name in passed if name in run.profile.settings}
    return {
        name: value
        for name, value in logged.items()
        if not Settings({name: value}).includes(find(name), passed[name])
    }


def _warnings(profile: Profile, passed: Mapping[str, str], in_code: Mapping[str, str]) -> list[str]:
    warnings = [
        f"The job's own code sets {name} to {value}, so it is left out of the search. "
        "Remove that line to tune it."
        for name, value in in_code.items()
    ]
    warnings += [
        set_too_late(name, value) for name, value in profile.ineffective_settings.items() if find(name).about
    ]
    if is_complete(profile) and not profile.signs.uses_sql and any("spark.sql." in name for name in passed):
        warnings.append("The job uses no DataFrames or SQL, so the spark.sql options do nothing for it.")
    return [*warnings, *(profile.warnings if profile.status == "succeeded" else ())]


def is_complete(profile: Profile) -> bool:
    """Whether what the log lacks, the job lacks too."""
    return profile.status == "succeeded" and profile.sums.tasks > 0
