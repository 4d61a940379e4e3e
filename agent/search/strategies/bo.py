"""BO: Bayesian optimisation with a Gaussian process and expected improvement."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from agent.search.options import Array
from agent.search.runs import Runs
from agent.search.strategies.gil import PAPER_K, Gil

LENGTHS = (0.25, 0.7, 2.0)
"""As multiples of the usual distance between two runs."""
NOISES = (0.003, 0.1, 1.0)
"""As multiples of the signal's variance."""
MOST_TO_CHOOSE = 100
MOST_RUNS, MOST_POINTS = 500, 5000
"""Time grows with the cube of the one, and memory with their product."""


@dataclass(frozen=True, eq=False)
class Process:
    """A Matérn 3/2 process with one length for all options. Its variance is the one that fits best."""

    seen: Array
    length: float
    factor: Array
    weights: Array
    variance: float

    @classmethod
    def fit(cls, seen: Array, scores: Array) -> Process:
        """With the length and noise under which an even sample of the scores is likeliest."""
        distances, every = cdist(seen, seen), math.ceil(len(seen) / MOST_TO_CHOOSE)
        sample = seen[::every], distances[::every, ::every], scores[::every]
        choices = product(np.multiply(LENGTHS, distances.mean() or 1.0), NOISES)
        length, noise = max(choices, key=lambda choice: cls._given(*sample, *choice).log_likelihood)
        return cls._given(seen, distances, scores, length, noise)

    @classmethod
    def _given(cls, seen: Array, distances: Array, scores: Array, length: float, noise: float) -> Process:
        factor = cholesky(_matern(distances / length) + noise * np.eye(len(seen)), lower=True)
        weights = cho_solve((factor, True), scores)
        return cls(seen, length, factor, weights, max(float(scores @ weights) / len(seen), 1e-12))

    @property
    def log_likelihood(self) -> float:
        return float(-len(self.seen) * math.log(self.variance) / 2 - np.log(self.factor.diagonal()).sum())

    def mean(self, points: Array) -> Array:
        return _matern(cdist(points, self.seen) / self.length) @ self.weights

    def expected_improvement(self, points: Array) -> Array:
        """Over the best mean among the runs, since the best run itself is partly luck."""
        cross = _matern(cdist(points, self.seen) / self.length)
        explained = (solve_triangular(self.factor, cross.T, lower=True, check_finite=False) ** 2).sum(axis=0)
        spread = np.sqrt(self.variance * np.maximum(1 - explained, 1e-12))
        z = (cross @ self.weights - self.mean(self.seen).max()) / spread
        return np.asarray(spread * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi)))


def _matern(distances: Array) -> Array:
    scaled = math.sqrt(3) * distances
    return np.asarray((1 + scaled) * np.exp(-scaled))


class Bo(Gil):
    @property
    def k(self) -> int:
        """The paper's rounds at the paper's budgets. Below them, the model learns from every run."""
        return PAPER_K if super().k == PAPER_K else 1

    def query(self, known: Runs, runs: Runs) -> Array:
        pool = self.problem.pool(runs)
        if len(pool) > MOST_POINTS:
            pool = self.problem.rng(len(runs), 3).choice(pool, MOST_POINTS, replace=False)
        best: Array = pool[np.argmax(self.promise(known, pool))]
        return best

    def promise(self, known: Runs, points: Array) -> Array:
        return self._process(known).expected_improvement(self.problem.space.features(points))

    def best_predicted(self, known: Runs, points: Array) -> Array:
        process, features = self._process(known), self.problem.space.features
        parts = np.array_split(points, math.ceil(len(points) / MOST_POINTS))
        best: Array = points[np.argmax(np.concatenate([process.mean(features(part)) for part in parts]))]
        return best

    def _process(self, known: Runs) -> Process:
        latest = known[-MOST_RUNS:]
        scores = self.scores(latest)
        return Process.fit(
            self.problem.space.features(latest.points), (scores - scores.mean()) / (scores.std() or 1.0)
        )
