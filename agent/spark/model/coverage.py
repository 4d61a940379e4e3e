"""The options whose effect the stage model can predict."""

from __future__ import annotations

import re
from collections.abc import Mapping

from agent.spark import options
from agent.spark.model.executors import Size
from agent.spark.option import SparkOption
from agent.spark.run import LoggedRun

MODELLED = frozenset(
    (
        *(options.PARTITIONS, options.INITIAL_PARTITIONS, options.PARALLELISM, options.SPLIT_SIZE),
        *(options.OPEN_COST, options.ADAPTIVE, options.COALESCE, options.PARALLELISM_FIRST),
        *(options.ADVISORY_SIZE, options.LEAST_MERGED, options.CACHED_PLAN, options.SKEWED_FROM),
        *(options.BROADCAST, options.ADAPTIVE_BROADCAST, *options.HEAPS, options.MEMORY_FRACTION),
        *(options.DRIVER_OVERHEAD, options.EXECUTOR_OVERHEAD, options.EXECUTOR_CORES, options.TOTAL_CORES),
        *(options.EXECUTORS, options.DYNAMIC, options.MOST_EXECUTORS, options.MASTER),
        *(options.INITIAL_EXECUTORS, options.FEWEST_EXECUTORS, options.IDLE_TIMEOUT, options.OFF_HEAP),
        *(options.FEWEST_SPLITS, options.MOST_SPLITS, options.LEAF_PARALLELISM, options.FEWEST_MERGED),
        *(options.SKEW_JOIN, options.SKEW_FACTOR, options.FORCE_SKEW_JOIN),
    )
)
_SIZING_EXECUTORS = (
    *(options.EXECUTOR_HEAP, options.EXECUTOR_OVERHEAD, options.OFF_HEAP, options.EXECUTOR_CORES),
    *(options.EXECUTORS, options.TOTAL_CORES, options.MOST_EXECUTORS, options.DYNAMIC),
)
MOST_SLOTS = 100_000
_THREADS = re.compile(r"local(\[[1-9]\d{0,8}(\s*,\s*\d+)?\])?")


def why_not_covered(run: LoggedRun, changes: Mapping[SparkOption, str]) -> str | None:
    for option, value in changes.items():
        if option not in MODELLED:
            return f"The model does not cover {option.name}. `sparktune tune` can measure it."
        if option in _SIZING_EXECUTORS and run.has_resource_profiles:
            return f"The job's code sizes some executors itself, so the model does not cover {option.name}."
        if option is options.MASTER and not (run.manager == "local" and _THREADS.fullmatch(value)):
            return "The model covers spark.master only from one local[N] to another, with N a number."
    new = run.settings.changed({option.name: value for option, value in changes.items()})
    if Size.under(run, new).slots > max(MOST_SLOTS, run.slots):
        return f"The model covers up to {MOST_SLOTS:,} cores."
    return None
