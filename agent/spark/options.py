"""One record for each of Spark's options that sparktune reads, tunes or warns about."""

from __future__ import annotations

from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from agent.spark.option import Hazard, SparkOption
from sparkbasics.containers import off_heap_bytes
from sparkbasics.sizes import MIB

OPTIONS: dict[str, SparkOption] = {}

KRYO = "org.apache.spark.serializer.KryoSerializer"
JAVA_SERIALIZER = "org.apache.spark.serializer.JavaSerializer"
SMALLEST_HEAP = 450 * MIB
"""Spark refuses to start with less."""

# By name, since a user's own space may have options without a record.
_PARTITIONING = (
    "spark.default.parallelism",
    "spark.sql.shuffle.*",
    "spark.sql.adaptive.*",
    "spark.sql.leafNodeDefaultParallelism",
    "spark.sql.optimizer.*",
    "spark.sql.join.*",
    "spark.sql.cbo.*",
    "spark.sql.autoBroadcastJoinThreshold",
    "spark.sql.sources.*ucketing.*",
    "spark.sql.execution.rangeExchange.*",
    "spark*.files.m??Partition*",
    "spark*.files.openCostInBytes",
    "spark.hadoop.*split*",
    "spark.databricks.adaptive.*",
)
_SLOTS = (
    "spark.master",
    "spark.cores.max",
    "spark.executor.cores",
    "spark.executor.instances",
    "spark.task.cpus",
    "spark.dynamicAllocation.*",
)
_SHUFFLE_SIZES = ("spark.io.compression.*", "spark.shuffle.compress")


def sets_partitions(name: str) -> bool:
    """Returns whether the option says by itself how a stage's rows are spread over its tasks."""
    return any(fnmatchcase(name, pattern) for pattern in _PARTITIONING)


def moves_rows(name: str) -> bool:
    """Returns whether the option can change which rows share a task.

    The cores give the default parallelism, and adaptive execution merges partitions by their compressed size.
    """
    return any(fnmatchcase(name, pattern) for pattern in (*_PARTITIONING, *_SLOTS, *_SHUFFLE_SIZES))


def find(name: str) -> SparkOption:
    """The record under this name or an old one. An option without a record gets an empty one."""
    if name in OPTIONS:
        return OPTIONS[name]
    for option in OPTIONS.values():
        if name in option.old_names:
            return option
        if fnmatchcase(name, option.name):
            # One record may stand for a family, such as spark.sql.legacy.*.
            return replace(option, name=name)
    return SparkOption(name, "")


def _record(name: str, about: str, *default: Any, **facts: Any) -> SparkOption:
    OPTIONS[f"spark.{name}"] = option = SparkOption(f"spark.{name}", about, *default, **facts)
    return option


# Partitions and query plans

_CACHED_PLAN = "sql.optimizer.canChangeCachedPlanOutputPartitioning"
_LOST_JOIN_ROWS = "lose rows in a join with a cached table (SPARK-45282, SPARK-45592)"
_LOSING_RELEASES = (((3, 4, 0), (3, 4, 1)), ((3, 5, 0), (3, 5, 0)))

