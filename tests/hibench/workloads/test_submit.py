"""What we ask of Spark and make of its answers, against a stand-in. tests/end_to_end has the real thing."""

import json
import shlex
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hibench.errors import TargetError, WorkloadError
from hibench.hosts import LocalHost, OpenSshHost, work_folder
from hibench.spark.arguments import SubmitLine
from hibench.workloads import BuiltinWorkload, Resources, RunTarget, SubmitWorkload
from testbed.sshd import Sshd
from tests.support.workloads import StandInSpark, java_home, request

GIB = 1024**3
WRITE_EVENTS = 'mkdir "$events/eventlog_v2_app-1" && echo {} >"$events/eventlog_v2_app-1/events_1_app-1"'
SUCCEEDED = "echo 'final status: SUCCEEDED'"
STARVED = "echo 'WARN TaskSchedulerImpl: Initial job has not accepted any resources; check your cluster UI'"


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


@pytest.fixture
def server():
    """Takes connections as a master would, and answers every request with its `page`."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(self.server.page).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        server.page, server.address = {}, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def dead_address():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def passed(spark):
    return SubmitLine.parse(spark.calls()[-1]).settings()


def hadoop_site(folder, name, settings):
    entries = "".join(
        f"<property><name>{key}</name><value>{value}</value></property>" for key, value in settings.items()
    )
    (folder / f"{name}-site.xml").write_text(
        f'<?xml version="1.0"?>\n<configuration>{entries}</configuration>'
    )
    return str(folder)


class TestSettings:
    @pytest.mark.parametrize(
        ("flags", "expected"),
        [
            ("", {"spark.a": "site", "spark.b": "site"}),
            ("--properties-file own.conf", {"spark.a": "own"}),
            ("--properties-file own.conf --load-spark-defaults", {"spark.a": "own", "spark.b": "site"}),
            ("--conf spark.a=line", {"spark.a": "line", "spark.b": "site"}),
        ],
    )
    def test_the_baseline_is_what_spark_would_read(self, submit, spark, tmp_path, flags, expected):
        (spark.conf / "spark-defaults.conf").write_text("spark.a site\nspark.b=site\n")
        (tmp_path / "own.conf").write_text("spark.a own\n")
        assert submit(f"{flags} job.py").settings() == {"spark.master": "local[*]", **expected}

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            ("spark.a 1".encode("utf-16"), "UTF-16"),
            ("spark.a 1".encode("utf-8-sig"), "byte order mark"),
            (b"spark. executor.memory 1g", "'spark.'"),
            (b"Spark.executor.memory 1g", "'Spark.executor.memory'"),
            ("spark.executor.memory\xa01g".encode(), "plain space"),
        ],
    )
    def test_a_line_that_spark_would_drop_is_pointed_out(self, submit, spark, content, cause):
        (spark.conf / "spark-defaults.conf").write_bytes(content)
        [problem] = submit("job.py").problems()
        assert cause in problem.what + problem.fix
        assert not problem.fatal

    def test_the_line_that_runs_is_the_line_that_is_printed(self, submit, spark, tmp_path):
        line = "--executor-memory 2g --conf spark.x=kept job.py '{date}' 'out/{trial} $(touch x)'"
        tuned = {"spark.executor.memory": "4g", "spark.y": 'it\'s "$HOME"'}
        assert submit(line).run(request(tmp_path, tuned)).status == "ok"
        ran, printed = (
            SubmitLine.parse(spark.calls()[0]),
            SubmitLine.parse(shlex.split(line)).with_settings(tuned),
        )
        assert ran.flags[:3] == printed.flags
        assert printed.settings() == {"spark.x": "kept", **tuned}
        assert ran.job_arguments == ("2026-03-01", "out/7 $(touch x)")
        assert not ran.has("--properties-file")

    def test_a_missing_file_is_bad_input(self, submit):
        with pytest.raises(WorkloadError, match=r"lib\.zip, which does not exist"):
            submit("--py-files hdfs:///lib/a.zip,lib.zip job.py")

    @pytest.mark.parametrize(
        ("written", "filled"),
        [("{trial}", "7"), ("{date}", "2026-03-01"), ("{date-1}", "2026-02-28"), ("{date:%Y/%m}", "2026/03")],
    )
    def test_a_file_named_by_a_placeholder_is_not_missing(self, submit, spark, tmp_path, written, filled):
        workload = submit(f"--files in/{written}.csv job.py")
        assert workload.problems() == []
        workload.run(request(tmp_path))
        assert passed(spark)["spark.files"] == f"in/{filled}.csv"

    def test_a_local_master_keeps_to_loopback(self, submit, spark, tmp_path):
        spark.define("spark-submit", 'echo "$SPARK_LOCAL_IP"')
        workload = submit("--master local[3,2] job.py")
        assert workload.run(request(tmp_path)).log == "127.0.0.1\n"
        assert workload.resources().cores == 3

    def test_an_unknown_master_is_named(self, submit):
        assert "yarn-client is not a master" in submit("--master yarn-client job.py").problems()[0].what


def test_files_on_this_side_are_sent_to_a_remote_host(spark, tmp_path):
    here = tmp_path / "my $(job)"
    (here / "lib").mkdir(parents=True)
    for name in ("it's.py", "lib/a.jar", "lib/b.jar", "app.json"):
        (here / name).write_text(name)
    (here / "own.conf").write_text("spark.a own")
    (there := tmp_path / "there.jar").touch()
    line = [
        "--jars",
        f"lib/*.jar,{there},s3a://b/c.jar",
        "--files=app.json#conf",
        "--properties-file=own.conf",
    ]
    with Sshd(tmp_path / "sshd") as sshd, OpenSshHost(sshd.address) as host, work_folder(host, "s") as folder:
        target = RunTarget(host, folder, spark_home=str(spark.home), env=spark.env | {"PYSPARK_PYTHON": "sh"})
        workload = SubmitWorkload(target, [*line, "it's.py"], here)
        assert (workload.problems(), workload.settings()["spark.a"]) == ([], "own")
        workload.prepare()
        workload.run(request(tmp_path))
        *sent, kept, uri = passed(spark)["spark.jars"].split(",")
        sent += [passed(spark)["spark.files"].removesuffix("#conf"), spark.calls()[0][-1]]
        assert [Path(path).read_text() for path in sent] == ["lib/a.jar", "lib/b.jar", "app.json", "it's.py"]
        assert all(path.startswith(folder) for path in sent)
        assert (kept, uri) == (str(there), "s3a://b/c.jar")
        assert "gone.py is neither in" in SubmitWorkload(target, ["gone.py"], here).problems()[0].what


class TestEventLogs:
    @pytest.mark.parametrize("mode", ["client", "cluster"])
    def test_the_history_server_gets_its_copy(self, submit, spark, tmp_path, mode):
        (history := tmp_path / "history").mkdir()
        (spark.conf / "spark-defaults.conf").write_text(
            f"spark.eventLog.enabled true\nspark.eventLog.dir {history}"
        )
        spark.define("spark-submit", f"{WRITE_EVENTS}; echo 'phase: Succeeded'")
        outcome = submit(f"--master k8s://api --deploy-mode {mode} job.py").run(request(tmp_path))
        assert (outcome.warnings, len(list(history.iterdir()))) == ((), 1)
        for log in (outcome.event_log, history / "eventlog_v2_app-1"):
            assert (log / "events_1_app-1").read_text() == "{}\n"
        assert passed(spark)["spark.executor.metrics.pollingInterval"] == "100ms"

    def test_a_copy_that_fails_costs_a_warning_and_not_the_run(self, submit, spark, tmp_path):
        spark.define("spark-submit", WRITE_EVENTS)
        spark.define("hadoop", "echo 'put: Permission denied' >&2; exit 1")
        outcome = submit("-c spark.eventLog.enabled=true -c spark.eventLog.dir=hdfs:///h job.py").run(
            request(tmp_path)
        )
        assert (outcome.status, outcome.event_log.name) == ("ok", "eventlog_v2_app-1")
        assert outcome.warnings == ("The history server got no copy in hdfs:///h: put: Permission denied",)

    def test_a_driver_in_the_cluster_with_nowhere_to_log_still_runs(self, submit, spark, tmp_path):
        spark.define("spark-submit", "echo 'phase: Succeeded'")
        outcome = submit("--master k8s://api --deploy-mode cluster job.py").run(request(tmp_path))
        assert (outcome.status, outcome.event_log) == ("ok", None)
        assert "spark.eventLog.enabled" not in passed(spark)
        assert "spark.eventLog.dir" in outcome.warnings[0]

    @pytest.mark.parametrize(
        ("file", "named", "log"),
        [
            ("app-1.zstd", "app-1.zstd.inprogress", "app-1.zstd"),
            ("app-1.inprogress", "app-1.inprogress", "app-1.inprogress"),
            ("eventlog_v2_app-1/events_1_app-1", "eventlog_v2_app-1/events_1_app-1", "eventlog_v2_app-1"),
        ],
    )
    def test_a_log_is_read_where_the_jobs_code_put_it(self, submit, spark, tmp_path, file, named, log):
        (own := tmp_path / "my logs" / file).parent.mkdir(parents=True)
        own.write_text("{}")
        spark.define("spark-submit", f"echo 'INFO Writer: Logging events to file:{tmp_path}/my logs/{named}'")
        outcome = submit("job.py").run(request(tmp_path))
        assert (outcome.event_log.name, outcome.warnings) == (log, ())
        assert (outcome.event_log.parent / file).read_text() == own.read_text() == "{}"

    def test_an_object_store_is_reached_with_the_jobs_settings(self, submit, spark, tmp_path):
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
    def test_the_logs_codec_does_not_follow_the_tuned_one(self, submit, spark, tmp_path, version, own, codec):
        next(spark.home.glob("jars/*")).rename(spark.home / f"jars/spark-core_2.12-{version}.jar")
        option = "spark.eventLog.compression.codec"
        job = submit(
            f"-c {option}={own} job.py" if own else "job.py", JAVA_HOME=java_home(tmp_path / "11", "11.0.2")
        )
        job.run(request(tmp_path, {"spark.io.compression.codec": "snappy"}))
        assert passed(spark).get(option) == codec

    def test_a_folder_that_the_driver_cannot_see_costs_the_metrics_and_not_the_run(
        self, submit, spark, tmp_path
    ):
        (history := tmp_path / "history").mkdir()
        spark.define(
            "spark-submit",
            'case $events in */.sparktune-*) echo "phase: Failed" ;; *) echo "phase: Succeeded" ;; esac',
        )
        error = f"java.io.FileNotFoundException: File file:{history}/.sparktune-run-1 does not exist"
        spark.define("kubectl", f"echo '{error}'")
        job = submit(
            f"{TestKubernetes.LINE.removesuffix('job.py')} -c spark.eventLog.dir=file:{history} job.py"
        )
        for run_id in ("run-1", "run-2"):
            outcome = job.run(request(tmp_path, run_id=run_id))
            assert outcome.status == "ok"
            assert "metrics are missing" in outcome.warnings[0]
        assert (len(spark.calls()), list(history.iterdir())) == (3, [])

    def test_a_log_that_cannot_be_found_is_a_warning(self, submit, tmp_path):
        assert "spark.eventLog.dir" in submit("job.py").run(request(tmp_path)).warnings[0]


@pytest.mark.parametrize(
    ("master", "output", "status"),
    [
        ("k8s://api", "(phase: Pending) (phase: Running) phase: Succeeded", "ok"),
        ("k8s://api", "", "failed"),
        ("yarn", "final status: UNDEFINED final status: SUCCEEDED", "ok"),
        ("yarn", "final status: UNDEFINED", "failed"),
        ("spark://{}", "State of driver-1 is RUNNING State of driver driver-1 is FINISHED, exiting", "ok"),
        ("spark://{}", "State of driver-1 is RUNNING", "failed"),
    ],
)
def test_a_driver_in_the_cluster_must_be_seen_to_succeed(
    submit, spark, server, tmp_path, master, output, status
):
    spark.define("spark-submit", f"echo '{output}'")
    line = f"--master {master.format(server.address)} --deploy-mode cluster job.jar"
    job = submit(line, SPARK_MASTER_WEBUI_PORT=str(server.server_port))
    assert job.run(request(tmp_path)).status == status


@pytest.mark.parametrize(("flags", "env"), [("--remote sc://x", {}), ("", {"SPARK_REMOTE": "sc://x"})])
def test_a_spark_connect_client_is_refused(submit, flags, env):
    [problem] = submit(f"{flags} job.py", **env).problems()
    assert problem.fatal
    assert "Spark Connect" in problem.what


class TestStandalone:
    @pytest.fixture
    def job(self, submit, server):
        port = str(server.server_port)
        return submit(f"--master spark://{server.address} job.py", SPARK_MASTER_WEBUI_PORT=port)

    def show(self, server, *workers):
        listed = [dict(zip(("host", "cores", "memory", "state"), each, strict=True)) for each in workers]
        server.page = {"url": f"spark://{server.address}", "status": "ALIVE", "workers": listed}

    def test_one_worker_must_hold_the_whole_executor(self, job, server, spark, tmp_path):
        self.show(server, ("a", 8, 2048, "ALIVE"), ("b", 2, 4096, "ALIVE"), ("c", 64, 99999, "DEAD"))
        assert job.resources() == Resources("standalone", 10, 6 * GIB, 2, 4 * GIB, ("a", "b"))
        outcome = job.run(request(tmp_path, {"spark.executor.memory": "4G", "spark.executor.cores": "8"}))
        assert "No worker can grant the executor 4g of memory and 8 cores" in outcome.reason
        assert spark.calls() == []

    @pytest.mark.parametrize(
        ("logged", "listed", "asked"),
        [
            ("Map(memory -> name: memory, amount: 65536, script: )", [], "64g"),
            ("Map(cores -> name: cores, amount: 32, script: )", [], "32 cores"),
            ("", [{"id": "app-1", "cores": 0, "memoryperexecutor": 65536}], "64g"),
        ],
    )
    def test_executors_that_the_code_makes_too_large_end_the_run(
        self, job, server, spark, tmp_path, logged, listed, asked
    ):
        self.show(server, ("a", 8, 2048, "ALIVE"))
        server.page["activeapps"] = listed
        spark.define("spark-submit", f"echo '{logged}'; {STARVED}; {STARVED}; sleep 50")
        outcome = job.run(request(tmp_path))
        assert outcome.status == "failed"
        assert asked in outcome.reason
        assert "the largest has 2g" in outcome.reason

    def test_a_busy_cluster_is_a_wait_and_not_a_failure(self, job, server, spark, tmp_path):
        self.show(server, ("a", 8, 2048, "ALIVE"))
        spark.define("spark-submit", f"{STARVED}; {STARVED}; sleep 2.5")
        outcome = job.run(request(tmp_path))
        assert (outcome.status, outcome.queue_seconds) == ("ok", 30)

    def test_an_executor_that_is_slow_to_start_is_waited_for(self, job, spark, tmp_path):
        spark.define("spark-submit", f"echo 'Granted executor ID app/0'; {STARVED}; {STARVED}; sleep 2.5")
        assert job.run(request(tmp_path)).status == "ok"

    def test_without_the_masters_page_the_limit_is_learnt(self, job, spark, tmp_path):
        assert job.run(request(tmp_path)).status == "ok"
        spark.define("spark-submit", f"{STARVED}; {STARVED}; sleep 50")
        for memory in ("8g", "9g"):
            outcome = job.run(request(tmp_path, {"spark.executor.memory": memory}))
            assert (outcome.status, outcome.reason[:9]) == ("failed", "No worker")
        assert len(spark.calls()) == 2

    def test_a_cluster_without_workers_is_broken(self, job, server, tmp_path):
        self.show(server, ("a", 8, 2048, "DEAD"))
        with pytest.raises(TargetError, match="no live worker"):
            job.run(request(tmp_path))

    def test_a_master_that_is_down_is_not_the_configurations_fault(self, submit, dead_address, tmp_path):
        job = submit(f"--master spark://{dead_address} job.py")
        assert "cannot be reached" in job.problems()[0].what
        with pytest.raises(TargetError, match="cannot be reached"):
            job.run(request(tmp_path))


class TestYarn:
    @pytest.fixture
    def job(self, submit, server, tmp_path):
        site = {f"yarn.resourcemanager.{name}": server.address for name in ("address", "webapp.address")}
        site |= {"yarn.scheduler.maximum-allocation-mb": 11264, "yarn.scheduler.maximum-allocation-vcores": 4}
        line = "--master yarn --deploy-mode cluster --conf spark.yarn.tags=team job.py"
        return submit(line, HADOOP_CONF_DIR=hadoop_site(tmp_path, "yarn", site))

    def test_the_largest_executor_leaves_room_for_its_overhead(self, job, server):
        server.page = {"clusterMetrics": {"totalMB": 65536, "totalVirtualCores": 32}}
        assert job.resources() == Resources("yarn", 32, 64 * GIB, 4, 10 * GIB)

    @pytest.mark.parametrize("last", ["RUNNING", "ACCEPTED"])
    def test_the_wait_in_the_queue_is_reported(self, job, spark, tmp_path, last):
        states = [("23:59:50", "ACCEPTED"), ("23:59:59", "ACCEPTED"), ("00:00:32", last)]
        lines = [
            f"echo '26/03/01 {at} INFO Client: Application report for a (state: {state})'"
            for at, state in states
        ]
        spark.define("spark-submit", "\n".join(lines))
        assert job.run(request(tmp_path)).queue_seconds == 42

    @pytest.mark.parametrize(("then", "status"), [(SUCCEEDED, "ok"), ("sleep 50", "timeout")])
    def test_only_time_outside_the_queue_counts_against_the_limit(self, job, spark, tmp_path, then, status):
        spark.define("spark-submit", f"echo '(state: ACCEPTED)'; sleep 3; echo '(state: RUNNING)'; {then}")
        outcome = job.run(request(tmp_path, timeout=1.5, queue_allowance=40))
        assert outcome.status == status
        assert outcome.seconds < 40

    def test_a_run_that_never_leaves_the_queue_is_not_the_configurations_fault(self, job, spark, tmp_path):
        spark.define("spark-submit", "echo '(state: ACCEPTED)'; sleep 50")
        with pytest.raises(TargetError, match="still in the cluster's queue"):
            job.run(request(tmp_path, timeout=1, queue_allowance=3))

    @pytest.mark.parametrize("logged", ["INFO YarnClientImpl: Submitted application application_1_7", ""])
    def test_the_deadline_kills_our_application_alone(self, job, spark, tmp_path, logged):
        spark.define("spark-submit", f"echo '{logged}'; echo 'reads /logs/application_1_2'; sleep 50")
        ours, theirs = "echo application_1_7", "echo application_1_2"
        spark.define(
            "yarn",
            f'case "$*" in *"-appTags sparktune-run-1") {ours} ;; *) {theirs}; {ours} ;; esac',
        )
        assert job.run(request(tmp_path, timeout=1)).status == "timeout"
        assert passed(spark)["spark.yarn.tags"] == "team,sparktune-run-1"
        assert [call[-1] for call in spark.calls("yarn") if "-kill" in call] == ["application_1_7"]

    @pytest.mark.parametrize("logged", ["Submitted application application_1_7", ""])
    def test_a_kill_that_fails_is_a_warning(self, job, spark, tmp_path, logged):
        spark.define("spark-submit", f"echo '{logged}'; sleep 50")
        spark.define("yarn", "exit 255")
        warning = job.run(request(tmp_path, timeout=0.5)).warnings[0]
        assert "may still be running" in warning
        assert "exit code 255" in warning

    def test_a_kill_that_fails_after_ctrl_c_is_logged(self, job, spark, tmp_path, caplog):
        def interrupt(pid):
            raise KeyboardInterrupt

        spark.define("spark-submit", "sleep 50")
        spark.define("yarn", "exit 255")
        with pytest.raises(KeyboardInterrupt):
            job.run(request(tmp_path), interrupt)
        assert "run-1 may still be running" in caplog.text

    def test_a_run_gets_one_attempt(self, job, spark, tmp_path):
        job.run(request(tmp_path))
        assert passed(spark)["spark.yarn.maxAppAttempts"] == "1"

    def test_endless_failing_over_is_not_the_configurations_fault(self, submit, spark, tmp_path):
        spark.define("spark-submit", "yes 'INFO Provider: Failing over to rm2' | head -n 10; exit 1")
        with pytest.raises(TargetError, match="cannot be reached"):
            submit("--master yarn job.py").run(request(tmp_path))

    def test_a_resource_manager_that_is_down_is_not_waited_for(self, submit, dead_address, tmp_path):
        site = hadoop_site(tmp_path, "yarn", {"yarn.resourcemanager.address": dead_address})
        with pytest.raises(TargetError, match=f"resource manager at {dead_address}"):
            submit("--master yarn job.py", HADOOP_CONF_DIR=site).run(request(tmp_path))

    def test_an_expired_ticket_is_not_the_configurations_fault(self, job, spark, tmp_path):
        spark.define("spark-submit", "echo 'javax.security.sasl.SaslException: GSS initiate failed'; exit 1")
        with pytest.raises(TargetError, match="kinit"):
            job.run(request(tmp_path))


@pytest.mark.parametrize("master", ["yarn", "k8s://api"])
def test_in_client_mode_the_wait_for_an_executor_is_reported(submit, spark, tmp_path, master):
    spark.define("spark-submit", f"{STARVED}; {STARVED}")
    assert submit(f"--master {master} job.py").run(request(tmp_path)).queue_seconds == 30


class TestKubernetes:
    LINE = "--master k8s://api:443 --deploy-mode cluster --conf spark.kubernetes.namespace=etl job.py"

    def test_resources_are_the_nodes_that_take_pods(self, submit, spark):
        def node(cpu, memory, **spec):
            return {"spec": spec, "status": {"allocatable": {"cpu": cpu, "memory": memory}}}

        nodes = [node("3920m", "11534336Ki"), node("2", "4Gi"), node("64", "1Ti", unschedulable=True)]
        spark.define("kubectl", f"echo '{json.dumps({'items': nodes})}'")
        assert submit(self.LINE).resources() == Resources("kubernetes", 5, 15 * GIB, 3, 10 * GIB)

    def test_a_failed_pod_fails_the_run_though_spark_submit_exits_0(self, submit, spark, tmp_path):
        spark.define("spark-submit", "printf '\\t phase: Failed\\n\\t termination reason: OOMKilled\\n'")
        assert submit(self.LINE).run(request(tmp_path)).reason.startswith("Out of memory")

    def test_a_failure_gets_its_reason_from_the_drivers_log(self, submit, spark, tmp_path):
        spark.define("spark-submit", "echo 'phase: Failed'")
        spark.define(
            "kubectl", "printf 'Traceback (most recent call last):\\n  File job.py\\nKeyError: 7\\n'"
        )
        outcome = submit(self.LINE).run(request(tmp_path))
        assert (outcome.status, outcome.reason) == ("failed", "KeyError: 7")
        assert "File job.py" in outcome.log
        logs, delete = spark.calls("kubectl")
        assert "logs" in logs
        assert "delete" in delete

    @pytest.mark.parametrize("output", ["phase: Pending", "phase: Running", "phase: Failed exit code: 143"])
    def test_a_deleted_driver_is_not_the_configurations_fault(self, submit, spark, tmp_path, output):
        spark.define("spark-submit", f"echo '{output}'")
        with pytest.raises(TargetError, match="was deleted"):
            submit(self.LINE).run(request(tmp_path))

    def test_a_killed_driver_whose_pod_is_still_there_has_failed(self, submit, spark, tmp_path):
        spark.define("spark-submit", "echo 'phase: Failed exit code: 137'")
        spark.define("kubectl", """echo '{"metadata": {}}'""")
        assert submit(self.LINE).run(request(tmp_path)).status == "failed"

    @pytest.mark.parametrize("phase", ["Succeeded", "Failed", "Running"])
    def test_a_run_removes_its_own_pod_and_uploads(self, submit, spark, tmp_path, phase):
        (theirs := tmp_path / "uploads/spark-upload-1").mkdir(parents=True)
        upload = 'for w; do case $w in *upload.path=*) mkdir -p "${w#*file://}/spark-upload-2" ;; esac; done'
        spark.define("spark-submit", f"{upload}; echo 'phase: {phase}'")
        with suppress(TargetError):
            submit(f"-c spark.kubernetes.file.upload.path=file://{theirs.parent} {self.LINE}").run(
                request(tmp_path)
            )
        assert list(theirs.parent.iterdir()) == [theirs]
        pod = passed(spark)["spark.kubernetes.driver.pod.name"]
        assert f"--namespace etl delete pod {pod} " in " ".join(spark.calls("kubectl")[-1])

    def test_without_kubectl_spark_removes_the_pod(self, submit, spark, tmp_path):
        spark.define("spark-submit", "echo 'phase: Succeeded'")
        spark.define("kubectl", "exit 127")
        spark.define("hadoop", "exit 1")
        outcome = submit(f"-c spark.kubernetes.file.upload.path=s3a://b/up/ {self.LINE}").run(
            request(tmp_path)
        )
        pod = spark.calls()[-1][-1].removeprefix("etl:")
        assert (outcome.status, spark.calls()[-1][-2]) == ("ok", "--kill")
        assert spark.calls("hadoop")[0][-1] == f"s3a://b/up/{pod}"
        assert outcome.warnings[0].startswith(f"Cannot remove s3a://b/up/{pod}")

    def test_an_api_server_that_is_down_is_not_the_configurations_fault(self, submit, spark, tmp_path):
        error = "io.fabric8.kubernetes.client.KubernetesClientException: An error has occurred."
        cause = "Caused by: java.net.ConnectException: Connection refused"
        spark.define("spark-submit", f"echo 'Exception in thread \"main\" {error}\n{cause}'; exit 1")
        with pytest.raises(TargetError, match="out of reach"):
            submit(self.LINE).run(request(tmp_path))

    def test_the_deadline_kills_the_drivers_pod(self, submit, spark, tmp_path):
        spark.define("spark-submit", 'case "$*" in *--kill*) ;; *) sleep 50 ;; esac')
        assert submit(self.LINE).run(request(tmp_path, timeout=1)).status == "timeout"
        launch, kill = spark.calls()
        assert kill[-2:] == [
            "--kill",
            "etl:" + SubmitLine.parse(launch).settings()["spark.kubernetes.driver.pod.name"],
        ]


class TestBuiltin:
    GENERATE = """for data; do :; done; data=${data#file://}; echo "input bytes: 1234"
        case "$*" in *" generate "*) sleep 1; mkdir -p "$data" && touch "$data/_SUCCESS" ;; esac"""

    def test_data_is_made_once_though_two_studies_start_together(self, target, spark, tmp_path):
        spark.define("spark-submit", self.GENERATE)
        with work_folder(LocalHost(), f"{tmp_path.name}-2") as folder, ThreadPoolExecutor() as pool:
            both = [
                BuiltinWorkload(each, "terasort", "tiny") for each in (target, replace(target, folder=folder))
            ]
            list(pool.map(BuiltinWorkload.prepare, both))
            both[0].prepare()
        assert len(spark.calls()) == 1
        assert both[0].run(request(tmp_path)).input_bytes == 1234

    def test_data_that_was_left_half_made_is_made_again(self, target, spark):
        spark.define("spark-submit", "echo 'Error: No space left on device'; exit 1")
        with pytest.raises(TargetError, match=r"Cannot make the input.*No space left"):
            BuiltinWorkload(target, "terasort", "tiny").prepare()
        spark.define("spark-submit", self.GENERATE)
        BuiltinWorkload(target, "terasort", "tiny").prepare()
        assert len(spark.calls()) == 2

    def test_on_a_cluster_data_goes_where_executors_can_read_it(self, target, spark, tmp_path):
        site = hadoop_site(tmp_path, "core", {"fs.defaultFS": "hdfs://nn:8020"})
        env = target.env | {"HADOOP_CONF_DIR": site, "HADOOP_USER_NAME": "etl"}
        spark.define("hadoop", "exit 1")
        BuiltinWorkload(replace(target, master="yarn", env=env), "als", "small").prepare()
        assert spark.calls()[0][-1].startswith("hdfs://nn:8020/user/etl/.sparktune/data/als-small-")

    def test_two_studies_never_share_a_pods_name(self, target, spark, tmp_path):
        spark.define("spark-submit", "echo 'phase: Succeeded'")
        with work_folder(LocalHost(), f"{tmp_path.name}-2") as other:
            for folder in (target.folder, other):
                workload = BuiltinWorkload(replace(target, folder=folder, master="k8s://api"), "als", "tiny")
                workload.prepare({"spark.submit.deployMode": "cluster"})
        names = {
            SubmitLine.parse(call).settings()["spark.kubernetes.driver.pod.name"] for call in spark.calls()
        }
        assert len(names) == 2

    def test_a_misspelt_name_gets_the_nearest(self, target):
        with pytest.raises(WorkloadError, match="Did you mean terasort"):
            BuiltinWorkload(target, "terrasort", "tiny")
