"""Tuners that get one run a day. They learn its input size beforehand, and its seconds afterwards."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import agent
from benchmarks.referee import players
from benchmarks.referee.emulator import Config
from benchmarks.referee.players import Match, Pick

STUDY_RUNS = 30


class DailyPlayer(Protocol):
    def ask(self, input_bytes: float) -> Config: ...

    def tell(self, seconds: float | None, input_bytes: float) -> None: ...

    def recommend(self) -> Pick: ...


class SpreadStudy:
    """An ordinary study spread over the first 30 days, scored by bytes a second; then its pick for good."""

    def __init__(self, match: Match, name: str) -> None:
        self.days = 0
        self.player = players.make(name, replace(match, budget=STUDY_RUNS))

    def ask(self, input_bytes: float) -> Config:
        self.days += 1
        if self.days <= STUDY_RUNS:
            self.asked = self.player.ask()
        elif self.days == STUDY_RUNS + 1:
            self.asked = self.player.recommend().config
        return self.asked

    def tell(self, seconds: float | None, input_bytes: float) -> None:
        if self.days <= STUDY_RUNS:
            self.player.tell(self.asked, None if seconds is None else input_bytes / seconds, {})

    def recommend(self) -> Pick:
        return self.player.recommend()


class Flow2:
    """FLAML's frugal local search, which starts from the baseline, scored by seconds a byte."""

    def __init__(self, match: Match) -> None:
        from flaml import tune
        from flaml.tune.searcher.flow2 import FLOW2

        logging.disable(logging.WARNING)
        self.match, self.day, self.worst = match, 0, 0.0
        space = {
            name: tune.choice(list(range(len(values))))
            if name in match.unordered
            else tune.randint(0, len(values))
            for name, values in match.levels.items()
        }
        start = players.indices(match, match.baseline)
        self.search = FLOW2(start, metric="loss", mode="min", space=space, seed=match.seed)

    def ask(self, input_bytes: float) -> Config:
        self.day += 1
        self.asked = self.search.suggest(str(self.day)) or self.search.best_config
        return self._config(self.asked)

    def tell(self, seconds: float | None, input_bytes: float) -> None:
        self.worst = max(self.worst, (seconds or 0) / input_bytes)
        loss = 2 * self.worst if seconds is None else seconds / input_bytes
        self.search.on_trial_complete(str(self.day), {"loss": loss, "time_total_s": 1, "config": self.asked})

    def recommend(self) -> Pick:
        return Pick(self._config(self.search.best_config))

    def _config(self, indices: dict[str, int]) -> Config:
        return {name: float(values[indices[name]]) for name, values in self.match.levels.items()}


class OnlineSparktune(players.Mirrored):
    """The product's OnlineTuner, through its public API alone and with its default caution."""

    def __init__(self, match: Match) -> None:
        super().__init__(match)
        baseline = self.mirror(match.baseline)
        self.tuner = agent.OnlineTuner(self.space, direction="minimize", baseline=baseline, seed=match.seed)

    def ask(self, input_bytes: float) -> Config:
        self.asked = self.tuner.ask(context={"input_bytes": input_bytes})
        return self.mirror(self.asked)

    def tell(self, seconds: float | None, input_bytes: float) -> None:
        self.tuner.tell(self.asked, seconds, context={"input_bytes": input_bytes})

    def recommend(self) -> Pick:
        found = self.tuner.recommend()
        return Pick(self.mirror(found.config), found.improved, found.speedup_interval)


def make(name: str, match: Match) -> DailyPlayer:
    """`sparktune`, `flow2`, or `study:` and any player of a study, such as `study:optuna:tpe`."""
    if name.startswith("study:"):
        return SpreadStudy(match, name.removeprefix("study:"))
    kinds: dict[str, Callable[[Match], DailyPlayer]] = {"sparktune": OnlineSparktune, "flow2": Flow2}
    return kinds[name](match)
