"""Factorise a matrix of ratings by alternating least squares: two shuffles in every iteration."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hibench.jobs import checks, mllib, synthetic

RATINGS_PER_USER = 50
TASTES = 3
"""The rank of the matrix that the ratings are drawn from."""


class Size(NamedTuple):
    users: int
    items: int
    rank: int
    iterations: int
    blocks: int


SIZES = {
    "tiny": Size(400, 100, rank=4, iterations=2, blocks=2),
    "small": Size(120_000, 20_000, rank=10, iterations=6, blocks=8),
    "large": Size(2_000_000, 200_000, rank=20, iterations=8, blocks=40),
    "huge": Size(20_000_000, 1_000_000, rank=20, iterations=8, blocks=200),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    row, user, item = F.col("id"), F.col("user"), F.col("item")
    rating = 0.1 * synthetic.normal("noise", row)
    for taste in map(F.lit, range(TASTES)):
        rating += 3 * synthetic.uniform("user", user, taste) * synthetic.uniform("item", item, taste)
    return (
        synthetic.rows(spark, size.users * RATINGS_PER_USER, row_bytes=20)
        .withColumn("user", F.floor(row / RATINGS_PER_USER).cast("int"))
        .withColumn("item", synthetic.below(size.items, "choice", row).cast("int"))
        .withColumn("label", rating.cast("float"))
    )


def solve(data: DataFrame, size: Size) -> DataFrame:
    return mllib.predict(
        "recommendation.ALS",
        data,
        ratingCol="label",
        rank=size.rank,
        maxIter=size.iterations,
        numBlocks=size.blocks,
        regParam=0.1,
        seed=1,
    )


def check(answer: DataFrame, size: Size) -> None:
    checks.expect_r2(answer, size.users * RATINGS_PER_USER // mllib.HOLD_OUT, least=0.5)
