"""A sign in a run, the change that it calls for, and the reason in the run's own figures.

A rule is a function in `RULES`. Several suggestions from one rule are alternatives, the likeliest first.
`python -m benchmarks.rules` reruns a real job for each, and checks that Spark did what the rule meant.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from agent.spark import options
from agent.spark.heeding import why_ignored, why_refused
from agent.spark.model import StageModel
from agent.spark.rules.cache import overflowing_cache
from agent.spark.rules.executors import IDLE_SHARE, idle_executors, with_executors
from agent.spark.rules.fitting import fitted
from agent.spark.rules.joins import shuffled_small_table, skewed_join
from agent.spark.rules.jvm import java_serialisation, throughput_collector
from agent.spark.rules.memory import (
    HEADROOM,
    garbage_filled_heap,
    heavy_collection,
    spare_driver_heap,
    spare_heap,
    spilling_memory,
)
from agent.spark.rules.partitions import (
    few_tasks,
    serial_settings,
    small_splits,
    spilling_partitions,
    tiny_tasks,
)
from agent.spark.rules.suggestion import Suggestion
from agent.spark.safety import hazard_of

__all__ = [
    "HEADROOM",
    "IDLE_SHARE",
    "RULES",
    "Rule",
    "Suggestion",
    "blocked_by_limits",
    "suggestions",
    "with_executors",
]

Rule = Callable[[StageModel], Iterator[Suggestion]]

RULES: tuple[Rule, ...] = (
    tiny_tasks,
    small_splits,
    serial_settings,
    few_tasks,
    spilling_partitions,
    spilling_memory,
    shuffled_small_table,
    skewed_join,
    overflowing_cache,
    heavy_collection,
    spare_heap,
    spare_driver_heap,
    garbage_filled_heap,
    idle_executors,
    throughput_collector,
    java_serialisation,
)


def suggestions(model: StageModel, rules: Sequence[Rule] = RULES) -> list[Suggestion]:
    """Returns those that would start, that Spark would heed and that are safe on it, in the rules' order."""
    run = model.run

    def is_usable(suggestion: Suggestion) -> bool:
        changes, new = suggestion.changes, run.settings.changed(suggestion.changes)
        is_heeded = not any(why_ignored(run, options.find(name), new) for name in changes)
        is_safe = not any(hazard_of(name, value, new) for name, value in changes.items())
        return bool(changes) and is_heeded and is_safe and not why_refused(run, new)

    named = (replace(each, rule=rule.__name__) for rule in rules for each in rule(model))
    return list(filter(is_usable, (fitted(run, each) for each in named)))


def blocked_by_limits(model: StageModel, advised: Collection[str]) -> Iterator[str]:
    """Yields why the job cannot have memory that it is short of, unless it is advised as much as fits."""
    run = model.run
    for wish in (*spilling_memory(model), *heavy_collection(model), *overflowing_cache(model)):
        for name, value in wish.changes.items():
            if name not in advised and (refusal := run.limits.refusal(run.settings.changed({name: value}))):
                yield f"{wish.reason} {name}={value} would not be granted. {refusal}"
