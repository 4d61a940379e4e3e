"""What `run --fleet` saves a simulated fleet, beside the best settings from day 1 and its own statement.

    python -m benchmarks.fleet_days [--jobs 200] [--days 60] [--seed 0] [--out DIR]

testbed/simulated_jobs.py says how the jobs behave. Each has 35 days of past logs, and a third are well tuned
already. The best settings are the cheapest that never fail and take at most 5% longer in all, chosen with
hindsight. The same command resumes.
"""

from __future__ import annotations

import argparse
import json
import os
import pickle
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any
from unittest import mock

from agent.job.day import evidence
from agent.spark.guide import stage_model
from sparkbasics.sizes import GIB
from testbed.simulated_fleet import Attempt, FleetJob
from testbed.simulated_jobs import CORES, Shape, SimulatedJob

PAST_DAYS = 35
MOST_SLOWDOWN = 1.05
POLICY = "repeatable: true\nfleet: {experiments_a_day: 100}\n"
HEAPS = [half * GIB / 2 for half in range(2, 65)]


def best_shape(job: FleetJob, days: range, slowest: float = MOST_SLOWDOWN) -> Shape:
    """Searches one setting at a time, on every fifth day, until none can be bettered."""
    sample = days[::5]
    limit = slowest * sum(job.attempt(job.own, day).seconds for day in sample)

    hardest = max(days, key=lambda day: job.job.as_on(day).live(job.size(day)))

    @cache
    def cost(shape: Shape) -> float:
        if job.job.as_on(hardest).dies(shape, job.size(hardest)):
            return float("inf")
        attempts = [job.attempt(shape, day) for day in sample]
        return (
            sum(each.cost for each in attempts)
            if sum(each.seconds for each in attempts) <= limit
            else float("inf")
        )

    best = job.own
    while True:
        slots = CORES * best.executors
        others = [
            *(replace(best, heap=heap) for heap in HEAPS if heap <= job.own.heap),
            *(replace(best, driver_heap=heap) for heap in HEAPS if heap <= job.own.driver_heap),
            *(replace(best, partitions=waves * slots) for waves in (1, 2, 3, 4, 6, 8)),
            *(
                replace(best, executors=count, partitions=partitions)
                for count in range(1, job.own.executors + 1)
                for partitions in (best.partitions, 2 * CORES * count, 4 * CORES * count)
            ),
        ]
        if (better := min([best, *others], key=cost)) == best:
            return best
        best = better


def drawn(number: int, folder: Path, days: int, seed: int) -> tuple[FleetJob, Shape]:
    """Returns the job as its owner set it up, and its best settings."""
    if (kept := folder / "days" / f"{number}.pickle").exists():
        found: tuple[FleetJob, Shape] = pickle.loads(kept.read_bytes())
        return found
    rng, job = random.Random(f"owner {seed} {number}"), SimulatedJob.drawn(number, seed)
    fleet_job = FleetJob(folder, job, Shape(0, 0, 0, 0), f"team-{number % 7}", ("etl", "reports")[number % 2])
    most_live = max(job.as_on(day).live(fleet_job.size(day)) for day in range(-PAST_DAYS, days))
    heap = next(heap for heap in (4, 8, 16, 32, 64) if heap * GIB > rng.choice([2, 3, 5]) * most_live) * GIB
    own = Shape(
        heap, rng.choice([4, 8, 10, 16, 20]), rng.choice([48, 100, 200]), rng.choice([1, 2, 4, 8]) * GIB
    )
    fleet_job = replace(fleet_job, own=own)
    if number % 3 == 0:
        # A careful owner leaves the heap some room.
        tuned = best_shape(fleet_job, range(-PAST_DAYS, days))
        fleet_job = replace(fleet_job, own=replace(tuned, heap=tuned.heap + GIB / 2))
    for day in range(-PAST_DAYS, 0):
        fleet_job.run_untuned(day)
    found = fleet_job, best_shape(fleet_job, range(days))
    kept.write_bytes(pickle.dumps(found))
    return found


