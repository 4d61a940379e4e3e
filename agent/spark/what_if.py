"""What a prediction's figures do not say: that Spark would ignore or refuse a setting, or what is assumed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from agent.spark import options
from agent.spark.model import StageModel
from agent.spark.model.executors import Size
from agent.spark.option import Option, Settings
from agent.spark.run import LoggedRun

_BOUNDS = (options.FEWEST_EXECUTORS, options.INITIAL_EXECUTORS, options.MOST_EXECUTORS)
_OVERHEADS = (options.DRIVER_OVERHEAD, options.EXECUTOR_OVERHEAD)
_OF_CLUSTERS = (
    *(options.EXECUTORS, options.EXECUTOR_CORES, options.EXECUTOR_HEAP, options.TOTAL_CORES),
    *(options.DYNAMIC, *_BOUNDS, *_OVERHEADS),
)


def objection(run: LoggedRun, changes: Mapping[str, str]) -> str | None:
    """Why these settings get no prediction, though the model covers their options."""
    if run.manager == "local":
        return None
    today, new = run.settings, run.settings.changed(changes)
    most = new.amount(options.MOST_EXECUTORS, math.inf)
    total_cores = new.amount(options.TOTAL_CORES, math.inf)
    if run.manager == "standalone" and total_cores < new.amount(options.EXECUTOR_CORES):
        return "No executor starts where spark.cores.max is below spark.executor.cores."
    if not new.is_on(options.DYNAMIC):
        return None
    for start in options.STARTING_EXECUTORS:
        if new.amount(start) > most:
            return f"Spark refuses to start with {start.name} above {options.MOST_EXECUTORS.name}."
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
        if remark := _ignored(run, option, new) or _assumed(run, option, new):
            yield remark
        elif together and together == _figures(model, {n: v for n, v in changes.items() if n != name}):
            yield f"{name}={changes[name]} makes no difference to this job's predicted time or cost."


def _figures(model: StageModel, changes: Mapping[str, str]) -> str | None:
    """Time and cost, rounded for comparing. A change is predicted from the run, and not from its replay."""
    if (predicted := model.predict(changes)) is None:
        return None
    if model.effective(changes):
        return f"{predicted.seconds:.6g} {predicted.cost or 0:.6g}"
    return f"{model.run.seconds:.6g} {model.prices.of_run(model.run.profile) or 0:.6g}"


def _ignored(run: LoggedRun, option: Option, new: Settings) -> str | None:
    name, master = option.name, run.settings.text(options.MASTER) or ""
    if not run.settings.has(option):
        return f"{name} has no effect on Spark {run.profile.spark_version}."
    if option.about and not run.settings.differs(option, new):
        return f"{name} is already {run.settings.text(option)}."
    if run.manager == "local" and option in _OF_CLUSTERS:
        return (
            f"{name} has no effect on a local master. Ask about spark.master=local[N] or spark.driver.memory."
        )
    if run.manager == "standalone" and option in _OVERHEADS:
        return f"{name} has no effect on a standalone master."
    if option is options.TOTAL_CORES and master.startswith(("yarn", "k8s")):
        instead = options.MOST_EXECUTORS if new.is_on(options.DYNAMIC) else options.EXECUTORS
        return f"{name} has no effect on YARN or Kubernetes. Ask about {instead.name}."
    if option in _BOUNDS and not new.is_on(options.DYNAMIC):
        return f"{name} has no effect while {options.DYNAMIC.name} is false."
    if option.is_idle(run.profile):
        return f"{name} has nothing to act on in this job."
    is_adaptive = name.startswith("spark.sql.adaptive.") or option is options.CACHED_PLAN
    if is_adaptive and option is not options.ADAPTIVE and not new.is_on(options.ADAPTIVE):
        return f"{name} has no effect while {options.ADAPTIVE.name} is false."
    return None


def _assumed(run: LoggedRun, option: Option, new: Settings) -> str | None:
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
