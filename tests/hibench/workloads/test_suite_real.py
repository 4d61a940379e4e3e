"""Tunes real HiBench through SSH, where HIBENCH_HOME names one that is built and configured.

JAVA_HOME and PATH are passed on to it. It prepares its input under its own hibench.hdfs.data.dir.
"""

import json
import os
from pathlib import Path

import pytest
import yaml

from perfcollect import find_event_logs, read_event_log
from testbed.sshd import Sshd
from tests.support.commands import trials
from tests.support.suite_stand_in import contents
from tests.support.workloads import program

HOME = os.environ.get("HIBENCH_HOME")
SPACE = {
    "spark.default.parallelism": {"low": 2, "high": 7},
    "spark.io.compression.codec": {"choices": ["lz4", "snappy"], "default": "lz4"},
}

pytestmark = [pytest.mark.spark, pytest.mark.skipif(not HOME, reason="needs HiBench in HIBENCH_HOME")]


@pytest.fixture
def target(tmp_path):
    # HiBench's monitor would log in to each worker and listen on all its interfaces. Runs do without it.
    refusing_ssh = program(tmp_path / "bin/ssh", "exit 255")
    env = {name: os.environ[name] for name in ("JAVA_HOME", "JAVA_TOOL_OPTIONS") if name in os.environ}
    with Sshd(tmp_path / "sshd") as sshd:
        yield sshd.target | {"env": env | {"PATH": f"{refusing_ssh.parent}:{os.environ['PATH']}"}}


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", ["lr", "rf"])
def test_tuning_real_hibench_through_ssh(target, sparktune, tmp_path, name):
    study = {"target": target, "workload": {"hibench": name, "home": HOME, "scale": "tiny"}, "space": SPACE}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    before = contents(Path(HOME))

    done = sparktune("tune", tmp_path / "study.yaml", "--budget", 3, "--out", tmp_path / "out", "--json")

    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["objective"], result["runs"], result["failed"]) == ("throughput", 3, 0)
    logs = sorted((tmp_path / "out/logs").iterdir())
    for trial, folder in zip(trials(tmp_path / "out"), logs, strict=True):
        size, seconds = float(trial["input_bytes"]), float(trial["seconds"])
        assert float(trial["value"]) == pytest.approx(size / seconds, abs=1)
        in_force = read_event_log(find_event_logs(folder)[0]).properties
        assert {option: in_force[option] for option in SPACE} == {option: trial[option] for option in SPACE}
    assert contents(Path(HOME)) == before
