"""Time and memory to read a large event log, beside a loop that parses every line with json.loads.

python benchmarks/event_log.py [--megabytes 1000]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

MEMORY_LIMIT_MB = 200
TASKS_PER_STAGE = 2000
START_MS = 1_700_000_000_000

READERS = {
    "perfcollect": """
import sys
from perfcollect import read_event_log
print(read_event_log(sys.argv[1]).sums.executor_run_time_ms)
""",
    "json.loads per line": """
import json, sys
events = map(json.loads, open(sys.argv[1], "rb"))
print(sum(event["Task Metrics"]["Executor Run Time"] for event in events if "Task Metrics" in event))
""",
}


def line(kind: str, fields: dict[str, Any]) -> str:
    return json.dumps({"Event": f"SparkListener{kind}", **fields}, separators=(",", ":")) + "\n"


def stage_lines(stage: int) -> Iterator[str]:
    """A task's end takes about 4 kB, most of it accumulators, as in the logs of SQL jobs."""
    flags = {"Internal": True, "Count Failed Values": True}
    accumulators = [
        {
            "ID": number,
            "Name": f"internal.metrics.number{number}",
            "Update": 123456,
            "Value": 12345678,
            **flags,
        }
        for number in range(22)
    ]
    executor_metrics = {f"ProcessTreeMetric{number}": 0 for number in range(23)}
    other_metrics = {f"Executor Other Metric {number}": 12345 for number in range(25)}
    ids, start = {"Stage ID": stage, "Stage Attempt ID": 0}, START_MS + stage * 10_000
    for task in range(TASKS_PER_STAGE):
        duration = 300 + task * 7919 % 5000
        info = {"Task ID": task, "Host": "node1", "Launch Time": start, "Finish Time": start + duration}
        yield line("TaskStart", {**ids, "Task Info": {**info, "Accumulables": []}})
        ending = {
            "Task End Reason": {"Reason": "Success"},
            "Task Info": {**info, "Accumulables": accumulators},
            "Task Executor Metrics": executor_metrics,
            "Task Metrics": {"Executor Run Time": duration, **other_metrics},
        }
        yield line("TaskEnd", ids | ending)
    times = {"Submission Time": start, "Completion Time": start + 6000}
    stage_info = {**ids, **times, "Stage Name": "save", "Number of Tasks": TASKS_PER_STAGE}
    yield line("StageCompleted", {"Stage Info": stage_info})


def write_log(path: Path, size: int) -> None:
    with path.open("w") as file:
        file.write(line("ApplicationStart", {"App Name": "benchmark", "Timestamp": START_MS}))
        for stage in count():
            file.writelines(stage_lines(stage))
            if file.tell() >= size:
                return


def measure(name: str, path: Path) -> tuple[int, float]:
    """The reader's answer and its peak memory in MB, from a process of its own."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", READERS[name], path], stdout=subprocess.PIPE) as reader:
        used = os.wait4(reader.pid, 0)[2]
        answer = int(reader.communicate()[0])
    wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{name:<20} {wall:6.1f} s wall {cpu:6.1f} s CPU {peak:6.0f} MB")
    return answer, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    size = parser.parse_args().megabytes * 10**6
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log"
        write_log(path, size)
        print(f"A log of {path.stat().st_size / 1e6:,.0f} MB")
        (ours, peak), (theirs, _) = (measure(name, path) for name in READERS)
    if ours != theirs:
        sys.exit(f"The readers disagree: {ours} against {theirs}.")
    if peak >= MEMORY_LIMIT_MB:
        sys.exit(f"Over the limit of {MEMORY_LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
