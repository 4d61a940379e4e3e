"""Grow a random forest: for each level, broadcast the trees and shuffle the histograms of their nodes."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession

from hibench.jobs import checks, mllib, synthetic

CLASSES = 4


class Size(NamedTuple):
    examples: int
    features: int
    trees: int
    depth: int


SIZES = {
    "tiny": Size(5_000, 16, trees=8, depth=3),
    "small": Size(300_000, 64, trees=30, depth=8),
    "large": Size(10_000_000, 64, trees=50, depth=10),
    "huge": Size(100_000_000, 64, trees=100, depth=10),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    return synthetic.blobs(spark, size.examples, size.features, CLASSES, distance=6)


def solve(data: DataFrame, size: Size) -> DataFrame:
    return mllib.predict(
        "classification.RandomForestClassifier",
        mllib.with_features(data),
        numTrees=size.trees,
        maxDepth=size.depth,
        seed=1,
    )


def check(answer: DataFrame, size: Size) -> None:
    checks.expect_accuracy(answer, size.examples // mllib.HOLD_OUT, least=0.7)
