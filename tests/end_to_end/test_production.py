"""The production commands as a scheduler calls them, and the job when they go wrong."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from agent.state.journal import JobJournal
from testbed import daily_job
from testbed.production_days import Production
from testbed.s3 import S3
from testbed.standalone import QUICK_JVM
from tests.support.processes import eventually

pytestmark = pytest.mark.usefixtures("own_cache")

SPACE = {"spark.codec": {"choices": ["lz4", "zstd"], "default": "lz4"}}
LINE = ["--master", "local[2]", "etl.py", "two words", "{date}"]
ECHO = '#!/bin/sh\nprintf "%s\\n" "$@"\nexit "${CODE:-0}"\n'


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", "agent", *map(str, arguments)], **pipes | options)


@pytest.fixture
def submit(tmp_path, monkeypatch):
    """A spark-submit on the PATH that prints its arguments."""
    path = tmp_path / "bin/spark-submit"
    path.parent.mkdir()
    path.write_text(ECHO)
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("SPARK_HOME", raising=False)
    return path


@pytest.fixture
def tuned(tmp_path, submit, sparktune):
    """zstd stands, and this machine has run it."""
    study = {"workload": {"submit": ["etl.py"]}, "space": SPACE}
    production = Production(tmp_path, study, own={})
    for day in range(4):
        if day == 3:
            study["production"] = {"max_slowdown": "0%"}
        plan = production.begin()
        production.finish(plan, seconds=60 if plan.config else 100)
    assert "spark.codec=zstd" in sparktune("run", tmp_path / "study.yaml", "--state", production.state).stdout
    return production


def test_a_job_is_tuned_from_its_line_alone_and_reverted(sparktune, tmp_path, monkeypatch):
    home, history, launches, state = (tmp_path / name for name in ("spark", "history", "launches", "state"))
    daily_job.install(home)
    history.mkdir()
    (home / "conf/spark-defaults.conf").write_text(
        f"spark.eventLog.enabled true\nspark.eventLog.dir {history}\n"
    )
    monkeypatch.setenv("SPARK_HOME", str(home))

    def day(number):
        line = ["--conf", "spark.sql.shuffle.partitions=800", "--conf", "spark.db.password=Walnut4Lantern"]
        done = sparktune(
            "run", "--state", state, "--", *line, "--name", f"etl-{number}", "etl.py", 1, launches
        )
        assert (done.returncode, done.stdout, "warning" in done.stderr) == (0, "the answer\n", False)
        return "spark.sql.shuffle.partitions=800" in json.loads(launches.read_text().splitlines()[-1])

    assert [day(1), day(2)] == [True, False]
    assert sparktune("revert", "--state", state).returncode == 0
    assert day(3)
    status = json.loads(sparktune("status", "--state", state, "--json").stdout)
    assert (status["runs"], status["failed"], status["config"]) == (3, 0, {})
    assert ["spark.sparktune.run" in log.read_text() for log in history.iterdir()] == [True] * 3
    assert "800 tasks" in Path(status["report"]).read_text()
    assert not any(b"Walnut4" in path.read_bytes() for path in tmp_path.glob("[sc]*/**/*.json"))


def test_stdin_stdout_exit_code_and_environment_are_the_jobs_own(tmp_path):
    line = 'cat; cat "$SPARKTUNE_PROPERTIES"; echo "[$OPENBLAS_NUM_THREADS]"; echo oops >&2; exit 7'
    (tmp_path / "study.yaml").write_text(json.dumps({"workload": {"command": line}, "space": SPACE}))
    env = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    words = ("run", tmp_path / "study.yaml", "--state", tmp_path / "state", "--input-bytes", "")
    process = start(*words, stdin=subprocess.PIPE, env=env)
    out, errors = process.communicate("piped\n")
    (run,) = JobJournal(str(tmp_path / "state")).history.recent
    assert (process.returncode, out) == (7, f"piped\nspark.codec lz4\nspark.sparktune.run {run.id}\n[]\n")
    assert ("oops" in errors, run.failure) == (True, "It ended with exit code 7.")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_reaches_the_job(submit, tmp_path, number):
    submit.write_text("#!/bin/sh\necho $$\nexec sleep 60\n")
    with start("run", "--state", tmp_path / "state", "--", *LINE, stdin=subprocess.DEVNULL) as process:
        job = psutil.Process(int(process.stdout.readline()))
        process.send_signal(number)
        process.communicate(timeout=30)
    assert process.returncode == -number
    eventually(lambda: has_ended(job), seconds=5)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def test_kill_9_leaves_neither_a_commands_children_nor_a_temporary_folder(tmp_path):
    line = "sh -c 'sleep 60 & echo $!; wait'; echo never"
    (tmp_path / "study.yaml").write_text(json.dumps({"workload": {"command": line}, "space": SPACE}))
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(temporary)}
    with start("run", tmp_path / "study.yaml", "--state", tmp_path / "state", env=env) as process:
        grandchild = psutil.Process(int(process.stdout.readline()))
        assert [*temporary.iterdir()]
        process.kill()
        eventually(lambda: has_ended(grandchild) and not [*temporary.iterdir()], seconds=20)


def test_what_a_command_leaves_running_on_purpose_can_still_write(tmp_path):
    line = "(until [ -e go ]; do sleep 0.1; done; echo later >&2) &"
    (tmp_path / "study.yaml").write_text(json.dumps({"workload": {"command": line}, "space": SPACE}))
    with start("run", tmp_path / "study.yaml", "--state", tmp_path / "state") as process:
        try:
            assert process.wait(timeout=60) == 0
        finally:
            (tmp_path / "go").touch()
        assert process.stderr.read().endswith("later\n")


POD = "--master k8s://api:443 --deploy-mode cluster etl.py"
STANDALONE = "--master spark://m --deploy-mode cluster -c spark.standalone.submit.waitAppCompletion=true j"


@pytest.mark.parametrize(
    ("line", "printed", "failed"),
    [
        (POD, "phase: Running\n phase: Failed", 1),
        (POD, "Application status for spark-1 (phase: Running)", 1),
        (POD, "", 1),
        (POD, "phase: Running\n phase: Succeeded", 0),
        (STANDALONE, "State of driver driver-1-0 is FAILED, exiting spark-submit JVM.", 1),
        ("--master yarn --deploy-mode cluster etl.py", "", 0),
        ("--master k8s://api:443 etl.py", "an executor's phase: Failed", 0),
    ],
    ids=["failed", "deleted", "silent", "succeeded", "standalone", "yarn", "client"],
)
def test_a_dead_driver_is_a_failure_despite_exit_code_0(submit, sparktune, tmp_path, line, printed, failed):
    submit.write_text(f'#!/bin/sh\necho out\necho "{printed}" >&2\n')
    done = sparktune("run", "--state", tmp_path / "state", "--", *line.split())
    assert (done.returncode, done.stdout, f"{printed}\n" in done.stderr) == (0, "out\n", True)
    assert (JobJournal(str(tmp_path / "state")).history.failed_count, "counts as failed" in done.stderr) == (
        failed,
        failed,
    )


def test_a_setting_that_kills_the_driver_never_stands_and_saves_nothing(submit, sparktune, tmp_path):
    submit.write_text(
        '#!/bin/sh\ncase "$(cat "$SPARKTUNE_PROPERTIES")" in\n'
        '*zstd*) echo "phase: Failed" >&2 ;;\n*) sleep 0.3; echo "phase: Succeeded" >&2 ;;\nesac\n'
    )
    production = Production(tmp_path)
    (tmp_path / "study.yaml").write_text(
        json.dumps({"workload": {"command": "spark-submit"}, "space": SPACE})
    )
    for _ in range(4):
        run_study(sparktune, production)
    status = production.status
    assert (status.config, status.failed, (status.saved_seconds or 0) <= 0) == ({}, 1, True)


def hanging(state, _):
    (state / "checkpoint.json").unlink()
    os.mkfifo(state / "checkpoint.json")


def not_a_folder(state, _):
    state.rename(state.with_name("moved"))
    state.touch()


def full(*_):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}


def broken_library(source):
    def fault(state, monkeypatch):
        (folder := state.with_name("broken")).mkdir()
        (folder / "numpy.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", f"{folder}{os.pathsep}{Path(__file__).parents[2]}")

    return fault


def study_gains(text):
    def fault(state, _):
        with state.with_name("study.yaml").open("a") as file:
            file.write(text)

    return fault


FAULTS = {
    "locked": hanging,
    "not a folder": not_a_folder,
    "full": full,
    "import error": broken_library("raise ImportError('no BLAS')"),
    "crash": broken_library("import os; os.kill(os.getpid(), 9)"),
    "unknown key": study_gains("budgte: 3\n"),
    "not YAML": study_gains("{[\n"),
    "no study": lambda state, _: state.with_name("study.yaml").unlink(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_whatever_fails_the_job_runs_once_with_its_last_good_settings(tuned, sparktune, monkeypatch, fault):
    options = FAULTS[fault](Path(tuned.state), monkeypatch) or {}
    monkeypatch.setenv("CODE", "5")
    wait = 1 if fault == "locked" else 60
    done = sparktune("run", tuned.folder / "study.yaml", "--state", tuned.state, "--wait", wait, **options)
    words = done.stdout.splitlines()
    assert (done.returncode, words.count("etl.py"), "spark.codec=zstd" in words) == (5, 1, True)
    assert "warning:" in done.stderr


def run_study(sparktune, tuned, *flags):
    return sparktune("run", tuned.folder / "study.yaml", "--state", tuned.state, *flags)


def test_a_state_that_has_gone_is_not_made_afresh_until_its_owner_says_so(tuned, sparktune):
    shutil.rmtree(tuned.state)
    done = run_study(sparktune, tuned)
    assert ("zstd" in done.stdout, "--resume" in done.stderr, Path(tuned.state).exists()) == (
        True,
        True,
        False,
    )
    assert "afresh" in sparktune("revert", "--state", tuned.state, "--resume").stdout
    assert ("zstd" in run_study(sparktune, tuned).stdout, tuned.status.runs) == (False, 1)


def test_a_revert_outlasts_a_lost_state_and_an_older_copy_of_it(tuned, sparktune):
    backup = shutil.copytree(tuned.state, tuned.folder / "backup")
    sparktune("revert", "--state", tuned.state)
    shutil.rmtree(tuned.state)
    assert run_study(sparktune, tuned).stdout == "etl.py\n"
    backup.rename(tuned.state)
    assert ("zstd" in run_study(sparktune, tuned).stdout, tuned.status.mode) == (False, "reverted")


def test_a_resume_from_another_machine_is_heeded(tuned, sparktune):
    sparktune("revert", "--state", tuned.state)
    elsewhere = os.environ | {"XDG_CACHE_HOME": str(tuned.folder / "elsewhere")}
    sparktune("revert", "--state", tuned.state, "--resume", env=elsewhere)
    run_study(sparktune, tuned)
    assert tuned.status.mode == "tuning"


def test_a_revert_gives_up_on_a_stuck_store_and_is_stored_once_that_is_back(tuned):
    hanging(Path(tuned.state), None)
    with start("revert", "--state", tuned.state, "--wait", 2) as process:
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, "no answer in 2 s" in errors) == (2, True)
    Path(tuned.state, "checkpoint.json").unlink()
    with start("run", tuned.folder / "study.yaml", "--state", tuned.state) as process:
        assert ("zstd" in process.communicate()[0], tuned.status.mode) == (False, "reverted")


@pytest.mark.parametrize(
    ("change", "is_state_away"),
    [
        ({"production": {"recommend_only": True}}, True),
        ({"production": {"recommend_only": True, "deadlin": "1h"}}, False),
        ({"space": {"spark.codec": {"choices": ["lz4", "lzf"], "default": "lz4"}}}, True),
    ],
    ids=["recommend only", "beside a mistake", "no longer a choice"],
)
def test_a_study_file_that_rules_out_the_last_good_settings_is_heeded(
    tuned, sparktune, change, is_state_away
):
    (tuned.folder / "study.yaml").write_text(json.dumps(tuned.study | change))
    if is_state_away:
        not_a_folder(Path(tuned.state), None)
    done = run_study(sparktune, tuned)
    assert (done.returncode, "etl.py" in done.stdout, "zstd" in done.stdout) == (0, True, False)


def test_settings_that_were_remembered_with_repartitioning_allowed_need_that_again(tuned, sparktune):
    run_study(sparktune, tuned, "--allow-repartitioning")
    not_a_folder(Path(tuned.state), None)
    assert "zstd" in run_study(sparktune, tuned, "--allow-repartitioning").stdout
    assert run_study(sparktune, tuned).stdout == "etl.py\n"


def test_settings_that_an_earlier_release_remembered_are_not_used(tuned, sparktune):
    (cached,) = tuned.folder.glob("cache/sparktune/production/*.json")
    kept = json.loads(cached.read_text())
    cached.write_text(json.dumps({key: kept[key] for key in ("job", "config", "over")}))
    not_a_folder(Path(tuned.state), None)
    assert run_study(sparktune, tuned).stdout == "etl.py\n"


def test_a_wholly_corrupt_state_gives_the_users_own_settings(tuned, sparktune):
    for path in Path(tuned.state).rglob("*.json"):
        path.write_bytes(os.urandom(100))
    done = sparktune("run", tuned.folder / "study.yaml", "--state", tuned.state)
    assert (done.returncode, "zstd" in done.stdout, "damaged" in done.stderr) == (0, False, True)


def test_a_fault_in_the_tuner_gives_the_last_good_settings(tuned, monkeypatch):
    monkeypatch.setattr("agent.search.OnlineTuner.propose", lambda *_, **__: 1 / 0)
    plan = tuned.begin()
    assert (plan.config, "ZeroDivisionError" in plan.warnings[0]) == ({"spark.codec": "zstd"}, True)


def test_an_unreachable_store_leaves_the_line_untouched(submit, sparktune, tmp_path):
    never_started = S3(tmp_path / "s3")
    words, env = ("--state", "s3://bucket/etl", "--wait", 3), os.environ | never_started.env
    done = sparktune("run", *words, "--", "spark-submit", *LINE, env=env)
    assert (done.returncode, done.stdout.splitlines(), "warning:" in done.stderr) == (0, LINE, True)
    suggested = json.loads(sparktune("suggest", *words, "--json", env=env).stdout)
    assert suggested["config"] == {}
    assert sparktune("record", *words, "--run", suggested["run"], "--seconds", 5, env=env).returncode == 0


def test_a_wrong_study_file_on_the_first_day_is_an_error(submit, sparktune, tmp_path):
    (tmp_path / "study.yaml").write_text("production: {deadlin: 1h}\n")
    done = sparktune("run", tmp_path / "study.yaml", "--state", tmp_path / "state", "--", *LINE)
    assert (done.returncode, done.stdout, (tmp_path / "state").exists()) == (2, "", False)
    assert "Did you mean deadline?" in done.stderr


@pytest.mark.parametrize("program", [[], ["/no/such/spark-submit"]], ids=["not found", "named"])
def test_a_job_that_cannot_start_is_recorded_and_not_waited_for(sparktune, tmp_path, program):
    env = os.environ | {"SPARK_HOME": str(tmp_path), "PATH": os.defpath}
    done = sparktune("run", "--state", tmp_path / "state", "--", *program, *LINE, env=env)
    assert (done.returncode, done.stderr.count("error:"), "spark-submit" in done.stderr) == (127, 1, True)
    history = JobJournal(str(tmp_path / "state")).history
    assert (history.unfinished, history.failed_count) == ({}, 1)


def test_a_spark_that_cannot_see_our_folder_gets_its_own_line_on_the_next_attempt(
    submit, sparktune, tmp_path
):
    submit.write_text('#!/bin/sh\ncase "$*" in *eventLog.dir*) exit 1 ;; esac\n')
    codes = [sparktune("run", "--state", tmp_path / "state", "--", *LINE).returncode for _ in range(2)]
    assert codes == [1, 0]


def test_notify_hears_of_a_failure_of_tuned_settings(tuned, sparktune, monkeypatch):
    study = tuned.folder / "study.yaml"
    study.write_text(json.dumps(tuned.study | {"production": {"max_slowdown": "0%", "notify": "cat >told"}}))
    monkeypatch.setenv("CODE", "1")
    sparktune("run", study, "--state", tuned.state)
    told = json.loads((tuned.folder / "told").read_text())
    assert (told["event"], told["config"]) == ("failed", {"spark.codec": "zstd"})


KILLED_AT = """
import os, sys
from agent.cli import main

