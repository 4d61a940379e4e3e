"""Scores tuners on studies of a fixed budget. README.md explains the scenarios."""

from __future__ import annotations

import argparse
import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.referee import emulator, players
from benchmarks.referee.contest import Clusters, add_shared_flags, load_clusters, print_scores
from benchmarks.referee.scenarios import SCENARIOS, Cold

WORTH_A_CHANGE = 0.002


def idle_changes(job: Cold[Any], config: emulator.Config) -> int:
    """The changed options that could each go back to the baseline's value at next to no cost."""
    enough = job.expected(config) * (1 - WORTH_A_CHANGE)
    changed = [name for name, value in job.baseline.items() if abs(config[name] - value) > 1e-6]
    return sum(job.expected(config | {name: job.baseline[name]}) >= enough for name in changed)


def play(player: str, job: Cold[Any], budget: int, seed: int) -> dict[str, str | float]:
    """One tuning job. Every player gets the same baseline, prior and stream of noise."""
    cluster = job.cluster
    match = players.Match(
        cluster.levels, cluster.unordered, job.baseline, budget, seed, job.prior, job.forecast
    )
    tuner = players.make(player, match)
    thinking, crashed = 0.0, 0
    for run in range(budget):
        start = time.process_time()
        config = tuner.ask()
        thinking += time.process_time() - start
        match.check(config)
        value, metrics = job.run(config, run / budget)
        crashed += value is None
        start = time.process_time()
        tuner.tell(config, value, metrics)
        thinking += time.process_time() - start
    pick = tuner.recommend()
    match.check(pick.config)
    speedup = job.expected(pick.config) / job.expected(job.baseline)
    return {
        "player": player,
        "table": cluster.name,
        "seed": seed,
        "loss %": max(0.0, 100 * (1 - job.expected(pick.config) / job.best)),
        "idle changes": idle_changes(job, pick.config),
        "crashed runs %": 100 * crashed / budget,
        "claims gain %": np.nan if pick.improved is None else 100.0 * pick.improved,
        "interval holds %": np.nan if pick.improved is None else 100.0 * pick.holds(speedup),
        "ms/run": 1000 * thinking / budget,
    }


def play_all(
    names: Sequence[str], scenario: str, clusters: tuple[Clusters, Clusters], budget: int, seeds: range
) -> pd.DataFrame:
    """A row for each tuning job."""
    tuned, every = clusters
    with warnings.catch_warnings(action="ignore"):
        return pd.DataFrame(
            play(
                name, SCENARIOS[scenario](cluster, [c for c in every if c is not cluster], seed), budget, seed
            )
            for name in names
            for cluster in tuned
            for seed in seeds
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.referee", description=__doc__)
    add_shared_flags(parser, players.make.__doc__, SCENARIOS)
    parser.add_argument("--budget", type=int, default=30)
    args = parser.parse_args()
    clusters = load_clusters(args.scenario, args.data, args.workloads)
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    jobs = play_all(args.players, args.scenario, clusters, args.budget, seeds)
    print_scores(jobs, f"{args.scenario}, {args.budget} runs", "loss %", args.csv)
