import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing, suppress

import psutil
import pytest

import agent
import hibench
import perfcollect
import sparkbasics
from perfcollect import list_event_logs
from testbed.fleets import run_text, write_fleet, write_run
from testbed.history_server import HistoryServer
from testbed.standalone import QUICK_JVM, Standalone


def newly_read(done):
    assert done.returncode == 0, done.stderr
    return int(found[1]) if (found := re.search(r"Reading (\d+) new", done.stderr)) else 0


def cached(tmp_path):
    with closing(sqlite3.connect(f"file:{tmp_path}/cache/fleet-1.sqlite?mode=ro", uri=True)) as database:
        return [value for (value,) in database.execute("SELECT value FROM entries")]


def test_a_scan_reads_only_what_is_new_or_has_changed(scan, logs):
    growing, text = write_fleet(logs) / "running.inprogress", run_text("tidy", 3)
    growing.write_text(text[:-20])
    first, second = scan(logs, "--json"), scan(logs, "--json")
    assert (newly_read(first), newly_read(second), "Advising" in second.stderr) == (11, 0, False)
    assert first.stdout == second.stdout
    growing.write_text(text)
    write_run(logs, "tidy", 4)
    third = scan("logs", "--json", cwd=logs.parent)
    assert (newly_read(third), '"runs": 5' in third.stdout) == (2, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_scan_leaves_no_worker_and_resumes(scan, logs, tmp_path, stop):
    for day in range(120):
        write_run(logs, "sales", day)
    # Opening a pipe waits for a writer, and so holds up one worker.
    os.mkfifo(pipe := tmp_path / "pipe")
    words = ["fleet", logs, pipe, "--workers", "2", "--cache", tmp_path / "cache"]
    with psutil.Popen([sys.executable, "-m", "agent", *words], stderr=subprocess.PIPE) as first:
        deadline, saved = time.monotonic() + 30, []
        while not saved and time.monotonic() < deadline:
            time.sleep(0.1)
            with suppress(sqlite3.OperationalError):
                saved = cached(tmp_path)
        workers = first.children()
        first.send_signal(stop)
        # The workers hold stderr open for as long as they live.
        assert b"Traceback" not in first.communicate(timeout=60)[1]
    assert workers
    done = scan(logs, "--json")
    assert (newly_read(done) < 120, '"runs": 120' in done.stdout) == (True, True)


def test_no_secret_reaches_an_output_or_the_cache(scan, logs, tmp_path):
    secrets = {
        "spark.db.password": "Plum7Kettle",
        "spark.executor.extraJavaOptions": "-Dapi.token=Fig9Anchor",
        "spark.my.endpoint": "Unnamed5Walrus",
    }
    for day in range(2):
        error = "Login with Fig9Anchor failed" * day
        write_run(logs, "load Plum7Kettle", day, settings=secrets, error=error, table="Plum7Kettle")
    done = scan(logs, "--out", tmp_path / "out")
    written = [path.read_bytes() for path in (tmp_path / "out").iterdir()]
    stored = [zlib.decompress(value) if value.startswith(b"x") else value for value in cached(tmp_path)]
    everything = b"".join([done.stdout.encode(), done.stderr.encode(), *written, *stored])
    assert b"Login with [redacted] failed" in everything
    assert not re.search(rb"Plum7Kettle|Fig9Anchor|Unnamed5Walrus", everything, re.IGNORECASE)


def test_a_damaged_cache_is_named(scan, logs, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/fleet-1.sqlite").write_text("no database" * 100)
    done = scan(write_fleet(logs))
    assert (done.returncode, "fleet-1.sqlite cannot be used" in done.stderr) == (2, True)


def test_a_scan_needs_neither_spark_nor_the_search(scan, logs, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    lines = scan(write_fleet(logs), "--out", tmp_path / "out").stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "agent.report.fleet.page" in imported
    assert not imported & {"pyspark", "numpy", "matplotlib", "paramiko"}


@pytest.fixture
def every_layout(logs):
    text = run_text("rolled", 0).splitlines(keepends=True)
    (folder := write_fleet(logs) / "eventlog_v2_a").mkdir()
    for name, lines in {"events_1_a": text[:9], "events_2_a": text[9:], "appstatus_a": []}.items():
        (folder / name).write_text("".join(lines))
    return logs


def test_s3_gives_the_same_answer_as_a_folder(fleet, scan, every_layout, s3, tmp_path):
    for day in range(100):
        write_run(every_layout, "enough for several workers", day)
    url = f"{s3.url}/{tmp_path.name}"
    files = (path for path in every_layout.rglob("*") if path.is_file())
    s3.files.pipe({f"{url}/{path.relative_to(every_layout)}": path.read_bytes() for path in files})
    assert fleet(url, "--workers", "2") == fleet(every_layout, "--workers", "1")
    s3.files.pipe_file(f"{url}/new", run_text("tidy", 9).encode())
    assert newly_read(scan(url)) == 1


@pytest.mark.spark
def test_the_history_server_gives_the_same_answer(fleet, scan, sparktune, every_layout, monkeypatch):
    expected = fleet(every_layout)
    with HistoryServer(every_layout) as server:
        server.wait_for(10)
        assert fleet(server.url) == expected
        assert newly_read(scan(f"{server.url}/")) == 0
        assert fleet(server.url, "--since", "2023-11-16") == fleet(every_layout, "--since", "2023-11-16")
        one = expected["jobs"][0]["application"]
        for command in ("advise", "metrics"):
            served = sparktune(command, f"{server.url}/history/{one}/jobs/", "--json").stdout
            assert served == sparktune(command, every_layout / one, "--json").stdout != ""
        monkeypatch.setattr("perfcollect.eventlog.history_server.PAGE", 1)
        assert len(list_event_logs(server.url)) == 11


@pytest.mark.spark
@pytest.mark.slow
def test_a_cluster_gives_the_same_answer(fleet, every_layout, tmp_path, monkeypatch):
    expected = fleet(every_layout)
    (tmp_path / "cache/fleet-1.sqlite").unlink()
    for name, value in {**QUICK_JVM, "SPARK_LOCAL_IP": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    with Standalone(tmp_path) as cluster:
        assert fleet(every_layout, "--master", cluster.url) == expected
        assert cluster.wait_for(lambda state: state["completedapps"])[0]["name"] == "sparktune fleet"


@pytest.mark.parametrize(
    "module", ["agent/wording.py", "hibench/errors.py", "perfcollect/errors.py", "sparkbasics/failures.py"]
)
def test_another_version_of_any_package_reads_the_logs_again(scan, logs, tmp_path, module):
    write_run(logs, "sales", 0)
    # `python -m agent` takes the packages in its working folder first.
    for package in (agent, hibench, perfcollect, sparkbasics):
        shutil.copytree(package.__path__[0], tmp_path / "release" / package.__name__)
    assert [newly_read(scan(logs, cwd=tmp_path / "release")) for _ in range(2)] == [1, 0]
    with (tmp_path / "release" / module).open("a") as file:
        file.write("# A later release.\n")
    assert newly_read(scan(logs, cwd=tmp_path / "release")) == 1
