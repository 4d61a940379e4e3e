"""What would let a failed run finish."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from agent.spark import options
from agent.spark.model.layout import Layout, partitions_option, shuffle_partitions
from agent.spark.model.memory import overhead
from agent.spark.option import Option
from agent.spark.rules import HEADROOM, Suggestion, size_text, suggest
from agent.spark.run import OUT_OF_HEAP, LoggedRun, label
from agent.spark.site import GIB, MIB
from agent.units import SIZE, Value
from agent.wording import memory

Cure = Callable[[LoggedRun, str], dict[Option, Value]]
"""Empty where no setting can help."""

LARGEST_KRYO_MIB = 2047


def rescue(run: LoggedRun) -> Iterator[Suggestion]:
    """For the first cause found alone, since a JVM short of memory goes on to fail in many ways."""
    failed, text = [stage for stage in run.profile.stages if stage.failure], run.failures
    where = f" in {label(failed[-1])}" if failed else ""
    for sign, cause, cure in _CAUSES:
        if re.search(sign, text) and (changes := cure(run, text)):
            heap = memory(run.settings.amount(run.heap))
            yield suggest(cause.format(where=where, heap=heap), changes)
            return


def _no_broadcast(run: LoggedRun, _: str) -> dict[Option, Value]:
    """Where broadcasts are off already, a hint in the code asked for this one."""
    thresholds = (options.BROADCAST, options.ADAPTIVE_BROADCAST)
    return {option: -1 for option in thresholds if run.settings.amount(option) > 0}


def _larger_buffer(run: LoggedRun, _: str) -> dict[Option, Value]:
    today = run.settings.amount(options.KRYO_LIMIT)
    if 4 * today <= 1.75 * GIB:
        return {options.KRYO_LIMIT: size_text(4 * today)}
    return {options.KRYO_LIMIT: f"{LARGEST_KRYO_MIB}m"} if today < LARGEST_KRYO_MIB * MIB else {}


def _larger_result(run: LoggedRun, text: str) -> dict[Option, Value]:
    """Spark gives up at the first task past the limit, so the whole result is larger than it says."""
    limit = run.settings.amount(options.RESULT_SIZE)
    seen = re.search(r"results of (\d+) tasks \(([\d.]+ \w+)\)", text)
    stage = next((stage for stage in reversed(run.profile.stages) if stage.failure), None)
    whole = (SIZE.amount(seen[2]) or 0) * max(stage.tasks / int(seen[1]), 1) if seen and stage else 0
    size = max(2 * limit, HEADROOM * whole)
    changes: dict[Option, Value] = {options.RESULT_SIZE: size_text(size)}
    if run.settings.amount(options.DRIVER_HEAP) < 2 * size:
        changes[options.DRIVER_HEAP] = size_text(2 * size)
    return changes


def _more_overhead(run: LoggedRun, _: str) -> dict[Option, Value]:
    """Only a container has one."""
    if run.manager != "other":
        return {}
    heap, today = run.settings.amount(run.heap), max(overhead(run.settings), 384 * MIB)
    return {options.EXECUTOR_OVERHEAD: size_text(max(2 * today, 1.2 * (run.peak_rss_bytes - heap), GIB))}


def _more_heap(run: LoggedRun, _: str) -> dict[Option, Value]:
    stage = next((stage for stage in reversed(run.stages) if stage.failure or stage.failed_tasks), None)
    is_in_driver = stage is None and not run.profile.sums.failed_tasks
    changes = _doubled(run, options.DRIVER_HEAP if is_in_driver else run.heap)
    layout = stage and Layout.of(run, stage)
    if stage and layout and layout.source == "partitions" and not layout.is_merged:
        settings = run.settings_at(stage)
        changes[partitions_option(settings)] = 2 * shuffle_partitions(settings)
    return changes


def _doubled(run: LoggedRun, option: Option) -> dict[Option, Value]:
    return {option: size_text(2 * run.settings.amount(option))}


_CAUSES: tuple[tuple[str, str, Cure], ...] = (
    (
        r"Cannot broadcast the table|Not enough memory to build and broadcast",
        "A table was too large to broadcast. Without the broadcast its join is shuffled.",
        _no_broadcast,
    ),
    (
        r"Not enough memory to build and broadcast",
        "The driver's heap was too small for a table that the job's code broadcasts.",
        lambda run, _: _doubled(run, options.DRIVER_HEAP),
    ),
    (
        r"Could not execute broadcast in \d+",
        "A join gave up waiting for its broadcast table.",
        lambda run, _: {
            options.BROADCAST_TIMEOUT: 4 * int(run.settings.amount(options.BROADCAST_TIMEOUT) / 1e6)
        },
    ),
    (
        r"bigger than spark\.driver\.maxResultSize",
        "The result{where} was too large for the driver.",
        _larger_result,
    ),
    (
        r"Kryo serialization failed: Buffer overflow",
        "An object{where} was larger than Kryo's buffer.",
        _larger_buffer,
    ),
    (
        OUT_OF_HEAP,
        "A JVM ran out of heap{where}. Tasks had a heap of {heap}.",
        _more_heap,
    ),
    (
        r"exceeding (\w+ )?memory limits|beyond \w+ memory limits|OOMKilled|(code|status):? (137|-104)\b"
        r"|[Dd]irect buffer memory",
        "Executors were killed{where} for using more than their heap of {heap} and its overhead.",
        _more_overhead,
    ),
    (
        r"Python worker exited unexpectedly",
        "A Python worker crashed{where}. In a container, it has most often outgrown the memory overhead.",
        _more_overhead,
    ),
)