PARTITIONS = _record(
    "sql.shuffle.partitions",
    "The number of tasks after a shuffle in a SQL query, before adaptive execution merges any.",
    200,
)
BROADCAST = _record(
    "sql.autoBroadcastJoinThreshold",
    "The largest table that a join sends whole to every executor, and so does not shuffle.",
    "10m",
    bare_unit="b",
    needs=lambda run: run.signs.joins,
)
SPLIT_SIZE = _record(
    "sql.files.maxPartitionBytes",
    "The most bytes of files that one task reads.",
    "128m",
    bare_unit="b",
    needs=lambda run: run.scanned_bytes or run.sums.input_bytes,
)
OPEN_COST = _record(
    "sql.files.openCostInBytes",
    "What opening a file counts for when small files are packed into one task.",
    "4m",
    bare_unit="b",
)
FEWEST_SPLITS = _record(
    "sql.files.minPartitionNum",
    "Takes the place of the cores as the number of tasks over which a small scan is spread.",
    since=(3, 1),
)
MOST_SPLITS = _record(
    "sql.files.maxPartitionNum", "The most tasks of a scan, whatever the split size.", since=(3, 5)
)
LEAF_PARALLELISM = _record(
    "sql.leafNodeDefaultParallelism",
    "Takes the place of spark.default.parallelism for a query's scans, ranges and local tables.",
    since=(3, 2),
)
ADAPTIVE = _record(
    "sql.adaptive.enabled",
    "Plans each stage of a query again from the sizes that the stages before it measured.",
    {(): False, (3, 2): True},
    since=(3,),
    hazards=(
        Hazard(
            "lose the sort order of files written with partitionBy (SPARK-40588)",
            True,
            (((3, 0, 0), (3, 2, 2)), ((3, 3, 0), (3, 3, 1))),
        ),
        Hazard(_LOST_JOIN_ROWS, True, _LOSING_RELEASES, together_with=f"spark.{_CACHED_PLAN}"),
    ),
)
CACHED_PLAN = _record(
    _CACHED_PLAN,
    "Lets adaptive execution merge the partitions of a cached table.",
    {(): False, (3, 5): True, (4,): False},
    since=(3, 2),
    hazards=(Hazard(_LOST_JOIN_ROWS, True, _LOSING_RELEASES),),
    needs=lambda run: run.signs.caches,
)
ADVISORY_SIZE = _record(
    "sql.adaptive.advisoryPartitionSizeInBytes",
    "The size up to which adaptive execution merges shuffle partitions.",
    "64m",
    bare_unit="b",
    since=(3,),
    old_names=("spark.sql.adaptive.shuffle.targetPostShuffleInputSize",),
)
COALESCE = _record(
    "sql.adaptive.coalescePartitions.enabled",
    "Lets adaptive execution merge small shuffle partitions.",
    True,
    since=(3,),
)
PARALLELISM_FIRST = _record(
    "sql.adaptive.coalescePartitions.parallelismFirst",
    "Stops adaptive execution from merging into fewer tasks than there are cores.",
    True,
    since=(3, 2),
)
LEAST_MERGED = _record(
    "sql.adaptive.coalescePartitions.minPartitionSize",
    "The size up to which adaptive execution merges partitions even if cores are left idle.",
    {(): "0b", (3, 2): "1m"},
    bare_unit="b",
    since=(3, 2),
)
FEWEST_MERGED = _record(
    "sql.adaptive.coalescePartitions.minPartitionNum",
    "Takes the place of the cores as the fewest tasks into which adaptive execution merges partitions.",
    since=(3,),
)
INITIAL_PARTITIONS = _record(
    "sql.adaptive.coalescePartitions.initialPartitionNum",
    "Takes the place of spark.sql.shuffle.partitions while adaptive execution merges partitions.",
    since=(3,),
)
ADAPTIVE_BROADCAST = _record(
    "sql.adaptive.autoBroadcastJoinThreshold",
    "The broadcast threshold for a table whose real size adaptive execution has measured.",
    bare_unit="b",
    since=(3, 2),
    needs=lambda run: run.signs.joins,
)
SKEWED_FROM = _record(
    "sql.adaptive.skewJoin.skewedPartitionThresholdInBytes",
    "The size from which adaptive execution splits a join's partition that is far above the median.",
    "256m",
    bare_unit="b",
    since=(3,),
    needs=lambda run: run.signs.joins,
)
SKEW_JOIN = _record(
    "sql.adaptive.skewJoin.enabled",
    "Lets adaptive execution split a join's hot partitions.",
    True,
    since=(3,),
    needs=lambda run: run.signs.joins,
)
SKEW_FACTOR = _record(
    "sql.adaptive.skewJoin.skewedPartitionFactor",
    "How many times the median a join's partition must be for adaptive execution to split it.",
    5.0,
    since=(3,),
    needs=lambda run: run.signs.joins,
)
FORCE_SKEW_JOIN = _record(
    "sql.adaptive.forceOptimizeSkewedJoin",
    "Splits a join's hot partitions even where what follows the join then needs a shuffle of its own.",
    False,
    since=(3, 3),
    needs=lambda run: run.signs.joins,
)
BROADCAST_TIMEOUT = _record(
    "sql.broadcastTimeout", "How long a join waits for its broadcast table.", "300s", bare_unit="s"
)
PARALLELISM = _record(
    "default.parallelism",
    "The number of tasks after a shuffle of RDDs, where the code gives none.",
)

