"""Facts about Spark's options that a space alone does not know."""

from __future__ import annotations

from agent.search.units import SIZE, split

MIB = 1024**2
GIB = 1024**3

PARTITIONS = "spark.sql.shuffle.partitions"
BROADCAST = "spark.sql.autoBroadcastJoinThreshold"
CACHED_PLAN = "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning"
KRYO = "org.apache.spark.serializer.KryoSerializer"
PARALLEL_GC = "-XX:+UseParallelGC"

HEAPS = ("spark.driver.memory", "spark.executor.memory")
SMALLEST_HEAP = 450 * MIB
"""Spark refuses to start with less."""

BARE_UNITS = {
    **dict.fromkeys(HEAPS, "m"),
    "spark.driver.memoryOverhead": "m",
    "spark.executor.memoryOverhead": "m",
    "spark.reducer.maxSizeInFlight": "m",
    "spark.kryoserializer.buffer.max": "m",
    "spark.kryoserializer.buffer": "k",
    "spark.shuffle.file.buffer": "k",
    "spark.broadcast.blockSize": "k",
    "spark.io.compression.snappy.blockSize": "b",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "b",
    "spark.sql.files.maxPartitionBytes": "b",
    BROADCAST: "b",
    "spark.network.timeout": "s",
    "spark.locality.wait": "ms",
    "spark.speculation.interval": "ms",
}
"""The unit that Spark assumes for a number written without one."""


def with_unit(name: str, value: str) -> str:
    parts = split(value)
    is_bare = parts is not None and parts[0] > 0 and not parts[1]
    return value.strip() + BARE_UNITS[name] if is_bare and name in BARE_UNITS else value


def size_of(name: str, value: object) -> int | None:
    """The option's value in bytes."""
    amount = SIZE.amount(with_unit(name, str(value)))
    return None if amount is None else int(amount)
