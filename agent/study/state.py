"""A study as its journal tells it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from agent.search import Space, Tuner
from agent.search.measurement import Config
from agent.study.records import Header, Trial


@dataclass(frozen=True)
class Study:
    header: Header
    trials: tuple[Trial, ...] = ()

    @cached_property
    def space(self) -> Space:
        return Space.from_dict(self.header.space)

    @property
    def baseline_run(self) -> Trial | None:
        """The first run of the baseline that worked."""
        return next((t for t in self.trials if t.role == "baseline" and t.status == "ok"), None)

    def tuner(self, try_first: Sequence[Config] = (), candidates: Sequence[Config] | None = None) -> Tuner:
        """A tuner that has been told every trial so far."""
        header = self.header
        tuner = Tuner(
            self.space,
            strategy=header.strategy,
            direction=header.objective.direction,
            budget=header.budget,
            seed=header.seed,
            baseline=header.baseline,
            prior=header.prior,
            try_first=try_first,
            candidates=candidates,
            limits=header.limits,
            confirm=header.confirm,
            min_gain=header.min_gain,
            false_claims=header.false_claims,
        )
        for trial in self.trials:
            tuner.add(trial.measurement, trial.role)
        return tuner
