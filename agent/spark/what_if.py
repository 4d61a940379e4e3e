"""What a prediction's figures do not say: that Spark would ignore or refuse a setting, or what is assumed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from agent.spark import options
from agent.spark.heeding import why_ignored, why_refused
from agent.spark.model import StageModel
from agent.spark.model.executors import Size
from agent.spark.option import Settings, SparkOption
from agent.spark.rules.fitting import LARGER_REFERENCES, passes_compressed_references
from agent.spark.run import LoggedRun


def why_unpredictable(run: LoggedRun, changes: Mapping[str, str]) -> str | None:
    """Why these settings get no prediction, though the model covers their options."""
    today, new = run.settings, run.settings.changed(changes)
    if refusal := why_refused(run, new):
        return refusal
    if run.manager == "local" or not new.is_on(options.DYNAMIC):
        return None
    most = new.amount(options.MOST_EXECUTORS, math.inf)
    fewest = options.FEWEST_EXECUTORS
    follows_ceiling = most == new.amount(fewest) < today.amount(fewest)
    if today.is_on(options.DYNAMIC) and today.differs(fewest, new) and not follows_ceiling:
        return f"The model does not cover {fewest.name}. `sparktune tune` can measure it."
    return None


def remarks(model: StageModel, changes: Mapping[str, str]) -> Iterator[str]:
    """At most one for each setting that the user asked about."""
    run, together = model.run, _figures(model, changes)
    new = run.settings.changed(changes)
    for name in changes:
        option = options.find(name)
        if passes_compressed_references(run, option, changes[name]):
            yield LARGER_REFERENCES
        elif remark := why_ignored(run, option, new) or _assumed(run, option, new):
            yield remark
        elif together and together == _figures(model, {n: v for n, v in changes.items() if n != name}):
            why = (
                " The job pays for machines, and would need as many."
                if _is_paid_by_machine(model, option)
                else ""
            )
            yield f"{name}={changes[name]} makes no difference to this job's predicted time or cost.{why}"


def _is_paid_by_machine(model: StageModel, option: SparkOption) -> bool:
    return bool(model.billing.cluster) and option in (*options.HEAPS, *options.OVERHEADS, options.OFF_HEAP)


def _figures(model: StageModel, changes: Mapping[str, str]) -> str | None:
    """Time and cost, rounded for comparing. A change is predicted from the run, and not from its replay."""
    if (predicted := model.predict(changes)) is None:
        return None
    if model.effective(changes):
        return f"{predicted.seconds:.6g} {predicted.cost or 0:.6g}"
    return f"{model.run.seconds:.6g} {model.billing.cost or 0:.6g}"


def _assumed(run: LoggedRun, option: SparkOption, new: Settings) -> str | None:
    name, ceiling = option.name, options.MOST_EXECUTORS
    logged, size = Size.logged(run), Size.under(run, new)
    if new.is_on(options.DYNAMIC):
        is_start = option in (options.EXECUTORS, options.INITIAL_EXECUTORS)
        if is_start and not run.settings.differs(ceiling, new):
            return (
                f"Under dynamic allocation {name} is only the number to start with, "
                f"which the prediction leaves out. Ask about {ceiling.name}."
            )
        if option is options.DYNAMIC and not new.amount(ceiling):
            return f"The prediction is for {ceiling.name}={size.executors}. Unset, there is no limit."
        if option is ceiling and new.amount(ceiling) > size.executors:
            return f"The run held at most {logged.executors:,} executors, so {name} does not hold it back."
    elif option is options.DYNAMIC and run.manager == "other":
        return f"The prediction is for {options.EXECUTORS.name}={size.executors}."
    elif option is options.EXECUTORS and run.manager == "standalone":
        return (
            f"A standalone master ignores {name}. "
            f"The prediction is for {options.TOTAL_CORES.name}={round(size.cores)}, so set that."
        )
    took_all = logged.cores < run.settings.amount(options.TOTAL_CORES, math.inf)
    if option is options.TOTAL_CORES and took_all and size.cores > logged.cores:
        return f"The run got only {logged.cores:,.0f} cores, so the cluster must grow for {name} to add any."
    return None
