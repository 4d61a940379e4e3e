"""Studies on a real standalone cluster behind a real sshd. The tests share it, and the last stop it."""

import json
import signal
import subprocess
import sys
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
import yaml

from testbed.sshd import Sshd
from testbed.standalone import WORKERS, Standalone
from tests.support.commands import journal, start_tuning, trials
from tests.support.processes import eventually, running

pytestmark = pytest.mark.spark

JOB = """
import sys
from contextlib import suppress
from pyspark import SparkContext
from helper import act

with SparkContext() as spark:
    action = sys.argv[2].split(",")[int(sys.argv[1]) - 1]
    with suppress(Exception if action == "fail-quietly" else ()):
        spark.parallelize([action], 1).map(act).collect()
"""
HELPER = """
import time

def act(action):
    if action == "fail-quietly":
        raise ValueError("no such customer")
    time.sleep(500 * (action == "hang"))
    return bytes(600 * 2**20 * (action == "outgrow"))
"""
SLEEPS = """
import os, time

driver = os.getppid()
open(__file__ + ".began", "w").close()
while os.path.exists(__file__) and os.getppid() == driver:
    time.sleep(0.2)
"""
# A standalone master takes only JVM programs in cluster mode. This class of Spark's is one that runs Python.
IN_CLUSTER = ["--deploy-mode", "cluster", "--class", "org.apache.spark.deploy.PythonRunner"]


class Site:
    def __init__(self, folder, cluster, sshd):
        self.cluster, self.sshd = cluster, sshd
        self.history, self.conf = folder / "history", folder / "conf"
        self.history.mkdir()
        self.conf.mkdir()
        (self.conf / "spark-defaults.conf").write_text(
            f"spark.master {cluster.url}\nspark.eventLog.enabled true\nspark.eventLog.dir {self.history}\n"
            "spark.driver.memory 600m\nspark.executor.memory 600m\nspark.task.maxFailures 1\n"
            "spark.cores.max 1\nspark.ui.enabled false\n"
        )
        self.env = cluster.spark.env | {"SPARK_CONF_DIR": str(self.conf), "PYSPARK_PYTHON": sys.executable}

    def study(self, folder, workload, **keys):
        (folder / "job.py").write_text(JOB)
        (folder / "helper.py").write_text(HELPER)
        study = {
            "target": self.sshd.target | {"workers": list(WORKERS), "env": self.env},
            "workload": {"repeatable": True, **workload},
            "space": {"spark.locality.wait": {"low": "1s", "high": "9s"}},
            "strategy": "rs",
            "limits": {"time": "9m"},  # So that no run is cut off on a busy machine.
        }
        (folder / "study.yaml").write_text(yaml.safe_dump(study | keys))
        return folder / "study.yaml", folder / "out"

    def assert_clean(self):
        assert not running(self.sshd.tmp)
        assert not list(self.sshd.tmp.iterdir())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with Standalone(folder) as cluster, Sshd(folder / "sshd", ("127.0.0.1", *WORKERS), banner=True) as sshd:
        yield Site(folder, cluster, sshd)


def users_job(actions):
    return {"submit": ["--py-files", "helper.py", "job.py", "{trial}", actions]}


