"""What would let a failed run finish."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from agent.spark import options
from agent.spark.model.layout import TaskLayout, partitions_option, shuffle_partitions
from agent.spark.model.memory import Heap
from agent.spark.model.overhead import DRIVER, EXECUTOR
from agent.spark.option import SparkOption
from agent.spark.plans import exchange_feeding, is_always_broadcast
from agent.spark.rules import HEADROOM
from agent.spark.rules.suggestion import Suggestion, size_text, suggest
from agent.spark.run import LoggedRun, label
from agent.units import SIZE, Value
from agent.wording import memory
from perfcollect import Operator
from sparkbasics.failures import OUT_OF_CONTAINER_MEMORY, OUT_OF_HEAP, PYTHON_WORKER_CRASH, Shortage
from sparkbasics.sizes import GIB, MIB

Cure = Callable[[LoggedRun, str], dict[SparkOption, Value]]
"""Empty where no setting can help."""

LARGEST_KRYO_MIB = 2047
USUAL_VIRTUAL_RATIO = 2.1
_TOO_LARGE_TO_BROADCAST = r"Cannot broadcast the table|Not enough memory to build and broadcast"
_YARN_USAGE = re.compile(
    r"(\d+(?:\.\d+)? ?[KMGT]i?B) of (\d+(?:\.\d+)? ?[KMGT]i?B) (physical|virtual) memory used"
)


def rescue(run: LoggedRun, in_output: Shortage | None = None) -> Iterator[Suggestion]:
    """For the first cause found alone, since a JVM short of memory goes on to fail in many ways.

    A shortage that only the job's output shows is the driver's: an executor's would be in the log.
    """
    failed, text = [stage for stage in run.profile.stages if stage.failure], run.failures
    where = f" in {label(failed[-1])}" if failed else ""
    for sign, cause, cure in _CAUSES:
        if re.search(sign, text) and (changes := cure(run, text)):
            heap = memory(run.settings.amount(run.heap))
            yield suggest(cause.format(where=where, heap=heap), changes)
            return
    heap = memory(run.settings.amount(options.DRIVER_HEAP))
    if in_output == "heap":
        yield suggest(f"The driver ran out of its heap of {heap}.", _doubled(run, options.DRIVER_HEAP))
    elif in_output == "container":
        overhead = size_text(max(2 * DRIVER.overhead_bytes(run.settings), GIB))
        reason = f"The driver was killed for using more than its heap of {heap} and its overhead."
        yield suggest(reason, {options.DRIVER_OVERHEAD: overhead})


def beyond_settings(run: LoggedRun) -> Iterator[str]:
    """Yields the cure for a failure that looks as if a setting would mend it, where none does."""
    if re.search(_TOO_LARGE_TO_BROADCAST, run.failures) and any(map(is_always_broadcast, _broadcasts(run))):
        yield (
            "Spark broadcasts a table for NOT IN, and for an outer, semi or anti join with no equal keys, "
            "whatever the threshold. Write NOT EXISTS in place of NOT IN, or give the join a key."
        )
    if re.search(OUT_OF_CONTAINER_MEMORY, run.failures) and run.manager == "standalone":
        yield (
            "An executor seems to have run out of memory outside its heap. A standalone worker sets none "
            "aside for that, so let it give out less of its machine's memory."
        )


def _broadcasts(run: LoggedRun) -> list[Operator]:
    """Returns the joins of the last query that failed whose broadcast may be the one that did not finish."""
    queries = run.profile.queries
    failed = [query for query in queries if re.search(_TOO_LARGE_TO_BROADCAST, query.error or "")]
    joins = []
    for query in (failed or queries)[-1:]:
        for join in (each for each in query.operators if each.is_join and each.kind.startswith("Broadcast")):
            inputs = filter(None, (exchange_feeding(query, child) for child in join.children))
            if not any(
                each.kind == "BroadcastExchange" and "time to broadcast" in each.seconds for each in inputs
            ):
                joins.append(join)
    return joins


def _no_broadcast(run: LoggedRun, _: str) -> dict[SparkOption, Value]:
    """Where broadcasts are off already, a hint in the code asked for this one."""
    if (joins := _broadcasts(run)) and all(map(is_always_broadcast, joins)):
        return {}
    thresholds = (options.BROADCAST, options.ADAPTIVE_BROADCAST)
    return {option: -1 for option in thresholds if run.settings.amount(option) > 0}


def _larger_buffer(run: LoggedRun, _: str) -> dict[SparkOption, Value]:
    today = run.settings.amount(options.KRYO_LIMIT)
    if 4 * today <= 1.75 * GIB:
        return {options.KRYO_LIMIT: size_text(4 * today)}
    return {options.KRYO_LIMIT: f"{LARGEST_KRYO_MIB}m"} if today < LARGEST_KRYO_MIB * MIB else {}


def _larger_result(run: LoggedRun, text: str) -> dict[SparkOption, Value]:
    """Spark gives up at the first task past the limit, so the whole result is larger than it says."""
    limit = run.settings.amount(options.RESULT_SIZE)
    seen = re.search(r"results of (\d+) tasks \(([\d.]+ \w+)\)", text)
    stage = next((stage for stage in reversed(run.profile.stages) if stage.failure), None)
    whole = (SIZE.amount(seen[2]) or 0) * max(stage.tasks / int(seen[1]), 1) if seen and stage else 0
    size = max(2 * limit, HEADROOM * whole)
    changes: dict[SparkOption, Value] = {options.RESULT_SIZE: size_text(size)}
    if run.settings.amount(options.DRIVER_HEAP) < 2 * size:
        changes[options.DRIVER_HEAP] = size_text(2 * size)
    return changes


def _more_overhead(run: LoggedRun, text: str) -> dict[SparkOption, Value]:
    """Only a container has one."""
    if run.manager != "other":
        return {}
    container, today = EXECUTOR.container_bytes(run.settings), EXECUTOR.overhead_bytes(run.settings)
    # It was killed on its way up, so it needs more than it was last seen to use.
    needed = 1.2 * max([run.peak_rss_bytes, *_reported_use(text)])
    return {options.EXECUTOR_OVERHEAD: size_text(max(2 * today, today + needed - container, GIB))}


def _reported_use(text: str) -> Iterator[float]:
    """Yields the container that each of YARN's messages calls for. Its virtual limit grows in proportion."""
    physical = 0.0
    for used_text, limit_text, kind in _YARN_USAGE.findall(text):
        used, limit = (SIZE.amount(each) or 0 for each in (used_text, limit_text))
        if kind == "physical":
            physical = limit
            yield used
        elif used > limit > 0:
            yield used / limit * (physical or limit / USUAL_VIRTUAL_RATIO)


