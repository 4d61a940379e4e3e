"""Six jobs on real YARN through the drop-in spark-submit, beside untuned twins and YARN's own accounting.

    testbed/hadoop/hadoop.sh with DIR python -m benchmarks.yarn_fleet [--days 12] [--out DIR]

Input has two everyday sizes, and on one day a month's end that the archive job's own heap does not hold. The
jobs give the same output for the same input, so each has one twin for each size. The same command resumes.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.yarn_runs import SPARK_HOME, SPARKTUNE, Charge, light_settings
from testbed.yarn import applications

PROGRAM = Path(__file__).resolve().parent / "jobs/fleet_jobs.py"
JOBS = {
    "daily_revenue": "--num-executors=2 --executor-memory=2g --driver-memory=2g",
    "big_spenders": "--num-executors=1 --executor-memory=4g --driver-memory=1g",
    "repeat_customers": "--num-executors=1 --executor-memory=3g --conf=spark.sql.adaptive.enabled=false",
    "active_customers": "--num-executors=1 --executor-memory=1g --driver-memory=1g",
    "large_orders": "--num-executors=2 --executor-memory=1g --driver-memory=3g",
    "monthly_archive": "--num-executors=1 --executor-memory=1g --driver-memory=1g",
}
USUAL_ROWS, MONTH_END_ROWS, MONTH_END = (80_000, 100_000), 1_200_000, 9


@dataclass(frozen=True)
class Outcome:
    charges: list[Charge]
    """One for each attempt."""
    output: str
    """A hash of its rows, or nothing if it failed."""


def rows_on(day: int) -> int:
    return MONTH_END_ROWS if day == MONTH_END else USUAL_ROWS[day % 2]


def orders(rows: int, out: Path) -> Path:
    if not (path := out / f"input/orders-{rows}.csv").exists():
        rng, customers = random.Random(rows), rows // 10
        path.parent.mkdir(exist_ok=True)
        lines = (
            f"{n},{rng.randrange(customers)},{n % 30},{rng.randrange(20000)},note {n}\n" for n in range(rows)
        )
        path.write_text("".join(lines))
    return path


def run(name: str, job: str, rows: int, program: Path, out: Path, more: tuple[str, ...] = ()) -> Outcome:
    folder = out / "runs" / job
    folder.mkdir(parents=True, exist_ok=True)
    if not (kept := folder / f"{name}.json").exists():
        settings = light_settings("cluster", (out / "logs").as_uri())
        settings |= {"spark.yarn.maxAppAttempts": "1", "spark.yarn.report.interval": "200ms"}
        settings |= {"spark.task.maxFailures": "1", "spark.eventLog.logStageExecutorMetrics": "true"}
        flags = [f"--conf={key}={value}" for key, value in settings.items()]
        places = (orders(rows, out).as_uri(), (folder / "output").as_uri())
        line = [str(program), *flags, *JOBS[job].split(), *more, str(PROGRAM), job, *places]
        earlier = {each["id"] for each in applications()}
        with kept.with_suffix(".log").open("w") as log:
            env = os.environ | {"SPARK_HOME": SPARK_HOME, "XDG_CACHE_HOME": str(out / "cache")}
            code = subprocess.run(line, env=env, stdout=log, stderr=log).returncode
        written = sorted(
            row for part in folder.glob("output/part-*") for row in part.read_text().splitlines()
        )
        output = "" if code else hashlib.sha256(ascii(written).encode()).hexdigest()
        charges = [vars(Charge.of(each)) for each in applications() if each["id"] not in earlier]
        kept.write_text(json.dumps([charges, output]))
    charges, output = json.loads(kept.read_text())
    found = Outcome([Charge(**each) for each in charges], output)
    print(
        f"{job:<17} {name:<14}",
        *(f"{each.seconds:3.0f} s {each.status}" for each in found.charges),
        flush=True,
    )
    return found


def sparktune(*words: object) -> str:
    return subprocess.check_output([*SPARKTUNE, *map(str, words)], text=True)


def report(days: dict[tuple[str, int], Outcome], twins: dict[tuple[str, int], Outcome], totals: Any) -> None:
    same = sum(each.output == twins[job, rows_on(day)].output != "" for (job, day), each in days.items())
    print(f"\n{same} of {len(days)} outputs are the twin's.")
    charges = [charge for each in days.values() for charge in each.charges]
    for key in ("core_seconds", "gb_seconds"):
        charged = sum(getattr(each, key) for each in charges)
        stated = totals[key]
        print(f"{key}: {stated:.0f} in the statement, {charged:.0f} by YARN ({stated / charged - 1:+.1%})")
    untuned = sum(charge.cost for job, day in days for charge in twins[job, rows_on(day)].charges)
    saved = untuned - sum(each.cost for each in charges)
    print(f"By YARN, the twins cost {untuned:.5f} USD, and {saved:.5f} USD was saved.")
    print(
        "The statement:",
        {key: totals[key] for key in ("saved_cost", "saved_cost_interval", "caused", "rescued")},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--days", type=int, default=12)
    parser.add_argument("--out", type=Path, default=Path("sparktune-yarn-fleet"))
    given = parser.parse_args()
    (out := given.out.resolve()).joinpath("logs").mkdir(parents=True, exist_ok=True)
    real, drop_in = Path(SPARK_HOME, "bin/spark-submit"), out / "bin/spark-submit"
    sparktune("drop-in", "--fleet", out / "root", "--out", drop_in.parent, "--spark-submit", real)
    # These twins run first, and so are also the jobs' past.
    twins = {(job, rows): run(f"twin-{rows}", job, rows, real, out) for job in JOBS for rows in USUAL_ROWS}
    days = {}
    for day in range(1, given.days + 1):
        for job in JOBS:
            days[job, day] = run(f"day-{day}", job, rows_on(day), drop_in, out)
    for job in JOBS if given.days >= MONTH_END else ():
        twin = run("twin-month-end", job, MONTH_END_ROWS, real, out)
        if not twin.output:
            by_hand = run("twin-by-hand", job, MONTH_END_ROWS, real, out, ("--executor-memory=4g",))
            twin = Outcome([*twin.charges, *by_hand.charges], by_hand.output)
        twins[job, MONTH_END_ROWS] = twin
    report(days, twins, json.loads(sparktune("status", "--fleet", out / "root", "--json"))["totals"])


if __name__ == "__main__":
    main()
