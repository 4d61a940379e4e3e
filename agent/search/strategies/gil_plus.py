"""GIL+, the paper's Algorithm 2: aim at the low-level metrics that go with the best performance.

As printed, its line 3 reads the metrics of configurations that have not run. Here they are predicted.
"""

from __future__ import annotations

import numpy as np

from agent.search.options import Array
from agent.search.ridge import Ridge
from agent.search.runs import Runs
from agent.search.strategies.gil import Gil


class GilPlus(Gil):
    def query(self, known: Runs, runs: Runs) -> Array:
        """Each metric in turn has an equal share of a round's k runs."""
        measured = known[known.finished]
        metrics = list(measured.metrics().values())
        if not metrics:
            return super().query(known, runs)
        pool, features = self.problem.pool(runs), self.problem.space.features
        seen, unseen = features(measured.points), features(pool)
        predicted = np.column_stack([Ridge.fit(seen, metric).predict(unseen) for metric in metrics])
        performance = Ridge.fit(np.column_stack(metrics), self.scores(measured))
        ideal = predicted[np.argmax(performance.predict(predicted))]
        turn = len(runs) % len(metrics)
        closest: Array = pool[np.argmin(abs(predicted[:, turn] - ideal[turn]))]
        return closest
