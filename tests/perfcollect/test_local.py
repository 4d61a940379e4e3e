import os
import signal
import subprocess
import sys

import psutil
import pytest

from perfcollect import LocalCollector
from tests.support.processes import eventually
from tests.support.workloads import program

BURN = """
import os, signal, time
def burn(seconds):
    while time.process_time() < seconds: pass
def child(work):
    if os.fork() == 0:
        work()
        os._exit(0)
"""
# Each uses 0.4 CPU seconds in processes other than the first.
FAMILIES = {
    "short-lived children": "for _ in range(40): child(lambda: burn(0.01)); os.wait()",
    "an orphan": "r, w = os.pipe(); child(lambda: child(lambda: burn(0.4))); os.close(w); os.read(r, 1)",
    "a child left running": """
r, w = os.pipe()
child(lambda: (burn(0.4), os.write(w, b"!"), time.sleep(1)))
os.read(r, 1)""",
    "a child nobody waits for": """
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
r, w = os.pipe(); child(lambda: (burn(0.4), time.sleep(0.6))); os.close(w); os.read(r, 1)""",
}


@pytest.fixture(scope="module", params=[True, False], ids=["perf", "no perf"])
def collector(request):
    return LocalCollector(use_perf=request.param)


def run(collector, command, meanwhile=lambda job: None, **options):
    with collector.watch("run-1", timeout=60) as watch:
        job = subprocess.Popen(
            [*watch.wrapper, *command], stdout=subprocess.PIPE, start_new_session=True, **options
        )
        with job:
            watch.attach(job.pid)
            meanwhile(job)
            output = job.stdout.read()
    return job.returncode, output, watch.usage


def python(code):
    return [sys.executable, "-IS", "-c", BURN + code]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("family", FAMILIES)
def test_every_process_is_counted_once(collector, family):
    code, _, usage = run(collector, python(FAMILIES[family]))
    assert code == 0
    assert 0.38 < usage.totals["cpu_seconds"] < 0.76
    assert usage.metrics["pfr_cpu_s"] > 0
    assert usage.metrics["csr_cpu_s"] > 0
    assert 0 <= usage.context["outside_load"] <= 1


def test_peak_memory_is_summed_over_the_tree(collector):
    hold = """
r, w = os.pipe()
for _ in range(2): child(lambda: (b"x" * 50_000_000, os.write(w, b"!"), time.sleep(60)))
os.read(r, 1); os.read(r, 1); time.sleep(0.7); os.killpg(0, signal.SIGTERM)"""
    assert 100e6 < run(collector, python(hold))[2].totals["peak_memory_bytes"] < 200e6


@pytest.mark.parametrize(
    ("script", "code"),
    [("exit 52", 52), ("kill -KILL $$", -9), ("kill -TERM $$", -15), ("kill -PIPE $$", -13)],
)
def test_the_exit_status_is_the_jobs_own(collector, script, code):
    assert run(collector, ["sh", "-c", script])[0] == code


def test_a_missing_program_ends_as_in_a_shell(collector):
    assert run(collector, ["no-such-program"])[0] == 127


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "de_DE.UTF-8"}])
def test_the_job_sees_its_environment_unchanged(collector, locale):
    env = {"PATH": os.environ["PATH"], "ODD": "a=b $(c)", **locale}
    assert run(collector, ["env"], env=env)[1] == subprocess.check_output(["env"], env=env)


def test_a_job_gets_to_clean_up_when_it_is_stopped(collector):
    def stop(job):
        job.stdout.readline()
        job.terminate()

    script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    code, _, usage = run(collector, ["sh", "-c", script], stop)
    assert code == 7
    assert "pfr_cpu_s" in usage.metrics


def test_a_killed_job_leaves_its_samples_and_no_process(collector):
    family = []

    def kill(job):
        job.stdout.readline()
        family.extend(psutil.Process(job.pid).children(recursive=True))
        os.killpg(job.pid, signal.SIGKILL)

    _, _, usage = run(
        collector, python("burn(0.2); time.sleep(0.6); print(flush=True); time.sleep(60)"), kill
    )
    assert usage.totals["cpu_seconds"] >= 0.19
    eventually(lambda: all(map(has_ended, family)), 10)


def test_a_run_that_never_started_measures_nothing(collector):
    with collector.watch("run-1", timeout=60) as watch:
        pass
    assert (watch.usage.metrics, watch.usage.totals, watch.usage.context) == ({}, {}, {})


def test_a_broken_perf_costs_one_warning_and_no_run(tmp_path, monkeypatch):
    program(tmp_path / "perf", "exit 2")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    collector = LocalCollector()
    (code, _, first), (_, _, second) = run(collector, ["true"]), run(collector, ["true"])
    assert code == 0
    assert len(first.warnings) == 1
    assert "ipc, bmr, cmr, csr, pfr cannot be measured: perf is not installed" in first.warnings[0]
    assert second.warnings == ()


def test_stopping_a_run_removes_the_folder_that_a_killed_process_left(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    collector = LocalCollector(use_perf=False)
    with collector.watch("run-1", 60), collector.watch("run-2", 60):
        LocalCollector().stop("run-1")
        assert len(list(tmp_path.iterdir())) == 1
