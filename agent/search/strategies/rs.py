"""RS: run random configurations, then pick by a linear model of them."""

from __future__ import annotations

import numpy as np

from agent.search.options import Array
from agent.search.ridge import Ridge
from agent.search.runs import Runs
from agent.search.strategies.base import Strategy

FEWEST_TO_FIT = 5


class Rs(Strategy):
    def propose(self, runs: Runs, rng: np.random.Generator) -> Array:
        return np.asarray(rng.choice(self.problem.pool(runs)))

    def pick(self, runs: Runs, rng: np.random.Generator) -> Array:
        known = self.training(runs)
        if known.finished.sum() < FEWEST_TO_FIT:
            return self.best_run(runs)
        return self.best_predicted(known, self.eligible(runs))

    def best_predicted(self, known: Runs, points: Array) -> Array:
        features = self.problem.space.features
        model = Ridge.fit(features(known.points), self.scores(known))
        best: Array = points[np.argmax(model.predict(features(points)))]
        return best
