"""A small job on real Kubernetes, each of whose runs does as it is told."""

import os
import shutil

import yaml

from testbed.standalone import QUICK_JVM
from tests.support.commands import start_tuning
from tests.support.processes import eventually, running

JOB = """
import pathlib, sys, time
from pyspark import SparkContext

def act(action, began=sys.argv[1]):
    pathlib.Path(began).touch()
    if action == "fail":
        raise ValueError("no such customer")
    if action == "hang":
        time.sleep(500)
    if action == "outgrow":
        return len(b"x" * 2**31)

with SparkContext() as spark:
    actions = pathlib.Path(sys.argv[2]).read_text().split()
    spark.parallelize([actions[min(int(sys.argv[3]), len(actions)) - 1]], 1).map(act).collect()
"""
SMALL = {"spark.driver.memory": "600m", "spark.executor.memory": "600m", "spark.task.maxFailures": "1"}
CARRIED = ("KUBECONFIG", "PATH", "SPARK_HOME", "SPARK_LOCAL_IP")
MODES = ("client", "cluster")


class Site:
    def __init__(self, namespace, sshd, folder):
        self.namespace, self.sshd, self.folder, self.out = namespace, sshd, folder, folder / "out"
        self.began, self._actions = namespace.folder / "began", namespace.folder / "actions"
        self._started = []
        (folder / "job.py").write_text(JOB)
        self.will("work")

    def will(self, *actions):
        """One for each trial, and the last for any more."""
        self._actions.write_text(" ".join(actions))

    def line(self, mode, settings=(), trial="{trial}"):
        quick = QUICK_JVM["JAVA_TOOL_OPTIONS"]
        jvm = {f"spark.{role}.extraJavaOptions": quick for role in ("driver", "executor")}
        conf = self.namespace.settings | SMALL | jvm | dict(settings)
        flags = [f"--conf={name}={value}" for name, value in conf.items()]
        return [f"--deploy-mode={mode}", *flags, "job.py", str(self.began), str(self._actions), trial]

    def study(self, mode, *, ssh=False, settings=(), workload=(), **keys):
        env = QUICK_JVM | {name: os.environ[name] for name in CARRIED if name in os.environ}
        study = {
            "target": {"env": env} | (self.sshd.target if ssh else {}),
            "workload": {"submit": self.line(mode, settings), "repeatable": True, **dict(workload)},
            "space": {"spark.locality.wait": {"low": "1s", "high": "9s"}},
            "strategy": "rs",
            "budget": 2,
            "limits": {"time": "9m"},  # So that no run is cut off on a busy machine.
        }
        (self.folder / "study.yaml").write_text(yaml.safe_dump(study | keys))
        return self.folder / "study.yaml"

    def tune_until(self, study, condition):
        self._started.append(tuning := start_tuning(study, self.out))
        eventually(lambda: condition() or tuning.poll() is not None, 240)
        assert tuning.poll() is None, tuning.communicate()
        return tuning

    def pods(self, label="spark-role"):
        return {
            pod["metadata"]["name"]: pod["status"]["phase"] for pod in self.namespace.get("pods", "-l", label)
        }

    def assert_clean(self):
        eventually(lambda: not self.namespace.get("pods,services,configmaps", "-l", "spark-app-selector"), 90)
        assert not list(self.namespace.uploads.iterdir())
        assert not list(self.namespace.history.glob(".sparktune*"))
        assert not list(self.sshd.tmp.iterdir())
        assert not running(self.began)

    def clear(self):
        """So that one failure does not fail the tests after it."""
        for tuning in self._started:
            tuning.terminate()
            tuning.wait()
        self.namespace.kubectl("delete", "pods", "--all", "--grace-period=1")
        self.began.unlink(missing_ok=True)
        for folder in (self.namespace.uploads, self.namespace.history, self.sshd.tmp):
            for left in folder.iterdir():
                if left.is_dir():
                    shutil.rmtree(left)
                else:
                    left.unlink()
