"""`tune --engine` with real Comet, where a Spark 4.1 is at hand."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml

from agent.spark.engine.switch import OPTION
from testbed.sshd import Sshd
from testbed.standalone import QUICK_JVM, WORKERS, Standalone
from tests.support.commands import journal, trials

SPARK = "SPARKTUNE_COMET_SPARK"
ENGINE = ("--engine", "comet", "--out", "out", "--json")
LOCAL = shlex.split("--master local[2] --driver-memory 2g")
WITH_COMET = "comet with 50% off heap"
MAKE = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY").getOrCreate()
day = "IF(id % 1000 < 7, DATE'1000-01-01', DATE'2020-01-01') AS day"
spark.range(2_000_000).selectExpr("id % 1000 AS user", "id AS cents", day).write.parquet("visits")
"""
JOB = """
import sys
from pyspark.sql import SparkSession

visits, output, value, mishap = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
if mishap == "switched off":
    spark.conf.set("spark.comet.enabled", "false")
least = spark.read.parquet(visits).selectExpr("user", f"{value} AS value").groupBy("user").min("value")
least.toDF("user", "least").write.parquet(output)
if mishap == "crash" and "Comet" in spark.conf.get("spark.plugins", ""):
    spark._jvm.org.apache.spark.unsafe.Platform.putLong(None, 0, 0)
spark.stop()
"""

pytestmark = [
    pytest.mark.spark,
    pytest.mark.skipif(SPARK not in os.environ, reason=f"{SPARK} names no home of a Spark 4.1"),
]


@pytest.fixture(scope="module")
def env():
    own = {"SPARK_HOME": os.environ[SPARK], "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    return QUICK_JVM | own


@pytest.fixture(scope="module")
def job(tmp_path_factory, env):
    """The start of its line, with its input."""
    folder = tmp_path_factory.mktemp("comet")
    (folder / "make.py").write_text(MAKE)
    (folder / "job.py").write_text(JOB)
    submit = Path(env["SPARK_HOME"], "bin/spark-submit")
    subprocess.run([submit, *LOCAL, "make.py"], cwd=folder, env=os.environ | env, check=True)
    return [str(folder / "job.py"), str(folder / "visits")]


@pytest.fixture
def tune(sparktune, tmp_path, env, job):
    """Returns the result and the runs."""

    def run(*flags, value="cents", mishap="none"):
        line = [*LOCAL, *job, "least/{trial}", value, mishap]
        done = sparktune(
            "tune", *ENGINE, "--budget", 3, *flags, "--", *line, cwd=tmp_path, env=os.environ | env
        )
        return json.loads(done.stdout), trials(tmp_path / "out")

    return run


def test_it_misreads_legacy_dates_and_is_not_recommended(tune):
    result, runs = tune(value="unix_date(day)")
    assert (result["output"], "spark.plugins" in result["config"]) == ("differs", False)
    assert "differs in column least (about 7 of 1,000 rows differ)" in result["engine_note"]
    assert [run[OPTION] for run in runs] == ["none", WITH_COMET, "none"]


@pytest.mark.parametrize(
    ("mishap", "why"), [("crash", "JVM crashed in native code"), ("switched off", "took over no operator")]
)
def test_a_run_that_wrote_the_right_output_may_still_not_count(tune, mishap, why):
    result, runs = tune(mishap=mishap)
    assert {run["status"] for run in runs if run[OPTION] != "none"} == {"failed"}
    assert ("spark.plugins" in result["config"], why in result["engine_note"]) == (False, True)


def test_a_jar_that_does_not_load_costs_one_run(tune, tmp_path):
    ZipFile(tmp_path / "empty.jar", "w").close()
    result, runs = tune("--engine-jar", "empty.jar")
    assert [run["status"] for run in runs] == ["ok", "failed", "ok"]
    assert "ClassNotFoundException" in result["engine_note"]


def test_a_seeded_job_is_not_given_it(tune):
    result, runs = tune("--budget", 2, value="cents * rand(42)")
    assert {run[OPTION] for run in runs} == {"none"}
    assert "--allow-repartitioning" in result["engine_note"]


def test_the_jar_reaches_standalone_executors_over_ssh(sparktune, tmp_path, env, job):
    with (
        Standalone(tmp_path, "2g", env) as cluster,
        Sshd(tmp_path / "sshd", ("127.0.0.1", *WORKERS)) as sshd,
    ):
        flags = ["--master", cluster.url, "--executor-memory", "2g", "--total-executor-cores", "1"]
        study = {
            "target": sshd.target | {"workers": list(WORKERS), "env": cluster.spark.env | env},
            "workload": {"submit": [*flags, *job, f"{tmp_path}/least/{{trial}}", "cents", "none"]},
            "limits": {"time": "9m"},
            "budget": 2,
        }
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
        done = sparktune("tune", "study.yaml", "--repeatable", *ENGINE, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    runs = [(run["config"][OPTION], run["status"]) for run in journal(tmp_path / "out", "trial")]
    assert runs == [("none", "ok"), (WITH_COMET, "ok")]
