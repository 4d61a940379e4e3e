"""Scores tuners on a job's own production runs: one a day, on an input that varies. See README.md."""

from __future__ import annotations

import argparse
import time
import warnings
import zlib
from typing import Any, Generic

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.referee import daily_players, emulator
from benchmarks.referee.contest import add_shared_flags, load_clusters, print_scores
from benchmarks.referee.emulator import Config
from benchmarks.referee.players import Match
from benchmarks.referee.scenarios import Cluster, Crashes

USUAL_SECONDS, USUAL_BYTES = 1800, 50e9
BAD_DAY = 1.25
FAILS_AFTER = 0.5


class Untuned(Generic[Cluster]):
    """A job with slow settings. Weekends are small, every 30th day is large, and the input grows."""

    growth = 0.005

    def __init__(self, cluster: Cluster, seed: int, days: int) -> None:
        self.cluster = cluster
        self.rng = np.random.default_rng([seed, zlib.crc32(cluster.name.encode())])
        self.baseline = self.choose_baseline()
        self.best = cluster.best
        self.fixed_share = self.rng.uniform(0, 0.4)
        day = np.arange(days) + self.rng.integers(30)
        pattern = np.where(day % 7 < 2, 0.6, 1) * np.where(day % 30 == 0, 1.6, 1)
        self.sizes = pattern * (1 + self.growth) ** np.arange(days) * self.rng.lognormal(0, 0.15, days)

    def choose_baseline(self) -> Config:
        return self.cluster.baseline(self.rng)

    def speed(self, config: Config) -> float:
        return self.cluster.expected(config)

    def noisy_speed(self, config: Config) -> float:
        return self.cluster.run(config, self.rng)[0]

    def fails(self, config: Config, size: float) -> bool:
        return False

    def usual_seconds(self, size: float) -> float:
        return USUAL_SECONDS * (self.fixed_share + (1 - self.fixed_share) * size)


class Tuned(Untuned[emulator.Emulator]):
    """Its settings are already among the best 2%, so nearly every experiment costs."""

    def choose_baseline(self) -> Config:
        fastest = np.argsort(-self.cluster.model.predict(self.cluster.rows))[: len(self.cluster.rows) // 50]
        return self.cluster.config(self.rng.choice(fastest))


class Cliff(Untuned[emulator.Emulator]):
    """One end of an option's range fails, and more of it on a larger day, as with too little memory."""

    def __init__(self, cluster: emulator.Emulator, seed: int, days: int) -> None:
        super().__init__(cluster, seed, days)
        usual_day = Crashes(cluster, [], seed)
        self.baseline, self.option, self.best = usual_day.baseline, usual_day.option, usual_day.best
        values = cluster.levels[self.option]
        self.from_danger = values if self.baseline[self.option] > np.median(values) else values[::-1]

    def fails(self, config: Config, size: float) -> bool:
        place = np.argmin(abs(self.from_danger - config[self.option])) / (len(self.from_danger) - 1)
        return bool(place < min(0.25 * size, 0.45))


class Noisy(Untuned[emulator.Emulator]):
    """A shared cluster: runs vary by a further 25%."""

    def noisy_speed(self, config: Config) -> float:
        return super().noisy_speed(config) * self.rng.lognormal(0, 0.25)


class Shrinking(Untuned[emulator.Emulator]):
    """No option matters, and the input shrinks, so that later runs look better."""

    growth = -0.01

    def __init__(self, cluster: emulator.Emulator, seed: int, days: int) -> None:
        super().__init__(cluster, seed, days)
        self.best = float(cluster.recorded.mean())

    def speed(self, config: Config) -> float:
        return self.best

    def noisy_speed(self, config: Config) -> float:
        return float(self.rng.choice(self.cluster.recorded))


SCENARIOS: dict[str, type[Untuned[Any]]] = {
    "untuned": Untuned,
    "tuned": Tuned,
    "cliff": Cliff,
    "noisy": Noisy,
    "null": Shrinking,
    "grids": Untuned,
}


def play(player: str, job: Untuned[Any], seed: int) -> dict[str, str | float]:
    """A failed day costs half a run, and then a run of the baseline."""
    match = Match(job.cluster.levels, job.cluster.unordered, job.baseline, len(job.sizes), seed, [])
    tuner, usual_speed = daily_players.make(player, match), job.speed(job.baseline)
    slowdowns, failed, started = [], [], time.process_time()
    for size in job.sizes:
        config = tuner.ask(size * USUAL_BYTES)
        match.check(config)
        failed.append(job.fails(config, size))
        slowdowns.append(1 + FAILS_AFTER if failed[-1] else usual_speed / job.speed(config))
        seconds = job.usual_seconds(size) * usual_speed / job.noisy_speed(config)
        tuner.tell(None if failed[-1] else seconds, size * USUAL_BYTES)
    pick = tuner.recommend()
    match.check(pick.config)
    speed = 0.0 if job.fails(pick.config, 1) else job.speed(pick.config)
    return {
        "player": player,
        "table": job.cluster.name,
        "seed": seed,
        "saved %": 100 * (1 - np.average(slowdowns, weights=list(map(job.usual_seconds, job.sizes)))),
        "possible %": 100 * max(0.0, 1 - usual_speed / job.best),
        "bad days %": 100 * float(np.mean(np.array(slowdowns) > BAD_DAY)),
        "failed days %": 100 * float(np.mean(failed)),
        "final loss %": max(0.0, 100 * (1 - speed / job.best)),
        "claims gain %": np.nan if pick.improved is None else 100.0 * pick.improved,
        "interval holds %": np.nan if pick.improved is None else 100.0 * pick.holds(speed / usual_speed),
        "ms/day": 1000 * (time.process_time() - started) / len(job.sizes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_shared_flags(parser, daily_players.make.__doc__, SCENARIOS)
    parser.add_argument("--days", type=int, default=60)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    clusters, _ = load_clusters(args.scenario, args.data, args.workloads)
    jobs = pd.DataFrame(
        play(player, SCENARIOS[args.scenario](cluster, seed, args.days), seed)
        for player in args.players
        for cluster in clusters
        for seed in range(args.first_seed, args.first_seed + args.seeds)
    )
    print_scores(jobs, f"{args.scenario}, {args.days} days", "saved %", args.csv)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