# Serialisation

SERIALIZER = _record(
    "serializer",
    "How the records of an RDD become bytes for a shuffle or a cache.",
    JAVA_SERIALIZER,
    needs=lambda run: any(s.query is None and (s.shuffle_write_bytes or s.fills_cache) for s in run.stages),
)
CODEC = _record(
    "io.compression.codec",
    "How shuffles, spills and broadcasts are compressed.",
    "lz4",
    needs=lambda run: run.sums.shuffle_write_bytes + run.sums.disk_spilled_bytes > 16 * MIB,
)

# Memory and cores

MEMORY_FRACTION = _record(
    "memory.fraction",
    "The share of the heap for sorts, joins and caches.",
    0.6,
)
DRIVER_HEAP = _record(
    "driver.memory",
    "The driver's heap. On a local master the tasks run in it too.",
    "1g",
    bare_unit="m",
)
EXECUTOR_HEAP = _record("executor.memory", "Each executor's heap.", "1g", bare_unit="m")
HEAPS = (DRIVER_HEAP, EXECUTOR_HEAP)
DRIVER_OVERHEAD, EXECUTOR_OVERHEAD = (
    _record(
        f"{process}.memoryOverhead",
        f"What the {process}'s container holds beside the heap, Python's memory included.",
        bare_unit="m",
        old_names=(f"spark.yarn.{process}.memoryOverhead",),
    )
    for process in ("driver", "executor")
)
OVERHEADS = (DRIVER_OVERHEAD, EXECUTOR_OVERHEAD)
OFF_HEAP = _record(
    "memory.offHeap.size",
    "Where it is enabled, the memory outside the heap in which queries sort, join and aggregate.",
    "0b",
    bare_unit="b",
    needs=lambda run: off_heap_bytes(run.settings),
)
RESULT_SIZE = _record(
    "driver.maxResultSize", "The most that one action may bring back to the driver.", "1g", bare_unit="b"
)
MASTER = _record("master", "The cluster's manager, or local[N] for N threads in the driver.")
DRIVER_CORES = _record("driver.cores", "The cores that a cluster reserves for the driver.", 1)
TASK_CORES = _record("task.cpus", "The cores that one task takes. From Spark 4.3 it may be a fraction.", 1.0)
EXECUTOR_CORES = _record("executor.cores", "Each executor's cores.")
TOTAL_CORES = _record("cores.max", "The most cores that the job takes of a standalone cluster.")
EXECUTORS = _record("executor.instances", "How many executors the job holds.")
DYNAMIC = _record("dynamicAllocation.enabled", "Takes and gives back executors as tasks need them.", False)
FEWEST_EXECUTORS = _record("dynamicAllocation.minExecutors", "The fewest that dynamic allocation keeps.", 0)
INITIAL_EXECUTORS = _record("dynamicAllocation.initialExecutors", "How many dynamic allocation starts with.")
IDLE_TIMEOUT = _record(
    "dynamicAllocation.executorIdleTimeout", "How long an idle executor is kept.", "60s", bare_unit="s"
)
MOST_EXECUTORS = _record(
    "dynamicAllocation.maxExecutors",
    "The most executors that dynamic allocation asks for.",
)
STARTING_EXECUTORS = (EXECUTORS, INITIAL_EXECUTORS, FEWEST_EXECUTORS)
"""Dynamic allocation starts with the largest of these, and Spark refuses a ceiling below it."""
JAVA_OPTIONS = tuple(
    _record(
        f"{process}.{key}JavaOptions",
        f"Flags for the {process}'s JVM, such as its garbage collector.",
        since=since,
    )
    for process in ("driver", "executor")
    for key, since in (("extra", ()), ("default", (3,)))
)

