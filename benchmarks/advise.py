"""How long `sparktune advise` takes on a log of 10 MB, beside parsing each of its lines with `json`.

python -m benchmarks.advise
"""

from __future__ import annotations

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from testbed.spark_jobs import many_tiny_tasks, write_job

ROUNDS = 5
SETTINGS = {"spark.sql.shuffle.partitions": "800", "spark.sql.adaptive.enabled": "false"}


def seconds_of(*arguments: object) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        return time.perf_counter() - start

    return median(once() for _ in range(ROUNDS))


def main() -> None:
    with TemporaryDirectory() as folder:
        log = write_job(Path(folder, "app-1"), many_tiny_tasks() * 32, SETTINGS, executors=8)
        print(f"A log of {log.stat().st_size / 1e6:.1f} MB; the median of {ROUNDS}, Python's start included")
        print(f"sparktune advise  {seconds_of('-m', 'agent', 'advise', log):.2f} s")
        parse = f"import json; list(map(json.loads, open({str(log)!r})))"
        print(f"json.loads        {seconds_of('-c', parse):.2f} s")


if __name__ == "__main__":
    main()