def _more_off_heap(run: LoggedRun, _: str) -> dict[SparkOption, Value]:
    failed = (stage for stage in run.stages if stage.failure or stage.failed_tasks)
    return _doubled(run, options.OFF_HEAP) if any(map(Heap.logged(run).is_bypassed_by, failed)) else {}


def _more_heap(run: LoggedRun, _: str) -> dict[SparkOption, Value]:
    stage = next((stage for stage in reversed(run.stages) if stage.failure or stage.failed_tasks), None)
    is_in_driver = stage is None and not run.profile.sums.failed_tasks
    changes = _doubled(run, options.DRIVER_HEAP if is_in_driver else run.heap)
    layout = stage and TaskLayout.of(run, stage)
    if stage and layout and layout.source == "partitions" and not layout.is_merged:
        settings = run.settings_at(stage)
        changes[partitions_option(settings)] = 2 * shuffle_partitions(settings)
    return changes


def _doubled(run: LoggedRun, option: SparkOption) -> dict[SparkOption, Value]:
    return {option: size_text(2 * run.settings.amount(option))}


_CAUSES: tuple[tuple[str, str, Cure], ...] = (
    (
        _TOO_LARGE_TO_BROADCAST,
        "A table was too large to broadcast. Without the broadcast its join is shuffled. "
        "Remove any broadcast hint from the code too.",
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
        r"SparkOutOfMemoryError",
        "A task was refused memory{where}. Queries take theirs from spark.memory.offHeap.size.",
        _more_off_heap,
    ),
    (
        OUT_OF_HEAP,
        "A JVM ran out of heap{where}. Tasks had a heap of {heap}.",
        _more_heap,
    ),
    (
        OUT_OF_CONTAINER_MEMORY,
        "Executors were killed{where} for using more than their heap of {heap} and its overhead.",
        _more_overhead,
    ),
    (
        PYTHON_WORKER_CRASH,
        "A Python worker crashed{where}. In a container, it has most often outgrown the memory overhead.",
        _more_overhead,
    ),
)
