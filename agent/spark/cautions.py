"""The warnings that go with advice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from agent.spark import options
from agent.spark.choosing import Goal
from agent.spark.holds import Hold
from agent.spark.model import Prediction, StageModel
from agent.spark.proposal import AdvisedChange
from agent.spark.run import LoggedRun, set_too_late
from agent.spark.safety import faults_in_force, unsafe_values
from agent.wording import count, listing, percent
from perfcollect import Profile
from sparkbasics.failures import root_cause


def about_the_cluster(model: StageModel, settings: Mapping[str, str]) -> Iterator[str]:
    run, cluster, offered = model.run, model.billing.cluster, model.prices.machines.types
    if run.executors_asked > (granted := run.profile.executors):
        wanted = options.EXECUTORS.amount(settings.get(options.EXECUTORS.name)) or 0
        assumed = (
            f" The prediction is for {wanted:,.0f}, so the cluster must have room."
            if wanted > granted
            else ""
        )
        asked = count(run.executors_asked, "executor")
        yield f"The run asked for {asked} and was granted {granted:,}.{assumed}"
    if cluster and offered and cluster.machine not in offered:
        yield (
            f"The machines file has no type for this run's nodes ({cluster.machine}), so their price is an "
            "estimate, and no other type is compared. Add the type, and name it as `node`."
        )


def about_the_run(
    run: LoggedRun, settings: Mapping[str, str], why_unpredictable: str | None
) -> Iterator[str]:
    profile = run.profile
    latest = max((profile, *run.others), key=lambda each: each.started or 0)
    if latest is not profile and latest.status != "succeeded":
        yield f"The latest run, {latest.app_id}, did not finish. The advice is from an earlier one."
    if profile.failure:
        yield f"The run failed: {root_cause(profile.failure) or profile.failure[:200]}"
    if why_unpredictable:
        yield f"Cannot say how long it would take. {why_unpredictable}"
    yield from profile.warnings
    for name, value in profile.ineffective_settings.items():
        yield set_too_late(name, value)
    for name, what in faults_in_force(run.settings):
        option = options.find(name)
        if option.needs is not None and not option.is_idle(profile) and name not in settings:
            yield f"{what} Set it to false, or upgrade Spark."


def over_the_limit(goal: Goal, predicted: Prediction | None, unchanged: Prediction | None) -> Iterator[str]:
    limit = goal.max_slowdown if goal.objective == "cost" else 0
    if predicted and unchanged and (slowdown := predicted.seconds / unchanged.seconds - 1) > limit:
        yield f"The changes suit this run, but all the logs together predict {percent(slowdown)} more time."


def about_the_changes(model: StageModel, changes: Sequence[AdvisedChange]) -> Iterator[str]:
    run = model.run
    yield from unsafe_values({change.option: [change.after] for change in changes}, run.settings)
    for change in changes:
        if change.in_code:
            call = "spark.conf.set" if change.option in run.profile.modified_configs else ".config"
            yield (
                f"The job's code sets {change.option}, so a flag has no effect. "
                f'Change that line to {call}("{change.option}", "{change.after}").'
            )
        if (
            change.option == options.TOTAL_CORES.name
            and run.manager == "standalone"
            and not model.billing.cluster
        ):
            yield (
                f"The cost counts only the cores that {change.option} takes. Where the cluster is the job's "
                "alone, add --bill machines, and change its number of workers instead."
            )
    files = run.profile.output_files
    if files and any(options.sets_partitions(change.option) for change in changes):
        yield f"Other partitions can change the number of output files, now {files:,}."


def about_the_answer(profiles: Sequence[Profile], settings: Mapping[str, str]) -> Iterator[str]:
    """The user may have asked about a held option, or freed it, or the log may not show enough to hold it."""
    in_production = Hold.of_logs(profiles, is_for_production=True)
    if names := [name for name in settings if in_production.covers(name)]:
        yield f"{in_production.why} `sparktune tune` checks the output with {listing(names)} changed."
