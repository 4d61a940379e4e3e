"""Fit a logistic regression by L-BFGS: a pass over cached blocks and a tree aggregation per step."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession

from hibench.jobs import checks, mllib, synthetic


class Size(NamedTuple):
    examples: int
    features: int
    iterations: int


SIZES = {
    "tiny": Size(5_000, 16, iterations=3),
    "small": Size(1_000_000, 64, iterations=10),
    "large": Size(10_000_000, 256, iterations=10),
    "huge": Size(50_000_000, 512, iterations=10),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    # The classes overlap: the best possible accuracy is 93%.
    return synthetic.blobs(spark, size.examples, size.features, classes=2, distance=3)


def solve(data: DataFrame, size: Size) -> DataFrame:
    examples = mllib.with_features(data)
    return mllib.predict("classification.LogisticRegression", examples, maxIter=size.iterations, tol=0.0)


def check(answer: DataFrame, size: Size) -> None:
    checks.expect_accuracy(answer, size.examples // mllib.HOLD_OUT, least=0.85)
