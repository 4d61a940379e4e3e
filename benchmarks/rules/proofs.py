"""Each rule, a job on which it fires, and what must then change in the job's log."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agent.spark import options
from agent.spark.model import StageModel
from agent.spark.option import SparkOption
from agent.spark.rescue import rescue
from agent.spark.rules import Rule, Suggestion, cache, executors, joins, jvm, memory, partitions
from benchmarks.corpus.cases import Case, conf
from benchmarks.rules import signs
from benchmarks.rules.signs import Sign


@dataclass(frozen=True)
class Proof:
    rule: Rule
    option: SparkOption
    """Picks one of the rule's alternatives."""
    case: Case
    sign: Sign
    moves: Callable[[float, float], bool]

    @property
    def name(self) -> str:
        return self.rule.__name__


def failed_run(model: StageModel) -> Iterator[Suggestion]:
    return rescue(model.run)


def falls(before: float, after: float) -> bool:
    return after < 0.95 * before


def halves(before: float, after: float) -> bool:
    return after <= before / 2 < before


def rises(before: float, after: float) -> bool:
    return after >= 1.25 * before > 0


def goes(before: float, after: float) -> bool:
    return before > after == 0


UNMERGED = Case("totals", conf(adaptive="false", partitions=100))
CACHED = Case("cached_totals", conf(partitions=100))
SMALL_FILES = Case("small_files", conf(split="8m"))
ONE_PARTITION = Case("slow_after_shuffle", conf(partitions=1))
ONE_SPLIT = Case("long_scan", conf(parallelism=1, split="8g"))
SPILLING = Case("wide_sort", conf(driver="512m", partitions=2, merge="false"))
OFF_HEAP = Case(
    "wide_sort",
    conf(partitions=2, merge="false")
    | {"spark.memory.offHeap.enabled": "true", options.OFF_HEAP.name: "160m"},
)
SKEWED = conf(broadcast=-1, partitions=8, merge="false")
ROOMY = Case("one_long_task", conf(driver="4g"))
DRIVER_PEAKS = {"spark.eventLog.logStageExecutorMetrics": "true", "spark.executor.heartbeatInterval": "1s"}
IDLE = Case("one_long_task", conf(master="local-cluster[2,1,1024]", driver="3g") | DRIVER_PEAKS)
SMALL_KRYO = {options.SERIALIZER.name: options.KRYO, options.KRYO_LIMIT.name: "1m"}

PROOFS = (
    Proof(partitions.tiny_tasks, options.PARTITIONS, UNMERGED, signs.TASKS, halves),
    Proof(partitions.tiny_tasks, options.ADAPTIVE, UNMERGED, signs.TASKS, halves),
    Proof(partitions.tiny_tasks, options.CACHED_PLAN, CACHED, signs.TASKS, halves),
    Proof(partitions.small_splits, options.SPLIT_SIZE, SMALL_FILES, signs.TASKS, halves),
    Proof(partitions.small_splits, options.OPEN_COST, SMALL_FILES, signs.TASKS, halves),
    Proof(partitions.serial_settings, options.PARTITIONS, ONE_PARTITION, signs.WORKING_TASKS, rises),
    Proof(partitions.serial_settings, options.PARALLELISM, ONE_SPLIT, signs.WORKING_TASKS, rises),
    Proof(partitions.few_tasks, options.SPLIT_SIZE, Case("slow_scan"), signs.WORKING_TASKS, rises),
    Proof(partitions.few_tasks, options.LEAST_MERGED, Case("slow_after_shuffle"), signs.WORKING_TASKS, rises),
    Proof(partitions.spilling_partitions, options.PARTITIONS, SPILLING, signs.SPILL, goes),
    Proof(memory.spilling_memory, options.DRIVER_HEAP, SPILLING, signs.SPILL, goes),
    Proof(memory.spilling_memory, options.OFF_HEAP, OFF_HEAP, signs.SPILL, goes),
    Proof(
        joins.shuffled_small_table,
        options.BROADCAST,
        Case("lookup_join", conf(broadcast="64k")),
        signs.SORT_MERGE_JOINS,
        goes,
    ),
    Proof(joins.skewed_join, options.SKEWED_FROM, Case("hot_key", SKEWED), signs.LARGEST_TASK, halves),
    Proof(
        joins.skewed_join, options.FORCE_SKEW_JOIN, Case("hot_key_totals", SKEWED), signs.LARGEST_TASK, halves
    ),
    Proof(
        cache.overflowing_cache,
        options.DRIVER_HEAP,
        Case("large_cache", conf(driver="512m")),
        signs.CACHED,
        rises,
    ),
    Proof(
        memory.heavy_collection,
        options.DRIVER_HEAP,
        Case("live_objects", conf(driver="512m")),
        signs.GC,
        falls,
    ),
    Proof(memory.spare_heap, options.DRIVER_HEAP, ROOMY, signs.DRIVER_HEAP, halves),
    Proof(memory.garbage_filled_heap, options.DRIVER_HEAP, ROOMY, signs.DRIVER_HEAP, halves),
    Proof(memory.spare_driver_heap, options.DRIVER_HEAP, IDLE, signs.DRIVER_HEAP, halves),
    Proof(executors.idle_executors, options.TOTAL_CORES, IDLE, signs.EXECUTORS, halves),
    Proof(jvm.throughput_collector, options.JAVA_OPTIONS[0], ROOMY, signs.USABLE_MEMORY, falls),
    Proof(jvm.java_serialisation, options.SERIALIZER, Case("shuffled_objects"), signs.SHUFFLE, falls),
    *(
        Proof(failed_run, option, case, signs.FAILED, goes)
        for option, case in (
            (options.BROADCAST, Case("lookup_join", {"spark.sql.maxBroadcastTableSize": "64k"})),
            (
                options.BROADCAST_TIMEOUT,
                Case("slow_lookup", conf(adaptive="false") | {options.BROADCAST_TIMEOUT.name: "3"}),
            ),
            (options.RESULT_SIZE, Case("large_result", {options.RESULT_SIZE.name: "1m"})),
            (options.KRYO_LIMIT, Case("large_object", SMALL_KRYO)),
            (options.DRIVER_HEAP, Case("huge_row", conf(driver="512m"))),
        )
    ),
)
