"""The options to tune: those that the study lists, or those that the event logs give a reason to move."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from agent.job.day.today import JAVA
from agent.job.policy import Policy
from agent.search import Choice, Config, Range, Space, Value
from agent.search.options import Option as Dimension
from agent.search.space import defaults_of
from agent.spark import options, presets
from agent.spark.choosing import LEAST_FURTHER_GAIN
from agent.spark.guide import Guide, suggestions_on
from agent.spark.model import MODELLED
from agent.spark.model.overhead import JVMS
from agent.spark.option import Settings, Spec
from agent.spark.ranges import between, one_of
from agent.spark.rules.fitting import kept_overhead
from agent.spark.run import LoggedRun
from agent.spark.site import Site
from sparkbasics.resources import Resources

RESOURCES = (
    *(*options.HEAPS, options.DRIVER_OVERHEAD, options.EXECUTOR_OVERHEAD),
    *(options.EXECUTOR_CORES, options.TOTAL_CORES, options.EXECUTORS, options.MOST_EXECUTORS),
    *(options.INITIAL_EXECUTORS, options.OFF_HEAP),
)
SIZED_BY_MACHINES = ("glue", "databricks", "dataproc")
"""Platforms that derive executors from a type of machine, or take only certain sizes."""
PROBED_LEVELS = 4


def own_values(space: Space, settings: Settings, logged: LoggedRun | None) -> Config:
    """Where a log shows an option unset, it has Spark's default or what the cluster gave."""
    values = defaults_of(space)
    if logged and logged.manager != "local" and logged.profile.cores:
        values[options.EXECUTOR_CORES.name] = logged.cores_per_executor
        values[options.TOTAL_CORES.name] = logged.profile.cores
    for name in space:
        option = options.find(name)
        text = settings.text(option) if logged else settings.written(option)
        if text := text or settings.given.get(name):
            values[name] = text
    return space.canonical(values)


def written(policy: Policy, left_out: Collection[str]) -> Space:
    """A range ends at its ceiling, since experiments favour the ends."""

    def capped(each: Dimension) -> Dimension:
        ceiling = options.find(each.name).amount(policy.ceilings.get(each.name))
        if isinstance(each, Range) and ceiling and each.low < ceiling < each.high:
            return replace(each, high=ceiling)
        return each

    listed = Space.from_dict(policy.space or {}).options
    return Space(capped(each) for each in listed if each.name not in left_out)


def auto(run: LoggedRun, policy: Policy, own: Mapping[str, str]) -> Space:
    """Returns the preset as `tune` has it. Nothing is known of the cluster but what the job held."""
    profile, master = run.profile, run.settings.text(options.MASTER) or ""
    kind: Literal["local", "standalone", "yarn", "kubernetes"] = (
        run.manager if run.manager != "other" else "kubernetes" if master.startswith("k8s") else "yarn"
    )
    starts = _starting_counts(run)
    site = Site(
        # The guard keeps these under the ceiling, so they need not bound its range.
        Settings({n: v for n, v in run.settings.given.items() if n not in starts}, run.settings.version),
        Resources(kind, profile.cores or None, executor_cores=run.cores_per_executor),
        java_environment=own.get(JAVA, ""),
        uses_sql=profile.signs.uses_sql,
        pays_for_memory=policy.objective == "cost",
    )
    specs = {
        name: spec | ({"high": policy.ceilings[name]} if _is_raised(name, spec, policy) else {})
        for name, spec in presets.auto(site).items()
        if not options.find(name).is_idle(profile)
    }
    specs |= starts if options.MOST_EXECUTORS.name in specs else {}
    for jvm in JVMS:
        if jvm.heap.name in specs and (
            kept := kept_overhead(run, jvm, {jvm.heap.name: specs[jvm.heap.name]["low"]})
        ):
            specs[jvm.overhead.name] = one_of(
                *dict.fromkeys(filter(None, (run.settings.written(jvm.overhead), kept)))
            )
    return Space.from_dict(specs) if specs else Space(())


def _starting_counts(run: LoggedRun) -> dict[str, Spec]:
    """Returns a range for each count with which dynamic allocation starts. They fall with its ceiling."""
    settings = run.settings
    fewest = max(int(settings.amount(options.FEWEST_EXECUTORS)), 1)
    counts = {
        option: int(settings.amount(option)) for option in (options.EXECUTORS, options.INITIAL_EXECUTORS)
    }
    if not settings.is_on(options.DYNAMIC):
        return {}
    return {option.name: between(fewest, today) for option, today in counts.items() if today > fewest}


def _is_raised(name: str, spec: Mapping[str, str], policy: Policy) -> bool:
    amount = options.find(name).amount
    return "high" in spec and (amount(policy.ceilings.get(name)) or 0) > (amount(spec["high"]) or 0)


def untouchable(policy: Policy) -> set[str]:
    if policy.space:
        return {*policy.fixed, *policy.unseen}
    sized = RESOURCES if policy.platform in SIZED_BY_MACHINES else ()
    # Kryo skips a class's readObject and readResolve, and nothing compares production's output.
    return {*policy.fixed, *policy.unseen, *(option.name for option in (*sized, options.SERIALIZER))}


def with_reasons(guide: Guide, left_out: Collection[str], tried: Sequence[Config]) -> Space:
    """Returns the space as the advice widens it, less what neither a rule nor the model would move."""
    widened = replace(guide, space=guide.widened_space(), baseline=guide.best).widened_space()
    run = guide.baseline.model.run
    free = Space(
        each
        for each in widened.options
        if not (each.name in left_out or run.is_set_in_code(options.find(each.name)))
    )
    wanted = {*called_for(guide), *_predicted_to_help(replace(guide, space=free))}
    wanted |= {name for config in tried for name in config}
    dimensions = {each.name: each for each in free.options if each.name in wanted}
    for name in sorted(wanted - {*left_out}):
        if values := [config[name] for config in tried if name in config]:
            own = run.settings.text(options.find(name))
            dimensions[name] = _holding(dimensions.get(name), name, [*dict.fromkeys(values)], own)
    return Space(dimensions.values())


def called_for(guide: Guide) -> dict[str, set[str]]:
    """Returns the values that the rules suggest for each option."""
    found: dict[str, set[str]] = {}
    for run in (guide.baseline, guide.best):
        for suggestion in filter(guide.goal.has_use_for, suggestions_on(run.model)):
            for name, value in suggestion.changes.items():
                found.setdefault(name, set()).add(value)
    return found


def _predicted_to_help(guide: Guide) -> Iterator[str]:
    best = guide.best.config
    for each in guide.space.options:
        if options.find(each.name) in MODELLED:
            changed = [best | {each.name: each.decode(at)} for at in each.levels(PROBED_LEVELS)]
            today, *others = guide.forecast([best, *changed])
            if any(value < (1 - LEAST_FURTHER_GAIN) * today for value in others):
                yield each.name


def _holding(dimension: Dimension | None, name: str, values: Sequence[Value], own: str | None) -> Dimension:
    """Ranges follow the latest logs, and what has run must stay within them."""
    if isinstance(dimension, Range):
        amounts = [amount for value in values if (amount := dimension.unit.amount(value))]
        return replace(dimension, low=min([dimension.low, *amounts]), high=max([dimension.high, *amounts]))
    known = dimension or Choice(name, (own,) if own else ())
    return replace(known, choices=(*known.choices, *(v for v in values if not known.contains(v))))
