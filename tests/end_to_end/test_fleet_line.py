"""`run --fleet`, its drop-in spark-submit and its controls as programs, over a stand-in for Spark."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from sparkbasics.arguments import SubmitLine, conf_flags
from testbed import daily_job

HEAP, PARTITIONS = "spark.executor.memory", "spark.sql.shuffle.partitions"
OWN = daily_job.OWN | {PARTITIONS: "200", "spark.eventLog.enabled": "true"}
OVERWRITE = "file:/lake/sales, false, Parquet, [path=/lake/sales], Overwrite, [id]"
EXAMPLE = Path(__file__).parents[2] / "examples/fleet-policy.yaml"

pytestmark = pytest.mark.usefixtures("own_cache")


class Site:
    def __init__(self, folder, sparktune):
        self.folder, self.root, self.sparktune = folder, folder / "root", sparktune
        self.real, self.policy = daily_job.install(folder / "spark"), folder / "policy.yaml"
        self.policy.write_text("objective: cost")
        (folder / "logs").mkdir()
        sparktune(
            "drop-in", "--fleet", self.root, self.policy, "--out", folder / "bin", "--spark-submit", self.real
        )

    def submit(self, name="etl.py", own=(), program=None, **env):
        """Returns how it ended, and the settings of each launch."""
        launches = self.folder / "launches"
        launches.write_text("")
        flags = conf_flags(OWN | {"spark.eventLog.dir": str(self.folder / "logs")} | dict(own))
        command = [program or self.folder / "bin/spark-submit", *flags, name, "1", launches]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=os.environ | env)
        return done, [
            SubmitLine.parse(json.loads(line)).settings() for line in launches.read_text().splitlines()
        ]

    def is_tuned(self, name="etl.py"):
        done, [settings] = self.submit(name)
        assert (done.returncode, done.stdout) == (0, "the answer\n")
        return settings[HEAP] != OWN[HEAP] or settings[PARTITIONS] != OWN[PARTITIONS]

    def control(self, *words):
        return self.sparktune(words[0], "--fleet", self.root, *words[1:])


@pytest.fixture
def site(tmp_path, sparktune):
    return Site(tmp_path, sparktune)


def test_from_past_logs_to_a_tuned_fleet_its_statement_and_back_out(site):
    for name in ("etl.py", "late.py"):
        site.submit(name, program=site.real)
    assert [site.is_tuned(name) for name in ("etl.py", "new.py", "new.py")] == [True, False, True]
    found = json.loads(site.control("status", "--json").stdout)
    assert sorted((job["name"], job["runs"]) for job in found["jobs"]) == [("etl.py", 1), ("new.py", 2)]
    assert found["totals"].keys() >= {
        "saved_cost",
        "saved_seconds",
        "saved_cost_interval",
        "saved_seconds_interval",
    }

    site.control("revert", "--job", "new.py")
    assert [site.is_tuned(name) for name in ("etl.py", "new.py")] == [True, False]
    site.control("revert")
    assert [site.is_tuned(name) for name in ("etl.py", "late.py")] == [False, False]
    assert site.control("status").stdout.startswith("Reverted")
    shutil.rmtree(site.root / "switch")
    assert not site.is_tuned()
    site.control("revert", "--resume")
    assert [site.is_tuned(name) for name in ("etl.py", "new.py")] == [True, False]


def test_a_revert_holds_on_this_machine_while_the_root_is_away(site):
    assert [site.is_tuned() for _ in range(3)] == [False, True, True]
    site.root.rename(site.folder / "away")
    site.root.write_text("not a folder")
    assert site.control("revert").returncode == 2
    assert not site.is_tuned()


def test_a_change_waits_for_the_approval_that_the_statement_prints(site):
    site.policy.write_text("objective: time\nproduction: {require_approval: true}")
    for _ in range(4):
        site.submit()
    [job] = json.loads(site.control("status", "--json").stdout)["jobs"]
    command = ("approve", "--job", job["id"], job["pending"]["change"])
    assert " ".join(command[1:]) in site.control("status").stdout
    assert site.control(*command).stdout.startswith("Approved")


@pytest.mark.parametrize(
    ("write", "heaps"), [(OVERWRITE, ["1g", "2g"]), (OVERWRITE.replace("Overwrite", "Append"), ["1g"])]
)
def test_a_job_is_started_again_only_if_its_writes_are_repeatable(site, write, heaps):
    done, launches = site.submit(own={HEAP: "1g"}, DAILY_SIZE="2", DAILY_WRITE=write)
    assert [each[HEAP] for each in launches] == heaps
    assert (done.returncode, "died of memory" in done.stderr) == (0 if len(heaps) > 1 else 1, True)


@pytest.mark.parametrize(
    ("death", "raised"),
    [
        (daily_job.OUT_OF_MEMORY, [{"spark.driver.memory": "2g"}]),
        (
            "AM Container for appattempt_1 exited with  exitCode: -104",
            [{"spark.driver.memoryOverhead": "1g"}],
        ),
        ("KeyError: 'day'", []),
    ],
    ids=["heap", "container", "other"],
)
def test_a_driver_whose_lack_of_memory_only_its_output_shows_is_started_again(site, death, raised):
    done, (_, *retries) = site.submit(DAILY_DEATH=death, DAILY_WRITE=OVERWRITE)
    assert [{name: each[name] for name in each if "driver.memory" in name} for each in retries] == raised
    assert (done.returncode, death in done.stderr) == (0 if raised else 1, True)


def test_both_streams_reach_one_file_in_the_order_written(site):
    site.real.write_text("#!/bin/sh\nfor n in $(seq 500); do echo out $n; echo err $n >&2; done\n")
    with (site.folder / "both").open("w") as both:
        subprocess.run(
            [site.folder / "bin/spark-submit", "etl.py"], stdout=both, stderr=both, cwd=site.folder
        )
    written = "".join(f"out {n}\nerr {n}\n" for n in range(1, 501))
    assert written in (site.folder / "both").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "--version",
        "--kill driver-1 --master spark://head:7077",
        "--name PySparkShell pyspark-shell-main",
        "--class org.apache.spark.repl.Main spark-shell",
        "--class org.apache.spark.sql.hive.thriftserver.HiveThriftServer2 server.jar",
        "--conf spark.sql.streaming.checkpointLocation=/c stream.jar",
        "stream.py",
        "--conf spark.sparktune.trial=7 etl.py",
    ],
)
def test_shells_streams_and_servers_pass_through_untouched(site, line):
    (site.folder / "stream.py").write_text("spark.readStream.load()")
    site.real.write_text('#!/bin/sh\necho "$PPID $*"; read typed; echo "$typed"; exit 7\n')
    command = [site.folder / "bin/spark-submit", *line.split()]
    done = subprocess.run(command, input="typed\n", capture_output=True, text=True, cwd=site.folder)
    assert (done.returncode, done.stdout, done.stderr) == (7, f"{os.getpid()} {line}\ntyped\n", "")
    assert not site.root.exists()


def test_the_job_runs_whatever_is_wrong_on_our_side(site):
    site.policy.write_text("objective: [")
    assert not site.is_tuned()
    site.policy.unlink()
    assert not site.is_tuned()
    drop_in = site.folder / "bin/spark-submit"
    drop_in.write_text(drop_in.read_text().replace("-m agent", "-m uninstalled"))
    assert not site.is_tuned()


def test_the_drop_in_replaces_no_other_spark_submit_and_takes_the_example_policy(site):
    before = site.real.read_text()
    assert site.control("drop-in", "--out", site.real.parent).returncode == 2
    assert site.real.read_text() == before
    assert (
        site.control("drop-in", EXAMPLE, "--out", site.folder / "bin", "--spark-submit", site.real).returncode
        == 0
    )


def test_a_platform_names_its_job(site):
    for day in range(2):
        today = json.loads(site.control("suggest", "--job", "Daily sales", "--json").stdout)
        assert bool(today["config"]) == bool(day)
        (site.folder / "log").write_text(daily_job.run(OWN | today["conf"])[0])
        site.control("record", "--job", "Daily sales", "--run", today["run"], "--log", site.folder / "log")
    assert json.loads(site.control("status", "--job", "Daily sales", "--json").stdout)["runs"] == 2


@pytest.mark.parametrize(
    "words", [("suggest",), ("revert", "--job", "nobody"), ("status",), ("status", "--month", "December")]
)
def test_a_wrong_call_is_one_error(site, words):
    done = site.control(*words)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
