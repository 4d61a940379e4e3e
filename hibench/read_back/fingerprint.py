"""spark-submit fingerprint.py REQUEST.json ANSWER.json

Reads back what a run wrote, and sums each column up in a way that no order of rows or files changes. It runs
on the target, where nothing of ours is installed, and needs Spark 3.1.

A value has an exact part and a smooth part. The exact parts are hashed, and the hashes summed. The smooth
part holds the floating-point numbers, on a scale where 1e-9 is a change in the ninth digit. It is added to an
angle from the hash, and the sines and cosines are summed. So rounding errors barely move the sums, and a
changed value does.
"""

from __future__ import annotations

import json
import sys
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T  # noqa: N812

WHOLE_ROWS = ""
"""Stands beside the columns' names, for which values share a row."""
SCALE = 10**15
"""Sines are summed as whole numbers, so that the order of the sum does not matter either."""
FLOAT_WEIGHT = 0.01
"""Single precision has fewer digits to agree in."""
BUCKETS, ROUNDED_TO = 2048, 5
FRACTION = r"^-?\d+\.\d+(E-?\d+)?$"


class Parts(NamedTuple):
    exact: Column
    smooth: Column


def parts_of(value: Column, kind: T.DataType, has_no_types: bool = False) -> Parts:
    if isinstance(kind, (T.DoubleType, T.FloatType)):
        return _number(value, FLOAT_WEIGHT if isinstance(kind, T.FloatType) else 1)
    if isinstance(kind, T.StringType) and has_no_types:
        is_fraction = value.rlike(FRACTION)
        number = _number(F.when(is_fraction, value).cast("double"), 1)
        return Parts(F.xxhash64(F.when(is_fraction, "0.0").otherwise(value)), number.smooth)
    if isinstance(kind, T.StructType):
        return _together([parts_of(value.getField(field.name), field.dataType) for field in kind.fields])
    if isinstance(kind, T.MapType):
        entry = T.StructType().add("key", kind.keyType).add("value", kind.valueType)
        in_order = F.transform(
            F.array_sort(F.map_keys(value)), lambda key: F.struct(key.alias("key"), value[key].alias("value"))
        )
        return parts_of(in_order, T.ArrayType(entry))
    if isinstance(kind, T.ArrayType):
        return _array(value, kind.elementType)
    if isinstance(kind, T.UserDefinedType) and hasattr(F, "unwrap_udt"):
        return parts_of(F.unwrap_udt(value), kind.sqlType())
    return Parts(F.xxhash64(value.cast("string")), F.lit(0.0))


def _number(value: Column, weight: float) -> Parts:
    is_finite = F.abs(value) < float("inf")  # Spark takes NaN for larger still.
    scaled = weight * F.signum(value) * F.log1p(F.abs(value))
    return Parts(
        F.xxhash64(F.when(is_finite, "finite").otherwise(value.cast("string"))),
        F.when(is_finite, scaled).otherwise(0.0),
    )


def _array(value: Column, kind: T.DataType) -> Parts:
    exact = F.transform(value, lambda item: parts_of(item, kind).exact)
    smooth = F.transform(value, lambda item, place: F.cos(place) * parts_of(item, kind).smooth)
    total = F.aggregate(smooth, F.lit(0.0), lambda so_far, item: so_far + item)
    return Parts(F.xxhash64(exact, value.isNull()), F.coalesce(total, F.lit(0.0)))


def _together(parts: list[Parts]) -> Parts:
    """Each has a weight of its own, so that two cannot trade their values unseen."""
    weighted = (F.cos(F.lit(place)) * each.smooth for place, each in enumerate(parts))
    return Parts(F.xxhash64(F.lit(0), *(each.exact for each in parts)), reduce(add, weighted, F.lit(0.0)))


def _columns(frame: DataFrame, has_no_types: bool) -> tuple[DataFrame, dict[str, Parts]]:
    names, frame = frame.columns, frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
    columns = {
        name: parts_of(frame[place], frame.schema[place].dataType, has_no_types)
        for place, name in enumerate(names)
    }
    columns[WHOLE_ROWS] = _together([columns[name] for name in sorted(columns)])
    return frame, columns


def fingerprint(frame: DataFrame, has_no_types: bool) -> dict[str, list[int]]:
    """Returns three sums for each column, and for the rows as wholes."""
    frame, columns = _columns(frame, has_no_types)
    terms = []
    for exact, smooth in columns.values():
        angle = exact % 1000 + smooth
        terms += [exact, (F.sin(angle) * SCALE).cast("long"), (F.cos(angle) * SCALE).cast("long")]
    [totals] = frame.agg(*(F.sum(term.cast("decimal(28)")) for term in terms)).collect()
    sums = [int(total) for total in totals]
    return {name: sums[3 * place : 3 * place + 3] for place, name in enumerate(columns)}


def rows_by_bucket(frame: DataFrame, has_no_types: bool) -> list[int]:
    """Returns how many rows hash to each bucket. Equal rows are numbered, so that each falls by itself."""
    frame, columns = _columns(frame, has_no_types)
    exact, smooth = columns[WHOLE_ROWS]
    rows = frame.select(F.xxhash64(exact, F.round(smooth, ROUNDED_TO)).alias("row"))
    copy = F.row_number().over(Window.partitionBy("row").orderBy("row"))
    buckets = rows.select(F.abs(F.xxhash64("row", copy) % BUCKETS).alias("bucket"))
    counts = {row["bucket"]: row["count"] for row in buckets.groupBy("bucket").count().collect()}
    return [counts.get(bucket, 0) for bucket in range(BUCKETS)]


def read_back(spark: SparkSession, source: dict[str, Any]) -> dict[str, Any]:
    """A target that holds other rows than this run wrote cannot speak for the run."""
    if source["path"]:
        frame = spark.read.format(source["format"]).options(**source["options"]).load(source["path"])
    else:
        known = [name for name in source["tables"] if spark.catalog.tableExists(name)]
        frame = spark.table([*known, *source["tables"]][0])
    if (rows := frame.count()) not in source["rows"]:
        return {"problem": f"it holds {rows:,} rows, which are not only this run's"}
    has_no_types = source["format"] == "csv"
    buckets = rows_by_bucket(frame, has_no_types) if source["counts_rows"] else []
    return {"columns": fingerprint(frame, has_no_types), "buckets": buckets}


def main(request_file: str, answer_file: str) -> None:
    request = json.loads(Path(request_file).read_text())
    builder = SparkSession.builder.appName("sparktune output check")
    for name, value in request["settings"].items():
        builder.config(name, value)
    spark, answers = builder.getOrCreate(), []
    for source in request["sources"]:
        try:
            answers.append(read_back(spark, source))
        except Exception as error:
            answers.append({"problem": str(error).strip().partition("\n")[0]})
    Path(answer_file).write_text(json.dumps(answers))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
