"""When to stop searching and confirm, and which run of the confirmation comes next.

A confirmation fills the end of the budget. Its length is chosen from the search runs before it starts,
so its one test needs no correction for peeking.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent.search.measurement import Role
from agent.search.model.basis import Basis
from agent.search.model.fit import THOROUGH, fit, relative_scores
from agent.search.model.posterior import Posterior
from agent.search.options import Array
from agent.search.problem import Problem
from agent.search.runs import Runs, among
from agent.search.verdict import FEWEST_PAIRS, MOST_PAIRS, POWER, Noise, Standard

FEWEST_RUNS = 7
ALWAYS_FROM = 12
"""Smaller budgets confirm only a gain that is likely to show."""
LIKELY = 0.5
WORTH_A_PAIR = 0.08
"""The rise in the chance of a claim for which two search runs are given up."""
BORROWED_PER_RUN, MOST_BORROWED = 0.25, 6


@dataclass(frozen=True, eq=False)
class Confirmation:
    """Runs in the order C B B C C B: a steady drift cancels, and a warming cache favours the baseline."""

    start: int
    """How many trials came before."""
    runs: Runs
    is_last: bool
    """No search run has followed."""

    @classmethod
    def latest(cls, runs: Runs, roles: Sequence[Role], before: int | None = None) -> Confirmation | None:
        """A run of the baseline in its own role, as a check on the cluster, does not interrupt one."""
        rows: list[int] = []
        for row in reversed(range(len(roles) if before is None else before)):
            if roles[row] == "confirm":
                rows.insert(0, row)
            elif roles[row] == "search" and rows:
                break
        return cls(rows[0], runs[np.array(rows)], "search" not in roles[rows[0] :]) if rows else None

    @property
    def candidate_is_next(self) -> bool:
        return len(self.runs) % 4 in (0, 3)

    def sides(self, baseline: Array) -> tuple[Runs, Runs]:
        """The candidate's runs, and those of the baseline that gave a value."""
        is_baseline = among(self.runs.points, baseline[None])
        return self.runs[~is_baseline], self.runs[is_baseline & ~self.runs.failed]


def most_pairs(budget: int, again: bool) -> int:
    """A study that was extended after a confirmation may spend all its new runs on another."""
    if budget < FEWEST_RUNS:
        return 0
    return MOST_PAIRS if again else max(FEWEST_PAIRS, min(budget // 4, 3), min(budget // 10, 10))


@dataclass(frozen=True, eq=False)
class Prospect:
    """What the search runs say about a confirmation yet to come."""

    problem: Problem
    runs: Runs

    @cached_property
    def noise(self) -> Noise:
        """Counts for little in the test, since a model that was chosen to fit can understate it."""
        freedom = np.clip(BORROWED_PER_RUN * (self.runs.finished.sum() - 8), 0, MOST_BORROWED)
        return Noise(self._model.noise, float(freedom))

    def calls_for(self, pairs: int, candidate: Array, standard: Standard, again: bool) -> bool:
        """Whether to start now, with room for `pairs`, instead of searching on and confirming with fewer."""
        assert self.problem.baseline_point is not None
        gain = self._model.gain(candidate[None], self.problem.baseline_point)
        now, later = (
            standard.power(gain.mean[0], 0 if again else gain.spread[0], self.noise, count)
            for count in (pairs, pairs - 1 if pairs > FEWEST_PAIRS else pairs)
        )
        if pairs == FEWEST_PAIRS:
            return self.problem.budget >= ALWAYS_FROM or now >= LIKELY
        return later < POWER and (again or now - later >= WORTH_A_PAIR)

    @cached_property
    def _model(self) -> Posterior:
        runs = self.runs[~self.runs.failed].without_metrics()
        scores = relative_scores(runs.values, runs.sign)
        return fit(Basis(self.problem.space), runs, scores, self.problem.rng(len(self.runs), 2), THOROUGH)
