"""Fit a linear regression with an elastic-net penalty, iterating over cached blocks."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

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
    row = F.col("id")

    def value(axis: Column) -> Column:
        # A part common to the row correlates the features, or one step would solve the problem.
        return (synthetic.uniform("value", row, axis) + 0.2 * synthetic.uniform("common", row)).cast("float")

    terms = F.transform("values", lambda value, axis: value * (8 * synthetic.uniform("weight", axis) - 4))
    label = F.aggregate(terms, 0.3 * synthetic.normal("noise", row), lambda total, term: total + term)
    return (
        synthetic.rows(spark, size.examples, row_bytes=4 * size.features)
        .withColumn("values", F.transform(synthetic.indices(size.features), value))
        .withColumn("label", label)
    )


def solve(data: DataFrame, size: Size) -> DataFrame:
    return mllib.predict(
        "regression.LinearRegression",
        mllib.with_features(data),
        solver="l-bfgs",
        regParam=0.01,
        elasticNetParam=0.5,
        maxIter=size.iterations,
        tol=0.0,
    )


def check(answer: DataFrame, size: Size) -> None:
    checks.expect_r2(answer, size.examples // mllib.HOLD_OUT, least=0.9)
