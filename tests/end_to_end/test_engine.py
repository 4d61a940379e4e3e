"""`tune --engine`: what it says before any run."""

import os

import pytest

from testbed import daily_job
from testbed.recorded import log_path

ENGINE = ("tune", "--engine", "comet", "--out", "out")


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
