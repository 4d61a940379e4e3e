"""MLlib, called in the JVM. Its Python wrappers import numpy, which a cluster need not have."""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

HOLD_OUT = 10
"""One row in this many is kept from training, to judge the model on."""


def transform(transformer: str, data: DataFrame, **parameters: object) -> DataFrame:
    return _apply(_stage(transformer, data, parameters), data)


def predict(estimator: str, data: DataFrame, **parameters: object) -> DataFrame:
    """Train a model, and give its `prediction` beside the `label` of each held-out row."""
    held_out = F.col("id") % HOLD_OUT == 0
    model = _stage(estimator, data, parameters).fit(data.where(~held_out)._jdf)
    return _apply(model, data.where(held_out)).select("label", "prediction")


def with_features(data: DataFrame) -> DataFrame:
    """Turn the array `values` into MLlib's vector `features`."""
    column = F.col("values")
    vector = _package(data).functions.array_to_vector(column._jc)
    return DataFrame(data._jdf.withColumn("features", vector), data.sparkSession).drop("values")


def _package(data: DataFrame) -> Any:
    jvm: Any = data.sparkSession._jvm
    return jvm.org.apache.spark.ml


def _stage(name: str, data: DataFrame, parameters: dict[str, object]) -> Any:
    package, kind = name.split(".")
    stage = getattr(getattr(_package(data), package), kind)()
    for key, value in parameters.items():
        getattr(stage, f"set{key[0].upper()}{key[1:]}")(value)
    return stage


def _apply(stage: Any, data: DataFrame) -> DataFrame:
    return DataFrame(stage.transform(data._jdf), data.sparkSession)