name, call, when = sys.argv.pop(1).split()
launcher, real, calls = os.getpid(), getattr(os, name), []

def dying(*arguments):
    calls.append(1)
    is_now = len(calls) == int(call) and os.getpid() != launcher
    result = None if is_now and when == "before" else real(*arguments)
    for pid in (launcher, os.getpid()) * is_now:
        os.kill(pid, 9)
    return result

setattr(os, name, dying)
main()
"""


@pytest.mark.parametrize(
    ("step", "launches", "recorded"),
    [
        ("link 1 before", 0, 0),
        ("link 1 after", 0, 0),
        ("replace 1 before", 0, 0),
        ("link 2 before", 1, 0),
        ("link 2 after", 1, 1),
        ("replace 2 after", 1, 1),
    ],
)
def test_kill_9_at_each_write_leaves_a_state_that_carries_on(submit, tmp_path, step, launches, recorded):
    production = Production(tmp_path, {"space": SPACE})
    production.timed_day(lambda _: 100)
    command = [sys.executable, "-c", KILLED_AT, step, "run", "--state", production.state, "--", *LINE]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("etl.py")) == (-signal.SIGKILL, launches)
    assert production.timed_day(lambda _: 100).warnings == []
    assert (production.status.runs, production.status.failed) == (2 + recorded, 0)


@pytest.mark.parametrize("store", ["folder", pytest.param("s3", marks=pytest.mark.slow)])
def test_ten_writers_at_once_lose_nothing_and_make_one_experiment(request, sparktune, tmp_path, store):
    state = f"{request.getfixturevalue('s3').url if store == 's3' else tmp_path}/{uuid.uuid4().hex}"
    production = Production(tmp_path, {"space": SPACE}, state=state)
    production.timed_day(lambda _: 100)
    words = ("--state", state, "--wait", 300)
    with ThreadPoolExecutor(10) as pool:
        plans = [*pool.map(lambda _: json.loads(sparktune("suggest", *words, "--json").stdout), range(10))]
        runs = [plan["run"] for plan in plans]
        recorded = pool.map(
            lambda run: sparktune("record", *words, "--run", run, "--seconds", 99), runs[:1] + runs
        )
        assert {done.returncode for done in recorded} == {0}
    assert (len(set(runs)), sum(bool(plan["config"]) for plan in plans)) == (10, 1)
    assert (production.status.runs, production.status.warnings) == (11, [])


def test_mistakes_by_hand_get_one_clear_error(sparktune, tmp_path):
    production = Production(tmp_path, {"space": SPACE})
    production.timed_day(lambda _: 100)
    for words, message in (
        (("revert", "--state", tmp_path / "mistyped"), "holds no runs"),
        (("record", "--state", production.state, "--run", "1-abc", "--failed"), "has no run 1-abc"),
        (
            ("record", "--state", production.state, "--run", "1-abc", "--seconds", "nan"),
            "not a length of time",
        ),
        (("suggest", "--state", production.state, "--for", "yarn"), "none of emr"),
    ):
        done = sparktune(*words)
        assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.spark
@pytest.mark.slow
def test_on_real_spark_the_second_run_follows_the_first_ones_log(sparktune, tmp_path):
    (tmp_path / "job.py").write_text(
        "from pyspark.sql import SparkSession\n"
        "with SparkSession.builder.getOrCreate() as spark:\n"
        "    print(len(spark.range(20000).selectExpr('id % 999 AS k').groupBy('k').count().collect()))\n"
    )
    line = [
        "--master",
        "local[2]",
        "--conf",
        "spark.sql.adaptive.enabled=false",
        "--conf",
        "spark.ui.enabled=false",
    ]
    env = os.environ | QUICK_JVM | {"SPARK_LOCAL_IP": "127.0.0.1"}
    for _ in range(2):
        done = sparktune("run", "--state", "state", "--", *line, "job.py", cwd=tmp_path, env=env)
        assert (done.returncode, done.stdout) == (0, "999\n"), done.stderr
    first, second = JobJournal(str(tmp_path / "state")).history.recent
    assert (first.config, first.warnings, second.role) == ({}, (), "experiment")
    assert (bool(second.profile_event), second.ignored, second.deviation, second.version) == (True, (), "", 0)
