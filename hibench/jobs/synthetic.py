"""Random-looking data that depends only on the row number.

Spark's `rand` is seeded per partition, so its values would change with the cluster and the settings.
"""

from __future__ import annotations

import math
import zlib

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

_FILE_BYTES = 64 * 2**20
_FEWEST_FILES = 4


def rows(spark: SparkSession, count: int, row_bytes: int) -> DataFrame:
    """A column `id` from 0, split into as many files on every cluster."""
    files = max(_FEWEST_FILES, math.ceil(count * row_bytes / _FILE_BYTES))
    return spark.range(0, count, numPartitions=files)


def bits(stream: str, *keys: Column) -> Column:
    """64 bits for these keys. The stream's name is the seed, so streams are independent."""
    return F.xxhash64(F.lit(zlib.crc32(stream.encode())), *(key.cast("long") for key in keys))


def uniform(stream: str, *keys: Column) -> Column:
    """In [0, 1)."""
    return F.shiftrightunsigned(bits(stream, *keys), 11) / float(2**53)


def normal(stream: str, *keys: Column) -> Column:
    """With mean 0 and variance 1, by the Box-Muller transform."""
    radius = F.sqrt(-2 * F.log(1 - uniform(f"{stream} radius", *keys)))
    return radius * F.cos(2 * math.pi * uniform(f"{stream} angle", *keys))


def below(limit: int, stream: str, *keys: Column) -> Column:
    """A whole number in [0, limit), each as likely as the next."""
    return F.pmod(bits(stream, *keys), F.lit(limit))


def zipf(limit: int, stream: str, *keys: Column) -> Column:
    """A whole number in [0, limit), where n is about n times rarer than 0, as with words and links."""
    return F.floor(F.exp(math.log(limit + 1) * uniform(stream, *keys))) - 1


def word(number: Column) -> Column:
    """Up to ten letters and digits."""
    return F.hex(below(16**10, "spelling", number))


def indices(count: int) -> Column:
    return F.sequence(F.lit(0), F.lit(count - 1))


def blobs(spark: SparkSession, count: int, features: int, classes: int, distance: float) -> DataFrame:
    """Points in Gaussian classes, whose centres are all `distance` standard deviations apart.

    The centres are rows of a Hadamard matrix, any two of which differ in half their signs.
    So `features` must be a power of two, and at least `classes`.
    """
    offset = distance / math.sqrt(2 * features)

    def coordinate(axis: Column) -> Column:
        sign = 1 - 2 * (F.bit_count(F.col("label").bitwiseAND(axis)) % 2)
        return (sign * offset + normal("point", F.col("id"), axis)).cast("float")

    return (
        rows(spark, count, row_bytes=4 * features)
        .withColumn("label", below(classes, "class", F.col("id")))
        .withColumn("values", F.transform(indices(features), coordinate))
    )
