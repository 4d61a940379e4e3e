"""`tune --engine`: what it says before any run, and real Comet where a Spark 4.1 is at hand."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from testbed import daily_job
from testbed.recorded import log_path
from testbed.standalone import QUICK_JVM
from tests.support.commands import trials

SPARK = "SPARKTUNE_COMET_SPARK"
ENGINE = ("tune", "--engine", "comet", "--out", "out")
DATES = """
import sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
if sys.argv[1] == "make":
    day = "IF(id % 1000 < 7, DATE'1000-01-01', DATE'2020-01-01') AS day"
    spark.range(2_000_000).selectExpr("id % 1000 AS user", day).write.parquet("visits")
else:
    firsts = spark.read.parquet("visits").groupBy("user").agg({"day": "min"})
    firsts.toDF("user", "first").write.parquet(sys.argv[1])
spark.stop()
"""


@pytest.fixture
def stand_in(sparktune, tmp_path):
    """Tunes under a Spark of some version whose every launch fails, and returns what was launched."""

    def tune(*flags, version="4.1.0", source="", line=()):
        daily_job.install(tmp_path / "spark").write_text('#!/bin/sh\necho "$*" >>launches\nexit 1\n')
        (jars := tmp_path / "spark/jars").mkdir()
        (jars / f"spark-core_2.13-{version}.jar").touch()
        (tmp_path / "etl.py").write_text(source)
        (tmp_path / "comet.jar").touch()
        (tmp_path / "launches").touch()
        env = os.environ | {"SPARK_HOME": str(tmp_path / "spark")}
        done = sparktune(*flags, "--", *line, "etl.py", cwd=tmp_path, env=env)
        return done, (tmp_path / "launches").read_text().splitlines()

    return tune


@pytest.mark.parametrize(
    ("flags", "job", "why"),
    [
        (ENGINE, {"version": "4.3.0"}, "no Comet, a native engine, for Spark 4.3"),
        ((*ENGINE, "--engine-jar", "comet-spark-spark3.5_2.12-1.2.0.jar"), {}, "the target has 4.1 and 2.13"),
        ((*ENGINE, "--engine-jar", "absent.jar"), {}, "no such file"),
        (
            ENGINE,
            {"line": ["--conf", "spark.plugins=com.nvidia.spark.SQLPlugin"]},
            "already runs under RAPIDS",
        ),
        (ENGINE, {"line": ["--driver-memory", "600m"]}, "too little to divide"),
        (("tune", "--engine", "velox"), {}, "can be tried are: comet"),
        (("tune", "--engine-jar", "comet.jar"), {}, "Add --engine comet"),
    ],
    ids=["4.3", "other jar", "no jar", "has one", "small heap", "unknown", "jar alone"],
)
def test_what_cannot_work_is_said_before_anything_starts(stand_in, flags, job, why):
    done, launches = stand_in(*flags, **job)
    assert (done.returncode, launches) == (2, [])
    assert why in done.stderr


@pytest.mark.parametrize(
    ("source", "why"),
    [("sc.textFile(path).count()", "looks like an RDD job"), ("@F.udf\ndef f(): ...", "has Python UDFs")],
)
def test_a_job_that_may_stay_in_spark_is_told_so_before_its_first_run(stand_in, source, why):
    done, _ = stand_in(*ENGINE, "--engine-jar", "comet.jar", source=source)
    assert done.stderr.index(why) < done.stderr.index("fails with today's settings")


def test_the_jar_is_fetched_by_the_jobs_own_maven_settings(stand_in):
    done, [launch] = stand_in(*ENGINE, line=["--repositories", "file:///mirror"])
    assert "spark.jars.repositories=file:///mirror" in launch
    assert "--packages org.apache.datafusion:comet-spark-spark4.1_2.13:" in launch
    assert "could not fetch" in done.stderr


def test_nothing_is_fetched_without_the_flag(stand_in):
    _, [launch] = stand_in("tune", "--out", "out")
    assert "comet" not in launch


def test_an_append_under_comet_is_not_run_again(stand_in):
    done, launches = stand_in(
        "tune", "--prior", log_path("under_comet", "4.1"), "--out", "out", line=["--name", "under_comet"]
    )
    assert (done.returncode, launches) == (2, [])
    assert "appends to file:/lake/drawn" in done.stderr


@pytest.mark.spark
@pytest.mark.skipif(SPARK not in os.environ, reason=f"{SPARK} names no home of a Spark 4.1")
def test_real_comet_misreads_legacy_dates_and_is_not_recommended(sparktune, tmp_path):
    home = os.environ[SPARK]
    env = (
        os.environ
        | QUICK_JVM
        | {"SPARK_HOME": home, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    )
    (tmp_path / "dates.py").write_text(DATES)
    line = shlex.split("--master local[2] --driver-memory 2g dates.py")
    subprocess.run([Path(home, "bin/spark-submit"), *line, "make"], cwd=tmp_path, env=env, check=True)
    done = sparktune(*ENGINE, "--budget", 3, "--json", "--", *line, "first/{trial}", cwd=tmp_path, env=env)
    result = json.loads(done.stdout)
    assert (result["output"], "spark.plugins" in result["config"]) == ("differs", False)
    assert "differs in column first (about 7 of 1,000 rows differ)" in result["engine_note"]
    assert [trial["engine"] for trial in trials(tmp_path / "out")] == [
        "none",
        "comet with 50% off heap",
        "none",
    ]
