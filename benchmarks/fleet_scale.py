"""What `run --fleet` adds to a job alone and among 5,000, and how long their statement takes.

    python -m benchmarks.fleet_scale [--jobs 5000]

One made-up job is really tuned for 60 days. The others are hard links to its state.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from agent.production.fleet.summary import refreshed
from benchmarks.run_overhead import seconds
from sparkbasics.arguments import conf_flags
from sparkbasics.sizes import GIB
from testbed import daily_job
from testbed.simulated_fleet import FleetJob
from testbed.simulated_jobs import Shape, SimulatedJob

DAYS, WARM_UP_RUNS, REPEATS = 60, 3, 5
SPARKTUNE = [sys.executable, "-m", "agent"]


def fill(root: Path, jobs: int, folder: Path) -> None:
    job = FleetJob(folder, SimulatedJob.steady("sales", noise=0.04), Shape(8 * GIB, 8, 16, GIB))
    for day in range(DAYS):
        job.run(day)
    [state] = Path(job.root, "jobs").iterdir()
    refreshed(str(state))
    for number in range(jobs):
        shutil.copytree(state, root / "jobs" / f"sales-{number}", copy_function=os.link)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=5000)
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        alone, crowded = folder / "alone", folder / "crowded"
        fill(crowded, jobs, folder)
        line = [
            str(daily_job.install(folder / "spark")),
            *conf_flags(daily_job.OWN),
            "etl.py",
            "1",
            f"{folder}/launches",
        ]
        added: dict[Path, list[float]] = {alone: [], crowded: []}
        for _ in range(WARM_UP_RUNS + REPEATS):
            for root, times in added.items():
                times.append(
                    seconds([*SPARKTUNE, "run", "--fleet", str(root), "--", *line], folder)
                    - seconds(line, folder)
                )
        for name, times in zip(("Alone", f"Among {jobs:,}"), added.values(), strict=True):
            print(f"{name}: run adds {statistics.median(times[WARM_UP_RUNS:]):.2f} s (median of {REPEATS})")
        statement = seconds([*SPARKTUNE, "status", "--fleet", str(crowded), "--json"], folder)
        print(f"The statement takes {statement:.1f} s.")


if __name__ == "__main__":
    main()
