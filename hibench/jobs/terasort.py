"""Sort 100-byte records by a 10-byte key: every byte goes through the shuffle."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from hibench.jobs import checks, synthetic

SAMPLE = 10_000
"""The order is checked on this many records, which the random keys spread over the whole output."""


class Size(NamedTuple):
    records: int


SIZES = {
    "tiny": Size(50_000),
    "small": Size(8_000_000),
    "large": Size(100_000_000),
    "huge": Size(1_000_000_000),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    # With 8 bytes each of id and seal, a record has 100.
    records = synthetic.rows(spark, size.records, row_bytes=100)
    records = records.select("id", _bytes("key", 10).alias("key"), _bytes("payload", 74).alias("payload"))
    return records.withColumn("seal", _seal())


def solve(data: DataFrame, size: Size) -> DataFrame:
    # Besides recording the order, the position keeps Spark from dropping the sort as unobserved.
    return data.orderBy("key").withColumn("position", F.monotonically_increasing_id())


def check(answer: DataFrame, size: Size) -> None:
    sampled = F.col("id") < SAMPLE
    found = checks.summarise(
        answer,
        intact=F.count_if(F.col("seal") == _seal()),
        ids=F.sum("id"),
        sample=F.collect_list(F.when(sampled, F.struct("position", "key"))),
    )
    checks.expect_equal("the number of intact records", found.intact, size.records)
    checks.expect_equal("the sum of the records' ids", found.ids, size.records * (size.records - 1) // 2)
    keys = [record.key for record in sorted(found.sample)]
    checks.expect(keys == sorted(keys), "the keys are out of order")


def _bytes(stream: str, count: int) -> Column:
    longs = (synthetic.bits(stream, F.col("id"), F.lit(start)) for start in range(0, count, 8))
    return F.unhex(F.concat(*(F.lpad(F.hex(part), 16, "0") for part in longs)).substr(1, 2 * count))


def _seal() -> Column:
    return F.xxhash64("id", "key", "payload")
