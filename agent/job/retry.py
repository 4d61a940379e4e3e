"""Whether a run that died of memory is run again, with how much, and which sizes the job keeps afterwards."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from agent.job.configs import Change
from agent.job.policy import Policy
from agent.job.run import Run
from agent.search import Config
from agent.spark import options
from agent.spark.cost import Prices
from agent.spark.dataflow import Dataflow
from agent.spark.model.overhead import DRIVER, EXECUTOR, JVMS
from agent.spark.option import Settings, SparkOption
from agent.spark.rules import Suggestion
from agent.spark.rules.fitting import fitted
from agent.spark.run import LoggedRun
from perfcollect.eventlog.records import last_name

MOST_RETRIES = 3
_MEMORY = (*options.HEAPS, *options.OVERHEADS, options.OFF_HEAP)
_REPLACING = ("overwrite", "overwrite partitions")


def is_repeatable(dataflow: Dataflow) -> bool | None:
    """Returns whether a second run would leave what one does, or None if there is no write to go by."""
    read = {last_name(each.source) for step in dataflow.steps for each in step.reads}
    for write in dataflow.writes:
        is_its_own_input = read & {last_name(write.target), last_name(write.path)} - {""}
        if write.mode not in _REPLACING or not write.target or is_its_own_input:
            return False
    return True if dataflow.writes else None


def more_memory(run: LoggedRun, cure: Suggestion, policy: Policy) -> Config | None:
    """Returns the sizes that should let a failed run finish, or None if it did not die of memory."""
    if not any(option.name in cure.changes for option in _MEMORY):
        return None
    granted, sizes = fitted(run, cure).changes, Config()
    # Elsewhere, a container that fits no node is waited for without end.
    is_refused_at_once = run.manager == "local" or (run.settings.text(options.MASTER) or "").startswith(
        "yarn"
    )
    for option in (each for each in _MEMORY if each.name in granted and not run.is_set_in_code(each)):
        ceiling = policy.ceilings.get(option.name)
        size = min(filter(None, (granted[option.name], ceiling)), key=lambda text: option.amount(text) or 0)
        is_bounded = ceiling or is_refused_at_once or run.limits.bounds_memory
        if is_bounded and (option.amount(size) or 0) > _in_force(run, option):
            sizes[option.name] = size
    return sizes


def why_no_retry(failed: Run, runs: Sequence[Run], policy: Policy) -> str | None:
    """`runs` end with the failed one. An empty answer is a failure that a retry is not meant for."""
    if failed.more_memory is None or policy.recommend_only:
        return ""
    if not _may_be_repeated(failed, runs, policy):
        return "it is not known to be repeatable. If it is, say so in the policy"
    if len(_attempts(failed, runs)) > MOST_RETRIES:
        return f"it has had {MOST_RETRIES} retries"
    if failed.has_own_settings and not failed.more_memory:
        return "it may have no more memory. Give it a higher ceiling in the policy"
    return None


def raised_today(
    runs: Sequence[Run], own: Mapping[str, str], policy: Policy, retry_of: str
) -> tuple[Change, ...]:
    """Returns the memory to lay over the user's own: a retry's, or else what last let the job finish.

    A run that died under settings of ours gets the user's own first.
    """
    if failed := next((run for run in runs if run.id == retry_of), None):
        raised = {each.option: each for each in failed.raised}
        for name, size in (failed.more_memory or {}).items() if failed.has_own_settings else ():
            raised[name] = Change(option=name, before=own.get(name), after=size)
        return tuple(raised.values())
    latest = next((run.raised for run in reversed(runs) if run.worked and run.raised), ())
    return tuple(each for each in latest if each.before == own.get(each.option) and _is_allowed(each, policy))


def cost_of_raised(run: LoggedRun, raised: Sequence[Change], prices: Prices) -> float:
    """Returns what the added memory cost in this run. On machines that are paid for whole, it is free."""
    if not raised or prices.bills_machines(run.profile.platform):
        return 0
    names = {each.option for each in raised}
    own = {name: text for name, text in run.settings.given.items() if name not in names}
    without = Settings(own).changed({each.option: each.before for each in raised if each.before is not None})
    held = sum((each.removed or run.seconds) - each.added for each in run.profile.executor_history)
    seconds = {DRIVER: run.seconds, EXECUTOR: 0 if run.manager == "local" else held}
    added = (
        (jvm.container_bytes(run.settings) - jvm.container_bytes(without)) * seconds[jvm] for jvm in JVMS
    )
    return prices.per_second(0, sum(added))


def _in_force(run: LoggedRun, option: SparkOption) -> float:
    overheads = {jvm.overhead: jvm.overhead_bytes(run.settings) for jvm in JVMS}
    return overheads.get(option, run.settings.amount(option))


def _is_allowed(raised: Change, policy: Policy) -> bool:
    amount = options.find(raised.option).amount
    return (amount(raised.after) or 0) <= (amount(policy.ceilings.get(raised.option)) or math.inf)


def _may_be_repeated(failed: Run, runs: Sequence[Run], policy: Policy) -> bool:
    """A log that was cut short may lack a write, so then an earlier whole one of the same code must agree."""
    if policy.repeatable is not None:
        return policy.repeatable
    same_code = [run for run in runs if run.code == failed.code and run.is_repeatable is not None]
    if any(run.is_repeatable is False for run in runs if run.version == failed.version):
        return False
    return any(run.worked or "core_seconds" in run.totals for run in same_code)


def _attempts(last: Run, runs: Sequence[Run]) -> list[Run]:
    by_id, attempts = {run.id: run for run in runs}, [last]
    while attempts[-1].retry_of in by_id:
        attempts.append(by_id[attempts[-1].retry_of])
    return attempts
