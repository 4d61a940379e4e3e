"""NN: run random configurations, then pick by an ensemble of small neural networks, after Ipek et al."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from agent.search.options import Array
from agent.search.runs import Runs
from agent.search.strategies.rs import Rs

NETWORKS = 2
HIDDEN_UNITS = 16
WEIGHT_DECAYS = (0.03, 1.0, 10.0)
STEPS = 60
"""Stopping this early is part of what keeps a network from learning the noise."""


class Nn(Rs):
    def best_predicted(self, known: Runs, points: Array) -> Array:
        features, rng = self.problem.space.features, self.problem.rng(len(known), 3)
        seen, unseen, scores = features(known.points) - 0.5, features(points) - 0.5, self.scores(known)
        scores = (scores - scores.mean()) / (scores.std() or 1.0)
        held = rng.permutation(len(known)) % 4 == 0

        def held_out_error(decay: float) -> float:
            network = _train(seen[~held], scores[~held], decay, rng)
            return float(((network.predict(seen[held]) - scores[held]) ** 2).sum())

        decay = min(WEIGHT_DECAYS, key=held_out_error)
        total = sum(_train(seen, scores, decay, rng).predict(unseen) for _ in range(NETWORKS))
        best: Array = points[np.argmax(total)]
        return best


def _train(seen: Array, scores: Array, decay: float, rng: np.random.Generator) -> MLPRegressor:
    network = MLPRegressor(
        hidden_layer_sizes=(HIDDEN_UNITS,),
        activation="tanh",
        solver="lbfgs",
        alpha=decay,
        max_iter=STEPS,
        random_state=rng.integers(2**31),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return network.fit(seen, scores)
