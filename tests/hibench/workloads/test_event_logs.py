"""Where a run's event log goes, against a stand-in. tests/end_to_end has the real thing."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.workloads import java_home, request

WRITE_EVENTS = 'mkdir "$events/eventlog_v2_app-1" && echo {} >"$events/eventlog_v2_app-1/events_1_app-1"'


@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_the_history_server_gets_its_copy(submit, spark, tmp_path, mode):
    (history := tmp_path / "history").mkdir()
    (spark.conf / "spark-defaults.conf").write_text(
        f"spark.eventLog.enabled true\nspark.eventLog.dir {history}"
    )
    spark.define("spark-submit", f"{WRITE_EVENTS}; echo 'phase: Succeeded'")
    outcome = submit(f"--master k8s://api --deploy-mode {mode} job.py").run(request(tmp_path))
    assert (outcome.warnings, len(list(history.iterdir()))) == ((), 1)
    for log in (outcome.event_log, history / "eventlog_v2_app-1"):
        assert (log / "events_1_app-1").read_text() == "{}\n"
    assert spark.last_settings()["spark.executor.metrics.pollingInterval"] == "100ms"


def test_a_copy_that_fails_costs_a_warning_and_not_the_run(submit, spark, tmp_path):
    spark.define("spark-submit", WRITE_EVENTS)
    spark.define("hadoop", "echo 'put: Permission denied' >&2; exit 1")
    outcome = submit("-c spark.eventLog.enabled=true -c spark.eventLog.dir=hdfs:///h job.py").run(
        request(tmp_path)
    )
    assert (outcome.status, outcome.event_log.name) == ("ok", "eventlog_v2_app-1")
    assert outcome.warnings == ("The history server got no copy in hdfs:///h: put: Permission denied",)


def test_a_driver_in_the_cluster_with_nowhere_to_log_still_runs(submit, spark, tmp_path):
    spark.define("spark-submit", "echo 'phase: Succeeded'")
    outcome = submit("--master k8s://api --deploy-mode cluster job.py").run(request(tmp_path))
    assert (outcome.status, outcome.event_log) == ("ok", None)
    assert "spark.eventLog.enabled" not in spark.last_settings()
    assert "spark.eventLog.dir" in outcome.warnings[0]


@pytest.mark.parametrize(
    ("file", "named", "log"),
    [
        ("app-1.zstd", "app-1.zstd.inprogress", "app-1.zstd"),
        ("app-1.inprogress", "app-1.inprogress", "app-1.inprogress"),
        ("eventlog_v2_app-1/events_1_app-1", "eventlog_v2_app-1/events_1_app-1", "eventlog_v2_app-1"),
    ],
)
def test_a_log_is_read_where_the_jobs_code_put_it(submit, spark, tmp_path, file, named, log):
    (own := tmp_path / "my logs" / file).parent.mkdir(parents=True)
    own.write_text("{}")
    spark.define("spark-submit", f"echo 'INFO Writer: Logging events to file:{tmp_path}/my logs/{named}'")
    outcome = submit("job.py").run(request(tmp_path))
    assert (outcome.event_log.name, outcome.warnings) == (log, ())
    assert (outcome.event_log.parent / file).read_text() == own.read_text() == "{}"


def test_an_object_store_is_reached_with_the_jobs_settings(submit, spark, tmp_path):
    spark.define("spark-submit", WRITE_EVENTS)
    spark.define("hadoop")
    logging = "-c spark.eventLog.enabled=true -c spark.eventLog.dir=s3a://b/h"
    submit(f"{logging} -c 'spark.hadoop.fs.s3a.secret.key=a<&b' job.py").run(request(tmp_path))
    [put] = spark.calls("hadoop")
    file = Path(put[put.index("-conf") + 1])
    [setting] = ElementTree.parse(file).getroot()
    assert [part.text for part in setting] == ["fs.s3a.secret.key", "a<&b"]
    assert file.stat().st_mode & 0o077 == 0
    assert "a<&b" not in " ".join(put)


@pytest.mark.parametrize(
    ("version", "own", "codec"),
    [("3.1.3", None, "lz4"), ("3.1.3", "zstd", "zstd"), ("3.2.0", None, None)],
)
def test_the_logs_codec_does_not_follow_the_tuned_one(submit, spark, tmp_path, version, own, codec):
    next(spark.home.glob("jars/*")).rename(spark.home / f"jars/spark-core_2.12-{version}.jar")
    option = "spark.eventLog.compression.codec"
    job = submit(
        f"-c {option}={own} job.py" if own else "job.py", JAVA_HOME=java_home(tmp_path / "11", "11.0.2")
    )
    job.run(request(tmp_path, {"spark.io.compression.codec": "snappy"}))
    assert spark.last_settings().get(option) == codec


def test_a_folder_that_the_driver_cannot_see_costs_the_metrics_and_not_the_run(submit, spark, tmp_path):
    (history := tmp_path / "history").mkdir()
    spark.define(
        "spark-submit",
        'case $events in */.sparktune-*) echo "phase: Failed" ;; *) echo "phase: Succeeded" ;; esac',
    )
    error = f"java.io.FileNotFoundException: File file:{history}/.sparktune-run-1 does not exist"
    spark.define("kubectl", f"echo '{error}'")
    job = submit(f"--master k8s://api --deploy-mode cluster -c spark.eventLog.dir=file:{history} job.py")
    for run_id in ("run-1", "run-2"):
        outcome = job.run(request(tmp_path, run_id=run_id))
        assert outcome.status == "ok"
        assert "metrics are missing" in outcome.warnings[0]
    assert (len(spark.calls()), list(history.iterdir())) == (3, [])


def test_a_log_that_cannot_be_found_is_a_warning(submit, tmp_path):
    assert "spark.eventLog.dir" in submit("job.py").run(request(tmp_path)).warnings[0]
