"""NN: run random configurations, then pick by an ensemble of small neural networks, after Ipek et al."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale

from agent.search.options import Array
from agent.search.runs import Runs
from agent.search.strategies.rs import Rs

NETWORKS = 3
HIDDEN_UNITS = 16
WEIGHT_DECAY = 1.0
STEPS = 60
"""Stopping this early is part of what keeps a network from learning the noise."""


class Nn(Rs):
    def best_predicted(self, known: Runs, points: Array) -> Array:
        features = self.problem.space.features
        seen, unseen, scores = features(known.points) - 0.5, features(points) - 0.5, scale(self.scores(known))
        total = np.zeros(len(points))
        for seed in self.problem.rng(len(known), 3).integers(2**31, size=NETWORKS):
            network = MLPRegressor(
                hidden_layer_sizes=(HIDDEN_UNITS,),
                activation="tanh",
                solver="lbfgs",
                alpha=WEIGHT_DECAY,
                max_iter=STEPS,
                random_state=seed,
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                total += network.fit(seen, scores).predict(unseen)
        best: Array = points[np.argmax(total)]
        return best