def remember_models() -> None:
    """A job stays with one process, which keeps its stage models. That changes no decision."""
    mock.patch.object(evidence, "stage_model", lru_cache(1024)(stage_model.__wrapped__)).start()


def run_day(job: FleetJob, day: int) -> list[Attempt]:
    kept = job.folder / "days" / f"{job.job.name}-{day}.json"
    if not kept.exists():
        kept.write_text(json.dumps(job.run(day, job.folder / "policy.yaml")))
    return [Attempt(*each) for each in json.loads(kept.read_text())]


def sparktune(*words: object) -> Any:
    return json.loads(subprocess.check_output([sys.executable, "-m", "agent", *map(str, words), "--json"]))


def report(jobs: Sequence[tuple[FleetJob, Shape]], days: Sequence[Sequence[list[Attempt]]]) -> None:
    sums, lost = Counter[str](), Counter[str]()
    took, would_take = [0.0] * len(jobs), [0.0] * len(jobs)
    for day, runs in enumerate(days):
        for number, ((job, best), attempts) in enumerate(zip(jobs, runs, strict=True)):
            untuned, at_best = job.attempt(job.own, day), job.attempt(best, day)
            cost, first = sum(each.cost for each in attempts), attempts[0]
            sums.update(untuned=untuned.cost, possible=untuned.cost - at_best.cost, saved=untuned.cost - cost)
            sums.update(runs=1, caused=first.died and not untuned.died, unfinished=attempts[-1].died)
            took[number] += sum(each.seconds for each in attempts)
            would_take[number] += untuned.seconds
            lost["well-tuned jobs" if number % 3 == 0 else f"{first.role} runs"] += cost - at_best.cost
    saved, possible, untuned = sums["saved"], sums["possible"], sums["untuned"]
    time = sum(took) / sum(would_take)
    slowdowns = [after / before for after, before in zip(took, would_take, strict=True)]
    print(f"Untuned, it costs {untuned:.2f} USD. The best settings would save {possible / untuned:.1%}.")
    print(f"Saved {saved:.2f} USD: {saved / possible:.1%} of that, in {time:.1%} of the time.")
    too_slow = sum(each > MOST_SLOWDOWN for each in slowdowns)
    print(f"{too_slow} jobs took over {MOST_SLOWDOWN:.0%} of their time, and the worst {max(slowdowns):.1%}.")
    print("The rest went on", ", ".join(f"{name} {cost / possible:.1%}" for name, cost in lost.most_common()))
    print(f"Of {sums['runs']} runs we made {sums['caused']} fail, and {sums['unfinished']} never finished.")
    totals = sparktune("status", "--fleet", jobs[0][0].root)["totals"]
    print(
        "The statement:",
        {key: totals[key] for key in ("saved_cost", "saved_cost_interval", "caused", "rescued")},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--days", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--out", type=Path, default=Path("sparktune-fleet-days"))
    given = parser.parse_args()
    (out := given.out.resolve()).joinpath("days").mkdir(parents=True, exist_ok=True)
    (out / "policy.yaml").write_text(POLICY)
    with ExitStack() as stack:
        workers = [
            stack.enter_context(ProcessPoolExecutor(1, initializer=remember_models))
            for _ in range(given.workers)
        ]

        def for_each_job(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
            futures = [worker.submit(function, item) for worker, item in zip(cycle(workers), items)]
            return [future.result() for future in futures]

        jobs = for_each_job(partial(drawn, folder=out, days=given.days, seed=given.seed), range(given.jobs))
        if not (out / "root").exists():
            sparktune("fleet", out / "logs", "--start", out / "root", "--cache", out / "cache")
        days = [
            for_each_job(partial(run_day, day=day), (job for job, _ in jobs)) for day in range(given.days)
        ]
    report(jobs, days)


if __name__ == "__main__":
    main()