# The rest of the GIL paper's options

_record(
    "reducer.maxSizeInFlight",
    "How much shuffle data one task fetches at a time.",
    "48m",
    bare_unit="m",
    old_names=("spark.reducer.maxMbInFlight",),
)
_record(
    "shuffle.file.buffer",
    "The buffer of each shuffle file being written.",
    "32k",
    bare_unit="k",
    old_names=("spark.shuffle.file.buffer.kb",),
)
BYPASS_LIMIT = _record("shuffle.sort.bypassMergeThreshold", "The most partitions written a file each.", 200)
_record("speculation.interval", "How often Spark looks for slow tasks.", "100ms", bare_unit="ms")
_record("speculation.multiplier", "How many times the median makes a task slow.", {(): 1.5, (4,): 3.0})
_record("speculation.quantile", "The share of tasks that end before any is repeated.", {(): 0.75, (4,): 0.9})
_record("broadcast.blockSize", "The size of the pieces of a broadcast.", "4m", bare_unit="k")
_record("io.compression.snappy.blockSize", "The size of snappy's blocks.", "32k", bare_unit="b")
KRYO_LIMIT = _record(
    "kryoserializer.buffer.max",
    "The largest object that Kryo can write.",
    "64m",
    bare_unit="m",
    old_names=("spark.kryoserializer.buffer.max.mb",),
)
_record("kryoserializer.buffer", "The size at which Kryo's buffer starts.", "64k", bare_unit="k")
_record("network.timeout", "How long Spark waits for another process.", "120s", bare_unit="s")
LOCALITY_WAIT = _record(
    "locality.wait", "How long a task waits for a core near its data.", "3s", bare_unit="ms"
)
_record("task.maxFailures", "How often a task may fail before its job does.", 4)
_record("shuffle.compress", "Compresses shuffle files.", True)
_record("shuffle.spill.compress", "Compresses what a shuffle spills.", True)
_record("broadcast.compress", "Compresses broadcasts.", True)
STORAGE_FRACTION = _record(
    "memory.storageFraction", "The share of Spark's memory from which no cache is evicted.", 0.5
)

# Options that can change a job's answer, and so are never proposed

_record(
    "sql.parquet.enableNestedColumnVectorizedReader",
    "Reads nested Parquet columns in batches.",
    {(): False, (3, 4): True},
    since=(3, 3),
    hazards=(
        Hazard(
            "lose values in nested columns (SPARK-44805)",
            True,
            (((3, 3, 0), (3, 4, 1)), ((3, 5, 0), (3, 5, 0))),
        ),
    ),
)
_record(
    "speculation",
    "Starts a second copy of a slow task.",
    False,
    hazards=(Hazard("repeat a task's side effects, such as writes over JDBC or HTTP", True),),
)
for _name, _about, _harm in (
    ("sql.ansi.enabled", "Fails on overflows and bad casts.", "turn errors into nulls, or nulls into errors"),
    ("sql.legacy.*", "Restores the behaviour of an older Spark.", "change what a query returns"),
    ("sql.session.timeZone", "The time zone of timestamps.", "change dates and times"),
    ("*files.ignoreCorruptFiles", "Skips files that cannot be read.", "drop input without an error"),
    ("*files.ignoreMissingFiles", "Skips files that have gone.", "drop input without an error"),
    ("sql.sources.partitionOverwriteMode", "Which partitions a write replaces.", "wipe a table's partitions"),
    ("*.fileoutputcommitter.algorithm.version", "How output is committed.", "leave partial output"),
    ("*.committer.name", "How output is committed to an object store.", "leave partial output"),
    ("sql.execution.sortBeforeRepartition", "Makes repartition repeatable.", "lose rows when a task reruns"),
    (
        "sql.execution.pythonUDF.arrow.enabled",
        "Feeds Python UDFs by Arrow.",
        "coerce a UDF's types differently",
    ),
):
    _record(_name, _about, hazards=(Hazard(_harm),))
