"""A study repeats no write unasked, names what it cut short, and compares what its runs wrote."""

import gzip
import json
import os
import signal
import subprocess
import sys

import pytest
import yaml

from agent.job.events import NightEnded
from agent.nightly.folder import open_folder
from testbed import daily_job, event_logs
from testbed.recorded import log_path
from testbed.standalone import QUICK_JVM
from tests.support.commands import journal, trials, write_study
from tests.support.processes import eventually

PARTS = "spark.sql.shuffle.partitions"
STAND_IN = """#!/bin/sh
case $* in *request.json*) echo "Error: no reading back here"; exit 1 ;; esac
echo "$*" >>launches
for word; do case $word in spark.eventLog.dir=*) logs=${word#*=file://} ;; esac; done
sed "s|OUTPUT|${word#*://}|g" log >"$logs/app-1"
[ ! -e slow ] || { touch started; sleep 60; }
"""


class Job:
    """A stand-in for spark-submit that leaves a given event log, with its last argument for OUTPUT."""

    def __init__(self, sparktune, folder):
        self.sparktune, self.folder = sparktune, folder
        daily_job.install(folder / "spark").write_text(STAND_IN)
        (folder / "etl.py").touch()

    def logs(self, text, *arguments, **keys):
        (self.folder / "log").write_text(text)
        study = {
            "target": {"spark_home": str(self.folder / "spark")},
            "workload": {"submit": ["etl.py", *arguments]},
            "budget": 3,
        }
        (self.folder / "study.yaml").write_text(yaml.safe_dump(study | keys))

    def __call__(self, command, *flags):
        out = () if command == "check" else ("--out", "out")
        return self.sparktune(command, "study.yaml", *out, *flags, cwd=self.folder)

    @property
    def launches(self):
        path = self.folder / "launches"
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture
def job(sparktune, tmp_path):
    return Job(sparktune, tmp_path)


def writing(target, mode="Append", more=()):
    line = f"{target if ':' in target else f'file:{target}'}, false, Parquet, [path={target}], {mode}, [user]"
    write = event_logs.finished_query("Execute InsertIntoHadoopFsRelationCommand", line)
    return daily_job.run({"spark.master": "local[2]"}, plan=[*write, *more])[0]


@pytest.mark.parametrize(
    ("name", "spark", "target"),
    [
        ("file_modes", "4.3", "appends to file:/lake/append, overwrites file:/lake/overwrite"),
        ("hive", "4.3", "appends to default.sales"),
        ("tables", "3.5", "creates default.created (file:/lake/tables/created)"),
        ("jdbc", "4.3", "appends to revenue"),
        ("iceberg", "3.5", "appends to lake.shop.users"),
        ("delta_rows", "3.5", "changes rows of file:/lake/delta"),
        ("stream", "4.3", "appends to file:/lake/streamed"),
        ("rdd_writes", "4.3", "foreachPartition at jobs.py"),
    ],
    ids=lambda value: value[:12],
)
def test_each_kind_of_write_stops_a_study_after_its_first_run(job, name, spark, target):
    job.logs(gzip.decompress(log_path(name, spark).read_bytes()).decode())
    done = job("tune")
    assert (done.returncode, len(job.launches)) == (2, 1)
    assert target in done.stderr


@pytest.mark.parametrize("command", ["tune", "nightly"])
def test_the_same_command_again_makes_no_run_until_the_job_is_called_repeatable(job, command):
    job.logs(writing("/tmp/scratch/revenue"), "--label", "run-{trial}", "{trial}", "/data/{trial}")
    assert [job(command).returncode for _ in range(2)] == [2, 2]
    assert len(job.launches) == 1
    assert job(command, "--repeatable").returncode == 0
    assert len(job.launches) > 2


@pytest.mark.parametrize(
    ("argument", "written"),
    [
        ("/scratch/{trial}", "file:OUTPUT/by-day"),
        ("out/{date}/run_{trial}", "file:/home/etl/OUTPUT"),
        ("--to=hdfs:///scratch/{trial}/", "hdfs://name-node:8020OUTPUT"),
    ],
)
def test_a_scratch_place_may_be_written_again_and_again(job, argument, written):
    job.logs(writing(written), argument)
    done = job("tune", "--json")
    assert (done.returncode, len(job.launches)) == (0, 3)
    assert "{trial}" in journal(job.folder / "out", "trial")[0]["outputs"][0]["target"]


@pytest.mark.parametrize("command", ["check", "tune", "nightly"])
def test_an_earlier_log_is_enough_to_refuse(job, command):
    job.logs(writing("/lake/revenue"), "/scratch/{trial}", prior="log")
    done = job(command)
    assert (done.returncode, job.launches) == (2, [])
    assert "appends to file:/lake/revenue" in done.stderr


def test_an_earlier_runs_target_may_have_been_sent_to_a_scratch_place_since(job):
    events = [json.loads(line) for line in writing("/lake/revenue").splitlines()]
    line = "org.apache.spark.deploy.SparkSubmit etl.py /lake/revenue"
    events[1]["System Properties"] = {"sun.java.command": line}
    job.logs(event_logs.as_text(events), "/scratch/{trial}")
    assert job("check", "--prior", "log").returncode == 0


