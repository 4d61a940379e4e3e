"""A study as its journal tells it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from agent.search import Space, Tuner
from agent.search.candidates import Rows
from agent.search.measurement import Config
from agent.search.options import Choice
from agent.study.records import Header, Launch, Trial

TODAYS_SLACK = 1.1
"""A limit binds every run, so without slack today's own settings would break it half the time."""


@dataclass(frozen=True)
class Study:
    header: Header
    trials: tuple[Trial, ...] = ()
    running: Launch | None = None
    """A launch that has no result: it is under way, or its owner died."""
    launches: int = 0

    @cached_property
    def space(self) -> Space:
        return Space.from_dict(self.header.space)

    @property
    def searched_space(self) -> Space:
        """Options that the baseline's run had no use for keep their values, so none can get lucky credit."""
        today, unused = self.header.baseline, self.baseline_run.unused if self.baseline_run else ()
        held = {name: Choice(name, (today[name],)) for name in unused if name in today}
        return Space(held.get(option.name, option) for option in self.space.options) if held else self.space

    @property
    def baseline_run(self) -> Trial | None:
        """The first run of the baseline that worked."""
        return next((t for t in self.trials if t.role == "baseline" and t.status == "ok"), None)

    @property
    def best_run(self) -> Trial | None:
        """The best single run. It is for showing progress: luck picks it as much as merit does."""
        sign = 1 if self.header.objective.direction == "maximize" else -1
        finished = [trial for trial in self.trials if trial.status == "ok"]
        return max(finished, key=lambda trial: sign * (trial.value or 0), default=None)

    @cached_property
    def limits(self) -> dict[str, float]:
        """Upper bounds on outcomes. One of `today` follows the baseline's runs, and needs one of them."""
        todays = [
            trial.outcomes
            for trial in self.trials
            if trial.config == self.header.baseline and trial.status == "ok" and trial.role != "search"
        ]
        return {
            name: TODAYS_SLACK * fmean(outcomes[name] for outcomes in todays) if most == "today" else most
            for name, most in self.header.limits.items()
            if todays or most != "today"
        }

    def tuner(self, try_first: Sequence[Config] = (), candidates: Rows | None = None) -> Tuner:
        """A tuner that has been told every trial so far."""
        header = self.header
        tuner = Tuner(
            self.searched_space,
            strategy=header.strategy,
            direction=header.objective.direction,
            budget=header.budget,
            seed=header.seed,
            baseline=header.baseline,
            prior=header.prior,
            try_first=try_first,
            candidates=candidates,
            limits=self.limits,
            confirm=header.confirm,
            min_gain=header.min_gain,
            false_claims=header.false_claims,
        )
        for trial in self.trials:
            tuner.add(trial.measurement, trial.role)
        return tuner
