"""gil++: expected improvement under the sparse model, kept away from crashes and within limits."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from agent.search.model.basis import Basis
from agent.search.model.climb import Climber
from agent.search.model.fit import QUICK, THOROUGH, Effort, fit
from agent.search.model.outlook import Outlook, focused_scores
from agent.search.model.posterior import Posterior
from agent.search.model.trim import smallest_change
from agent.search.options import Array
from agent.search.runs import Runs, among
from agent.search.strategies.base import Strategy

OPENING = 6
CAUTION = 0.5
SAFETY_POWER = 3.0
PRIOR_EFFORT = Effort(chains=10, sweeps=10, kept=1)


class GilPlusPlus(Strategy):
    def propose(self, runs: Runs, rng: np.random.Generator) -> Array:
        outlook = self._outlook(runs, rng, QUICK)
        if self._earlier is not None and len(runs) < 2:
            earlier = self._earlier
            return self._climber.next_run(
                lambda points: earlier.mean(points) + np.log(outlook.safety(points)),
                runs,
                earlier.chances,
                rng,
            )
        if (~runs.failed).sum() < (1 if self._earlier else self._opening):
            return self._spread_out(runs, outlook, rng)

        def promise(points: Array) -> Array:
            return np.log(outlook.improvement(points) + 1e-300) + SAFETY_POWER * np.log(
                outlook.safety(points)
            )

        return self._climber.next_run(promise, runs, outlook.relevance, rng)

    def pick(self, runs: Runs, rng: np.random.Generator) -> Array:
        outlook = self._outlook(runs, rng, THOROUGH)

        def worth(points: Array) -> Array:
            predicted = outlook.performance.predict(points)
            return predicted.mean - CAUTION * predicted.spread - outlook.penalty(points)

        best = self._climber.best(worth, runs, outlook.relevance, rng)
        if among(best[None], runs.points[runs.failed])[0]:
            return self.best_run(runs)
        return smallest_change(self.problem, outlook, best)

    def _spread_out(self, runs: Runs, outlook: Outlook, rng: np.random.Generator) -> Array:
        """The opening: a point that is safe and unlike the runs so far."""
        basis, ran = self._basis, self._basis.cells(runs.points[~runs.failed])
        points = self._climber.openings(runs, rng)
        cells = basis.cells(points)
        likeness = sum(basis.kernel(option, cells, ran) for option in range(len(basis))) / len(basis)
        chosen: Array = points[np.argmax(np.log(outlook.safety(points)) - (likeness**2).sum(axis=1))]
        return chosen

    def _outlook(self, runs: Runs, rng: np.random.Generator, effort: Effort) -> Outlook:
        return Outlook(self.problem, self._basis, runs, self._earlier, effort, rng)

    @property
    def _opening(self) -> int:
        return max(2, min(OPENING, self.problem.budget // 4))

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.problem.space)

    @cached_property
    def _climber(self) -> Climber:
        return Climber(self.problem)

    @cached_property
    def _earlier(self) -> Posterior | None:
        prior = self.problem.prior[~self.problem.prior.failed]
        if len(prior) < 2:
            return None
        return fit(self._basis, prior, focused_scores(prior), self.problem.rng(0), PRIOR_EFFORT)