def test_a_shell_line_that_starts_spark_shows_no_writes_and_so_runs_once(sparktune, tmp_path):
    study = write_study(tmp_path, "echo ran >>launches; echo 'INFO SparkContext: Running Spark version 4'")
    done = sparktune("tune", study, "--out", tmp_path / "out")
    assert (done.returncode, (tmp_path / "launches").read_text()) == (2, "ran\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_write_that_was_cut_short_is_named_and_not_made_again(job, stop):
    unfinished = writing("/lake/revenue", "Overwrite").splitlines(keepends=True)[:4]
    job.logs("".join(unfinished))
    (job.folder / "slow").touch()
    line = [sys.executable, "-m", "agent", "tune", "study.yaml", "--out", "out"]
    with subprocess.Popen(line, cwd=job.folder, stderr=subprocess.PIPE, text=True) as tuning:
        assert eventually((job.folder / "started").exists, 60)
        tuning.send_signal(stop)
        said = tuning.stderr.read() if stop == signal.SIGINT else ""
    again = job("tune")
    assert (again.returncode, len(job.launches)) == (2, 1)
    assert "may have left file:/lake/revenue empty or half written" in (said or again.stderr)


def test_the_baseline_is_given_nothing_that_the_user_did_not_set(job):
    job.logs(daily_job.run({"spark.master": "local[2]"})[0], budget=1)
    assert job("tune").returncode == 0
    tuned = [name for name in trials(job.folder / "out")[0] if name.startswith("spark.")]
    assert PARTS in tuned
    assert [name for name in tuned if name in job.launches[0]] == []
    assert job.sparktune("nightly", "study.yaml", "--out", "nights", cwd=job.folder).returncode == 0
    assert json.loads(job.sparktune("flags", job.folder / "nights/current.conf", "--json").stdout) == {}


@pytest.mark.parametrize(
    ("node", "line", "moved_by"),
    [("Project", "[rand(42) AS draw#1]", []), ("MapInPandas", "<lambda>(user#1)", ["tune"])],
)
def test_a_study_holds_what_moves_rows_and_a_night_also_where_the_log_cannot_show(job, node, line, moved_by):
    plan = event_logs.finished_query(node, line)
    job.logs(daily_job.run({"spark.master": "local[2]"}, plan=plan)[0], budget=4)
    moved = []
    for command in ("tune", "nightly"):
        before = len(job.launches)
        done = job.sparktune(command, "study.yaml", "--out", command, cwd=job.folder)
        if any(PARTS in launch for launch in job.launches[before:]):
            moved.append(command)
        else:
            assert "--allow-repartitioning" in done.stdout + done.stderr
    assert moved == moved_by


def test_a_night_takes_back_a_promotion_that_moves_the_rows_of_a_seeded_job(job):
    job.logs(daily_job.run({"spark.master": "local[2]"})[0], budget=1)
    assert job("nightly").returncode == 0
    with open_folder(job.folder / "out") as folder:
        promoted = {"config": folder.latest.config | {PARTS: 8}, "changes": {PARTS: 8}}
        folder.record(NightEnded(night=folder.night(None, folder.latest.time, "promoted", "", **promoted)))
    seeded = event_logs.finished_query("Project", "[rand(42) AS draw#1]")
    job.logs(daily_job.run({"spark.master": "local[2]", PARTS: "8"}, plan=seeded)[0], budget=1)
    (job.folder / "log").write_text((job.folder / "log").read_text().replace(f',"{PARTS}":"8"', ""))
    night = json.loads(job("nightly", "--json").stdout)
    assert (night["action"], night["config"][PARTS]) == ("rolled-back", 200)
    assert "rand()" in night["note"]


REAL_JOB = """
import sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
planted = int(spark.conf.get("spark.sql.shuffle.partitions")) == 3
spent = f"id / 7 + IF({planted} AND id = 5, 0.01, 0) AS spent"
orders = spark.range(6000).selectExpr("id % 300 AS day", spent)
orders.groupBy("day").sum("spent").toDF("day", "revenue").write.mode("append").csv(sys.argv[1], header=True)
spark.stop()
"""


def tune_for_real(sparktune, folder, *flags):
    (folder / "job.py").write_text(REAL_JOB)
    line = ["--master", "local[2]", "job.py", "revenue"]
    return sparktune("tune", *flags, "--", *line, cwd=folder, env=os.environ | QUICK_JVM)


@pytest.mark.spark
def test_a_table_that_real_spark_appends_to_keeps_one_runs_rows(sparktune, tmp_path):
    done = tune_for_real(sparktune, tmp_path)
    assert (done.returncode, f"appends to file:{tmp_path}/revenue" in done.stderr) == (2, True)
    assert sum(len(part.read_text().splitlines()) - 1 for part in tmp_path.glob("revenue/*.csv")) == 300


@pytest.mark.spark
@pytest.mark.slow
def test_a_cent_more_in_one_row_is_caught_on_real_spark(sparktune, tmp_path):
    space = {PARTS: {"choices": [200, 3], "default": 200}}
    # Without the limit, a busy machine can have the run with the planted cent cut off as too slow.
    study = {"space": space, "budget": 3, "limits": {"time": "10m"}}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    done = tune_for_real(sparktune, tmp_path, "study.yaml", "--repeatable", "--json")
    result = json.loads(done.stdout)
    assert (result["output"], result["changes"]) == ("differs", []), done.stderr
    assert "revenue differs in column revenue" in result["output_note"]
    assert "differs in column revenue" in (tmp_path / "sparktune-study/report.html").read_text()
