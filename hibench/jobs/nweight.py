"""Find each vertex's strongest ties several hops away: joins that multiply the rows, then a top-k.

A tie is the sum, over the paths between two vertices, of the product of the weights along each.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from hibench.jobs import checks, synthetic

RING = 16
"""The first vertices form a ring, with edges one and two steps ahead. Its ties are binomial."""
SHORT_STEP = 0.75


class Size(NamedTuple):
    vertices: int
    degree: int
    hops: int
    keep: int


SIZES = {
    "tiny": Size(2_000, degree=4, hops=2, keep=5),
    "small": Size(100_000, degree=8, hops=3, keep=10),
    "large": Size(2_000_000, degree=10, hops=3, keep=20),
    "huge": Size(20_000_000, degree=10, hops=3, keep=30),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    edge = F.col("id")
    source, place = F.floor(edge / size.degree), edge % size.degree
    in_ring = source < RING
    target = F.when(in_ring, (source + place + 1) % RING).otherwise(
        RING + synthetic.below(size.vertices - RING, "target", edge)
    )
    weight = F.when(in_ring, F.when(place == 0, SHORT_STEP).otherwise(1 - SHORT_STEP)).otherwise(
        synthetic.uniform("weight", edge) / size.degree
    )
    edges = synthetic.rows(spark, size.vertices * size.degree, row_bytes=24).where(~in_ring | (place < 2))
    return edges.select(source.alias("source"), target.alias("target"), weight.alias("weight"))


def solve(data: DataFrame, size: Size) -> DataFrame:
    ties = data.cache()
    steps = ties.toDF("target", "next", "step")
    strongest_first = Window.partitionBy("source").orderBy(F.desc("weight"), "target")
    for _ in range(size.hops - 1):
        ties = (
            ties.join(steps, "target")
            .groupBy("source", F.col("next").alias("target"))
            .agg(F.sum(F.col("weight") * F.col("step")).alias("weight"))
            .withColumn("place", F.row_number().over(strongest_first))
            .where(F.col("place") <= size.keep)
            .drop("place")
        )
    return ties


def check(answer: DataFrame, size: Size) -> None:
    vertices = answer.groupBy("source").agg(
        F.count("*").alias("ties"),
        F.collect_list(F.when(F.col("source") == 0, F.struct("target", "weight"))).alias("known"),
    )
    found = checks.summarise(vertices, vertices=F.count("*"), most=F.max("ties"), known=F.max("known"))
    checks.expect_equal("the number of vertices", found.vertices, size.vertices)
    checks.expect_equal("the greatest number of ties kept", found.most, size.keep)
    ties = dict(found.known)
    for long_steps in range(size.hops + 1):
        paths = math.comb(size.hops, long_steps)
        weight = paths * SHORT_STEP ** (size.hops - long_steps) * (1 - SHORT_STEP) ** long_steps
        target = size.hops + long_steps
        checks.expect_close(f"the tie from vertex 0 to {target}", ties.get(target), weight)
