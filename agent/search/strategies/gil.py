"""GIL, the paper's Algorithm 1: fit a ridge regression, run the k points predicted best, and repeat."""

from __future__ import annotations

import numpy as np

from agent.search.options import Array
from agent.search.runs import Runs
from agent.search.strategies.rs import FEWEST_TO_FIT, Rs

PAPER_K = 20
ROUNDS = 10


class Gil(Rs):
    @property
    def k(self) -> int:
        """The paper's from 200 runs up. Smaller budgets keep its ten rounds."""
        return min(PAPER_K, max(1, self.problem.budget // ROUNDS))

    def propose(self, runs: Runs, rng: np.random.Generator) -> Array:
        known = self.training(runs[: len(runs) - len(runs) % self.k])
        if known.finished.sum() < FEWEST_TO_FIT:
            return super().propose(runs, rng)
        return self.query(known, runs)

    def query(self, known: Runs, runs: Runs) -> Array:
        """The next point of a round. `known` is what had been measured when the round began."""
        return self.best_predicted(known, self.problem.pool(runs))