@pytest.mark.slow
def test_a_builtin_workload_is_tuned_and_an_executor_too_large_is_never_tried(site, sparktune, tmp_path):
    space = {"spark.executor.memory": {"choices": ["600m", "2g"]}}
    study, out = site.study(tmp_path, {"builtin": "terasort", "scale": "tiny"}, space=space, budget=2)
    done = sparktune("tune", study, "--out", out, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["config"] == {"spark.executor.memory": "600m"}
    assert "is tried with 600m instead of 600m and 2g" in done.stderr

    baseline, again = trials(out)
    assert (baseline["status"], again["status"]) == ("ok", "ok")
    assert all(
        float(baseline[name]) > 0 for name in ("input_bytes", "csr_cpu_s", "cpu_share", "peak_heap_mib")
    )
    assert set(journal(out, "trial")[0]["nodes"]) == set(WORKERS)
    site.assert_clean()


@pytest.fixture(scope="module")
def jar(tmp_path_factory):
    path = tmp_path_factory.mktemp("jar") / "empty.jar"
    ZipFile(path, "w").close()
    return str(path)


def test_a_driver_that_fails_in_the_cluster_fails_its_run(site, sparktune, jar, tmp_path):
    (tmp_path / "fails.py").write_text("import pyspark\npyspark.SparkContext().stop()\nraise SystemExit(1)")
    study, out = site.study(tmp_path, {"submit": [*IN_CLUSTER, jar, str(tmp_path / "fails.py"), ""]})
    before = set(site.history.iterdir())
    done = sparktune("tune", study, "--out", out)
    assert done.returncode == 3
    assert "is FAILED (despite exit code 0)" in done.stderr
    [for_history_server] = set(site.history.iterdir()) - before
    assert (out / "logs/trial-001" / for_history_server.name).exists()


@pytest.fixture(scope="class")
def strangers_driver(site, jar, tmp_path_factory):
    script = tmp_path_factory.mktemp("stranger") / "sleeps.py"
    script.write_text(SLEEPS)
    line = [site.cluster.spark.submit, "-c", "spark.master.rest.enabled=false", *IN_CLUSTER, jar, script, ""]
    env = site.env | {"PATH": "/usr/bin:/bin", "SPARK_LOCAL_IP": "127.0.0.1"}
    subprocess.run(line, env=env, check=True, capture_output=True)
    eventually(site.cluster.launched)
    yield site.cluster.wait_for(lambda state: state["activedrivers"])[0]["id"]
    script.unlink()
    site.cluster.wait_for(lambda state: not state["activedrivers"])


class TestStopping:
    @pytest.mark.parametrize("mode", ["client", "cluster"])
    def test_ctrl_c_kills_our_application_and_no_one_elses(self, site, strangers_driver, jar, tmp_path, mode):
        (tmp_path / "sleeps.py").write_text(SLEEPS)
        in_cluster = {"submit": [*IN_CLUSTER, jar, str(tmp_path / "sleeps.py"), ""]}
        strangers = set(site.cluster.launched())
        tuning = start_tuning(*site.study(tmp_path, in_cluster if mode == "cluster" else users_job("hang")))
        began = {
            "client": lambda: set(site.cluster.launched()) - strangers,
            "cluster": (tmp_path / "sleeps.py.began").exists,
        }[mode]
        eventually(lambda: began() or tuning.poll() is not None, 180)
        tuning.send_signal(signal.SIGINT)
        _, errors = tuning.communicate(timeout=180)
        assert tuning.returncode == 130, errors

        site.cluster.wait_for(lambda state: state["coresused"] == 1 and not state["activeapps"])
        assert [driver["id"] for driver in site.cluster.state()["activedrivers"]] == [strangers_driver]
        eventually(lambda: set(site.cluster.launched()) == strangers)
        site.assert_clean()


@pytest.fixture(scope="class")
def study(site, tmp_path_factory):
    """Four runs that go differently, and then the master stops."""
    workload = users_job("work,outgrow,fail-quietly,work,work,work")
    study, out = site.study(tmp_path_factory.mktemp("study"), workload, budget=6)
    before = set(site.history.iterdir())
    tuning = start_tuning(study, out)
    eventually(lambda: len(journal(out, "trial")) == 4 or tuning.poll() is not None, 500)
    site.cluster.stop_master()
    _, errors = tuning.communicate(timeout=180)
    logs = set(site.history.iterdir()) - before
    return SimpleNamespace(out=out, exit_code=tuning.returncode, errors=errors, history=logs)


class TestAUsersJob:
    def test_it_is_tuned_with_counters_from_the_workers(self, study):
        for trial in journal(study.out, "trial")[0], journal(study.out, "trial")[3]:
            assert trial["status"] == "ok", trial["reason"]
            assert set(trial["nodes"]) == set(WORKERS)

    def test_the_history_server_gets_every_log(self, study):
        kept = {path.name for path in study.out.glob("logs/*/*") if path.name != "output.log"}
        assert len(kept) == 4
        assert kept <= {path.name for path in study.history}

    def test_an_executor_out_of_memory_is_named(self, study):
        assert trials(study.out)[1]["reason"].startswith("Out of memory")

    def test_a_job_that_fails_but_exits_0_is_not_ok(self, study):
        trial = trials(study.out)[2]
        assert trial["status"] == "failed"
        assert "no such customer" in trial["reason"]

    def test_the_masters_end_stops_the_study_and_costs_no_run(self, site, study):
        assert study.exit_code == 3
        assert f"The master {site.cluster.url} cannot be reached" in study.errors
        assert len({launch["run_id"] for launch in journal(study.out, "launch")}) == 5
        assert len(trials(study.out)) == 4
        site.assert_clean()
        eventually(lambda: not site.cluster.launched())
