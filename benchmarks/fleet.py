"""How fast `sparktune fleet` reads many logs, and whether its predicted saving comes true on real Spark.

python -m benchmarks.fleet DIR [--only scan|server|page|saving] [--logs 2000]

DIR keeps the logs, 2.5 MB each, for the next call. For `saving` it may be that of benchmarks.corpus.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil

from agent.spark.cost import LIST_PRICES
from benchmarks.corpus.cases import CASES
from benchmarks.corpus.spark import recording
from benchmarks.synthetic_log import write_runs
from perfcollect import read_event_log
from testbed.browser import chromium
from testbed.fleets import write_run
from testbed.history_server import HistoryServer

MIN_SPEED_SHARE, MAX_MEMORY_MB, MIN_TIMES_AS_FAST, MAX_SECOND_SHARE = 0.8, 500, 5, 1 / 20
MAX_PAGE_SECONDS, MAX_SAVING_ERROR = 2, 0.25
RUNS_PER_JOB, PAGE_JOBS, REPEATS = 10, 1000, 3
SAMPLE, SERVER_SAMPLE, WARM_UP = 200, 45, 18
CORES = os.cpu_count() or 1

BARE_READER = """
import sys, time
from perfcollect import read_event_log
start = time.perf_counter()
for log in sys.argv[1:]:
    read_event_log(log)
