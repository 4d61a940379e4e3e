"""The paper's ridge regressions, for its strategies and for its charts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from agent.search.measurement import Direction, Measurement
from agent.search.options import Array
from agent.search.runs import Runs
from agent.search.space import Space

PENALTIES = np.logspace(-2, 3, 11)


@dataclass(frozen=True, eq=False)
class Ridge:
    slopes: Array
    intercept: float
    coefficients: Array
    """Standardised: deviations of the target per deviation of each column."""

    @classmethod
    def fit(cls, X: Array, target: Array) -> Ridge:
        """The penalty is chosen by leave-one-out cross-validation."""
        spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        centred = target - target.mean()
        left, singular, right = np.linalg.svd((X - X.mean(axis=0)) / spread, full_matrices=False)
        shrink = singular**2 / (singular**2 + PENALTIES[:, None])
        along = left.T @ centred
        leverage = shrink @ (left**2).T + 1 / len(target)
        errors = (centred - (shrink * along) @ left.T) / np.maximum(1 - leverage, 1e-9)
        penalty = PENALTIES[np.argmin((errors**2).sum(axis=1))]
        weights = right.T @ (along * singular / (singular**2 + penalty))
        slopes = weights / spread
        return cls(slopes, target.mean() - X.mean(axis=0) @ slopes, weights / (target.std() or 1.0))

    def predict(self, X: Array) -> Array:
        return X @ self.slopes + self.intercept


@dataclass(frozen=True)
class Coefficients:
    """Standardised. Performance rises as the objective gets better, whichever its direction."""

    metric_to_performance: dict[str, float]
    option_to_performance: dict[str, float]
    option_to_metric: dict[str, dict[str, float]]
    """By metric, then by option. Among three or more choices, the one that weighs most stands for all."""


def coefficients(space: Space, measurements: Iterable[Measurement], direction: Direction) -> Coefficients:
    """The numbers behind the paper's radar and bar charts. Empty with fewer than three finished runs."""
    runs = Runs.of(space, measurements, direction)
    runs = runs[runs.finished]
    if len(runs) < 3:
        return Coefficients({}, {}, {})
    features, metrics = space.features(runs.points), runs.metrics()

    def by_option(target: Array) -> dict[str, float]:
        found: dict[str, float] = {}
        for (name, _), weight in zip(
            space.feature_names, Ridge.fit(features, target).coefficients, strict=True
        ):
            found[name] = max(float(weight), found.get(name, 0.0), key=abs)
        return found

    by_metric = np.empty(0)
    if metrics:
        by_metric = Ridge.fit(np.column_stack([*metrics.values()]), runs.scores).coefficients
    return Coefficients(
        dict(zip(metrics, map(float, by_metric), strict=True)),
        by_option(runs.scores),
        {name: by_option(column) for name, column in metrics.items()},
    )
