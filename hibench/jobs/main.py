"""Make a built-in workload's input, or run the workload on it."""

from __future__ import annotations

import argparse
from importlib import import_module
from typing import Any

from pyspark.sql import SparkSession

from hibench.jobs import NAMES, SCALES


def generate(spark: SparkSession, name: str, scale: str, folder: str) -> None:
    files, marker = _locate(spark, f"{folder}/_SUCCESS")
    if files.exists(marker):
        return
    job = import_module(f"hibench.jobs.{name}")
    job.generate(spark, job.SIZES[scale]).write.parquet(folder, mode="overwrite", compression="snappy")
    files.create(marker).close()  # Some sites turn Hadoop's own marker off.


def run(spark: SparkSession, name: str, scale: str, folder: str) -> None:
    job = import_module(f"hibench.jobs.{name}")
    size = job.SIZES[scale]
    job.check(job.solve(spark.read.parquet(folder), size), size)


def _locate(spark: Any, location: str) -> tuple[Any, Any]:
    """Hadoop's file system and path for a location, resolved as Spark resolves it."""
    path = spark._jvm.org.apache.hadoop.fs.Path(location)
    return path.getFileSystem(spark._jsc.hadoopConfiguration()), path


def main() -> None:
    actions = {"generate": generate, "run": run}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("scale", choices=SCALES)
    parser.add_argument("folder", help="the input's path or URI, which every executor must reach")
    given = parser.parse_args()
    with SparkSession.builder.getOrCreate() as spark:
        actions[given.action](spark, given.name, given.scale, given.folder)
        files, path = _locate(spark, given.folder)
        print(f"input bytes: {files.getContentSummary(path).getLength()}", flush=True)


if __name__ == "__main__":
    main()
