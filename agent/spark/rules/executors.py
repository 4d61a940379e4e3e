"""The rule that gives executors up."""

from __future__ import annotations

import math
from collections.abc import Iterator

from agent.spark import options
from agent.spark.model import StageModel
from agent.spark.model.executors import Size
from agent.spark.rules.suggestion import Suggestion
from agent.wording import count, percent
from sparkbasics.settings import is_on

IDLE_SHARE = 0.4
"""Of the executors' core time. From here on, cores count as idle wherever that is said."""
SHORT_IDLE_SECONDS = 20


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
        if changes := given_back_when_idle(model):
            yield Suggestion(changes, f"{reason} These settings give idle ones back.", saves_money=True)


def given_back_when_idle(model: StageModel) -> dict[str, str]:
    """Returns the settings for that, if executors can go without taking a cache or shuffle files along."""
    run = model.run
    has_service = (
        is_on(run.settings.given, "spark.shuffle.service.enabled") or run.profile.platform.sizes_executors
    )
    if run.profile.signs.caches or not has_service:
        return {}
    if not run.settings.is_on(options.DYNAMIC):
        executors = str(run.profile.executors)
        start = {} if run.settings.written(options.EXECUTORS) else {options.INITIAL_EXECUTORS.name: executors}
        return {options.DYNAMIC.name: "true", options.MOST_EXECUTORS.name: executors, **start}
    is_long = run.settings.amount(options.IDLE_TIMEOUT) > 1e6 * SHORT_IDLE_SECONDS
    return {options.IDLE_TIMEOUT.name: f"{SHORT_IDLE_SECONDS}s"} if is_long else {}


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
