"""CPU time of one `ask` of gil++, beside Optuna's TPE, and of `explain`: python benchmarks/ask.py"""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

from agent.search import Measurement, Space, Tuner, explain


def history(options: int, runs: int) -> tuple[Space, list[Measurement]]:
    """Random runs of a job in which three options matter, with five metrics."""
    space = Space.from_dict({f"x{i}": {"low": 0.0, "high": 1.0} for i in range(options)})
    rng = np.random.default_rng(0)
    measurements = []
    for point in space.sample(runs, rng):
        value = np.exp(0.5 * point[0] + (point[1] - 0.3) ** 2 - 0.2 * point[2] + rng.normal(0, 0.05))
        metrics = {f"m{i}": point[i] + rng.normal(0, 0.1) for i in range(5)}
        measurements.append(Measurement(space.decode(point), float(value), metrics))
    return space, measurements


def timed(label: str, work: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    print(f"{label:<58} {time.process_time() - cpu:7.3f} s CPU {time.perf_counter() - wall:7.3f} s wall")


def compare(options: int, runs: int) -> None:
    space, measurements = history(options, runs + 1)
    tuner = Tuner(space, direction="minimize", budget=2 * runs)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    ranges: dict[str, optuna.distributions.BaseDistribution]
    ranges = dict.fromkeys(space, optuna.distributions.FloatDistribution(0, 1))
    for run in measurements[:runs]:
        tuner.add(run)
        study.add_trial(
            optuna.trial.create_trial(params=dict(run.config), distributions=ranges, value=run.value)
        )
    size = f"{options} options, {runs} runs"
    timed(f"gil++, {size}, just resumed", tuner.ask)
    tuner.add(measurements[runs])
    timed(f"gil++, {size}, the ask after that", tuner.ask)
    timed(f"optuna:tpe, {size}", lambda: study.ask(ranges))


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    compare(20, 29)
    compare(50, 300)
    space, rows = history(20, 2000)
    timed(
        "gil++, 20 options, first ask with a prior of 2,000 rows",
        lambda: Tuner(space, direction="minimize", prior=rows).ask(),
    )
    timed("explain, 20 options, 30 runs", lambda: explain(space, rows[:30], "minimize"))
    wide, many = history(50, 2000)
    timed("explain, 50 options, 2,000 runs", lambda: explain(wide, many, "minimize"))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
