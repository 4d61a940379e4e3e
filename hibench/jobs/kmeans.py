"""Cluster points by k-means: many passes over cached vectors, with little to shuffle."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hibench.jobs import checks, mllib, synthetic

CLASSES = 5
CENTRES = 2 * CLASSES
"""Spare centres never come to rest, so every run makes all its iterations, however it was started."""


class Size(NamedTuple):
    points: int
    features: int
    iterations: int


SIZES = {
    "tiny": Size(5_000, 16, iterations=3),
    "small": Size(1_200_000, 32, iterations=15),
    "large": Size(40_000_000, 32, iterations=20),
    "huge": Size(400_000_000, 32, iterations=20),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    return synthetic.blobs(spark, size.points, size.features, CLASSES, distance=20)


def solve(data: DataFrame, size: Size) -> DataFrame:
    points = mllib.with_features(data)
    return mllib.predict("clustering.KMeans", points, k=CENTRES, maxIter=size.iterations, tol=0.0, seed=1)


def check(answer: DataFrame, size: Size) -> None:
    cells = answer.groupBy("prediction", "label").count()
    clusters = cells.groupBy("prediction").agg(F.sum("count").alias("size"), F.max("count").alias("majority"))
    found = checks.summarise(clusters, clusters=F.count("*"), points=F.sum("size"), pure=F.sum("majority"))
    checks.expect_equal("the number of points", found.points, size.points // mllib.HOLD_OUT)
    checks.expect(found.clusters <= CENTRES, f"there are {found.clusters} clusters, not {CENTRES}")
    checks.expect_at_least("the clusters' purity", found.pure / found.points, 0.5)