print(time.perf_counter() - start)
"""


@dataclass
class TimedScan:
    seconds: float = 0
    megabytes: float = 0
    """The peak of the sum over its processes."""
    began: dict[str, float] = field(default_factory=dict)
    """When each phase did, by the first word of its line on stderr."""
    answer: Any = None


def run_fleet(sources: Sequence[Path], out: Path) -> TimedScan:
    command = [sys.executable, "-m", "agent", "fleet", *map(str, sources), f"--out={out}", f"--cache={out}"]
    scan, start = TimedScan(), time.perf_counter()
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:

        def watch() -> None:
            with suppress(psutil.NoSuchProcess):
                while True:
                    held = sum(each.memory_info().rss for each in (process, *process.children()))
                    scan.megabytes = max(scan.megabytes, held / 1e6)
                    time.sleep(0.5)

        threading.Thread(target=watch, daemon=True).start()
        scan.began = {line.split()[0]: time.perf_counter() - start for line in process.stderr}
        if process.wait():
            sys.exit(f"This failed: {command}")
    scan.seconds, scan.answer = time.perf_counter() - start, json.loads((out / "fleet.json").read_bytes())
    return scan


def seconds_per_log(logs: Sequence[Path], readers: int) -> float:
    """With `read_event_log` alone, in so many processes at once."""
    command = [sys.executable, "-c", BARE_READER, *map(str, logs)]
    with ThreadPoolExecutor(readers) as pool:
        return fmean(map(float, pool.map(subprocess.check_output, [command] * readers))) / len(logs)


def scans(logs: Sequence[Path], scratch: Path) -> Iterator[str]:
    """Like the other parts, it yields the limits that were missed."""
    for log in logs:
        log.read_bytes()  # So that both readers find the logs in the page cache.
    sample = logs[:: max(len(logs) // SAMPLE, 1) + 1]
    before = seconds_per_log(sample, 1)
    first, second = run_fleet([logs[0].parent], scratch), run_fleet([logs[0].parent], scratch)
    # A virtual machine's speed drifts.
    alone, together = fmean((before, seconds_per_log(sample, 1))), seconds_per_log(sample, CORES)
    reading = first.began["Advising"] - first.began["Reading"]
    each = reading * CORES / len(logs)
    print(f"One log: {1000 * alone:.1f} ms alone, and {1000 * together:.1f} ms with a reader on every core")
    print(f"In a scan: {1000 * each:.1f} ms a core, which is {alone / each:.0%} of the speed alone")
    print(f"First scan: {first.seconds:.1f} s, {reading:.1f} s of it reading; {first.megabytes:.0f} MB")
    print(f"Second scan: {second.seconds:.2f} s, or 1/{first.seconds / second.seconds:.0f} of the first")
    if first.answer != second.answer or first.answer["totals"]["runs"] != len(logs):
        yield "The scans disagree, or missed a run."
    if alone / each < MIN_SPEED_SHARE or first.megabytes >= MAX_MEMORY_MB:
        yield f"Under {MIN_SPEED_SHARE:.0%} of the speed on one log, or over {MAX_MEMORY_MB} MB."
    if second.seconds >= MAX_SECOND_SHARE * first.seconds:
        yield f"The second scan takes over {MAX_SECOND_SHARE:.0%} of the first."


def server(logs: Sequence[Path], scratch: Path) -> Iterator[str]:
    """It loads a sample, on every core. Its start, its listing and its first loads are not counted."""
    sample = logs[: WARM_UP + SERVER_SAMPLE]
    (served := scratch / "served").mkdir()
    for log in sample:
        (served / log.name).hardlink_to(log)
    with HistoryServer(served, env={}) as history, ThreadPoolExecutor(CORES) as pool:

        def tasks_in(log: Path) -> int:
            return sum(each["totalTasks"] for each in history.ask(f"applications/{log.name}/allexecutors"))

        history.wait_for(len(sample))
        list(pool.map(tasks_in, sample[:WARM_UP]))
        start = time.perf_counter()
        tasks = list(pool.map(tasks_in, sample[WARM_UP:]))
        theirs = (time.perf_counter() - start) / len(tasks)
    ours = run_fleet([logs[0].parent], scratch).seconds / len(logs)
    print(f"Spark's History Server: {1000 * theirs:.1f} ms a log over {len(tasks)}")
    print(f"A whole first scan: {1000 * ours:.1f} ms a log, or {theirs / ours:.1f} times as fast")
    if tasks[-1] != read_event_log(sample[-1]).sums.tasks:
        yield "The History Server did not read all tasks."
    if theirs < MIN_TIMES_AS_FAST * ours:
        yield f"Under {MIN_TIMES_AS_FAST} times as fast as the History Server."


def page(scratch: Path) -> Iterator[str]:
    for job in range(PAGE_JOBS):
        for day in range(RUNS_PER_JOB):
            write_run(scratch / "logs", f"job_{job}", day, seconds=60 + job + day)
    jobs, report = run_fleet([scratch / "logs"], scratch).answer["jobs"], scratch / "report.html"
    with chromium() as browser:
        tab = browser.new_page(offline=True)

        def until_drawn(step: Callable[[], object]) -> float:
            start = time.perf_counter()
            step()
            tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            return time.perf_counter() - start

        opening = until_drawn(lambda: tab.goto(report.as_uri()))
        sorting = until_drawn(tab.locator("th button").first.click)
    size = report.stat().st_size / 1e6
    print(f"A page of {len(jobs):,} jobs, {size:.1f} MB: opens in {opening:.2f} s, sorts in {sorting:.2f} s")
    if opening > MAX_PAGE_SECONDS:
        yield f"The page takes over {MAX_PAGE_SECONDS} s to open."


def saving(folder: Path, scratch: Path) -> Iterator[str]:
    """Fleet sees each job's first runs. Fresh runs with and without its advice then take turns."""
    cases = {case.job: case for case in CASES if case.standalone}
    predicted = measured = 0.0
    with recording(folder) as recorder:
        seen = [recorder.log(case, {}, repeat) for case in cases.values() for repeat in range(REPEATS)]
        for job in run_fleet(seen, scratch).answer["jobs"]:
            changes = {change["option"]: change["after"] for change in job["changes"]}
            costs = [
                _cost(recorder.log(cases[job["name"]], settings, REPEATS + repeat))
                for repeat in range(REPEATS)
                for settings in ({}, changes)
            ]
            saved = job["cost"] * (1 - sum(costs[1::2]) / sum(costs[::2]))
            shares = f"{job['saving'] / job['cost']:.0%} predicted, {saved / job['cost']:.0%} measured"
            print(f"{job['name']}: {shares}, with {changes}")
            predicted, measured = predicted + job["saving"], measured + saved
    print(f"Total saving: {LIST_PRICES.money(predicted)} predicted, {LIST_PRICES.money(measured)} measured")
    if not predicted or abs(measured / predicted - 1) > MAX_SAVING_ERROR:
        yield f"The measured saving is not within {MAX_SAVING_ERROR:.0%} of a predicted one."


def _cost(log: Path) -> float:
    run = read_event_log(log)
    if run.status != "succeeded" or (cost := LIST_PRICES.of_run(run)) is None:
        sys.exit(f"The run of {log} did not succeed: {run.failure}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["scan", "server", "page", "saving"])
    parser.add_argument("--logs", type=int, default=2000)
    arguments = parser.parse_args()
    folder, logs, missed = arguments.folder.resolve(), [], list[str]()
    folder.mkdir(parents=True, exist_ok=True)
    if arguments.only in (None, "scan", "server"):
        logs = write_runs(folder / f"fleet-{arguments.logs}", arguments.logs, arguments.logs // RUNS_PER_JOB)
        print(f"{len(logs):,} logs of {sum(log.stat().st_size for log in logs) / 1e9:.2f} GB, {CORES} cores")
    for name in [arguments.only] if arguments.only else ("scan", "server", "page", "saving"):
        with tempfile.TemporaryDirectory(dir=folder) as made:
            scratch = Path(made)
            parts = {
                "scan": scans(logs, scratch),
                "server": server(logs, scratch),
                "page": page(scratch),
                "saving": saving(folder, scratch),
            }
            missed += parts[name]
    if missed:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
