import shlex
from dataclasses import replace

import pytest

from hibench.hosts import LocalHost, work_folder
from hibench.workloads import RunTarget, SubmitWorkload
from tests.support.workloads import StandInSpark


@pytest.fixture
def spark(tmp_path):
    return StandInSpark(tmp_path)


@pytest.fixture
def target(tmp_path, spark):
    (tmp_path / "job.py").touch()
    (tmp_path / "job.jar").touch()
    with work_folder(LocalHost(), tmp_path.name) as folder:
        env = spark.env | {"PATH": f"{spark.home}/bin:/usr/bin:/bin", "PYSPARK_PYTHON": "sh"}
        yield RunTarget(LocalHost(), folder, spark_home=str(spark.home), env=env)


@pytest.fixture
def submit(tmp_path, target):
    def make(line, **env):
        return SubmitWorkload(replace(target, env=target.env | env), shlex.split(line), tmp_path)

    return make
