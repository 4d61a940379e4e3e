"""The information sieve for numbers (Ver Steeg, Gao, Reing and Galstyan, 2017).

Each layer finds the one factor that explains most of the columns' dependence on each other, removes it,
and hands on the rest. For Gaussian factors all of this can be done on the covariance matrix.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from agent.paddle.arrays import Floats

RANDOM_STARTS = 4
MAX_ROUNDS = 2000
TOLERANCE = 1e-5
# Keeps the covariance invertible when columns repeat, or outnumber the rows.
DIAGONAL = 0.01


@dataclass(frozen=True)
class Layer:
    """The factor `weights . x + noise`, where the noise has variance 1."""

    weights: Floats
    covariances: Floats
    variance: float
    information: Floats
    """What the factor tells about each column, in nats."""

    @classmethod
    def of(cls, covariance: Floats, weights: Floats) -> Self:
        covariances = covariance @ weights
        variance = 1 + float(weights @ covariances)
        information = -np.log1p(-(covariances**2) / (np.diag(covariance) * variance)) / 2
        return cls(weights, covariances, variance, information)

    @property
    def explained(self) -> float:
        """The total correlation that the factor accounts for, in nats."""
        return float(self.information.sum() - np.log(self.variance) / 2)

    def remainder(self, covariance: Floats) -> Floats:
        return covariance - np.outer(self.covariances, self.covariances) / self.variance


def total_correlation(covariance: Floats) -> float:
    """In nats; 0 exactly when Gaussian columns are independent."""
    return float(np.log(np.diag(covariance)).sum() - np.linalg.slogdet(covariance)[1]) / 2


def sift(
    covariance: Floats, threshold: float, max_layers: int, random: np.random.RandomState
) -> tuple[Layer, ...]:
    """Peels off layers until one explains less than `threshold` nats."""
    layers: list[Layer] = []
    while len(layers) < max_layers and total_correlation(covariance) >= threshold:
        layer = _best_layer(covariance, random)
        if layer.explained < threshold:
            break
        layers.append(layer)
        covariance = layer.remainder(covariance)
    return tuple(layers)


def _best_layer(covariance: Floats, random: np.random.RandomState) -> Layer:
    spread = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(spread, spread)
    guesses = random.standard_normal((RANDOM_STARTS, len(spread))) / np.sqrt(len(spread))
    starts = np.vstack([_top_eigenvector(correlation), guesses])
    layers = [Layer.of(covariance, weights / spread) for weights in _climb(correlation, starts)]
    best = max(layers, key=lambda layer: layer.explained)
    return best if best.covariances[best.information.argmax()] > 0 else Layer.of(covariance, -best.weights)


def _top_eigenvector(correlation: Floats) -> Floats:
    last = len(correlation) - 1
    return np.asarray(eigh(correlation, subset_by_index=(last, last), driver="evx")[1][:, 0])


def _climb(correlation: Floats, weights: Floats) -> Floats:
    """Iterates every start, one to a row, to a local maximum of the explained total correlation."""
    previous = np.full(len(weights), np.inf)
    for _ in range(MAX_ROUNDS):
        covariances = weights @ correlation
        variance = 1 + (weights * covariances).sum(axis=1, keepdims=True)
        unexplained = variance - covariances**2
        explained = -(np.log(unexplained / variance).sum(axis=1) + np.log(variance[:, 0])) / 2
        if np.abs(explained - previous).max() < TOLERANCE:
            break
        previous = explained
        # The published update, taken whole, can oscillate; half a step settles.
        weights = (weights + covariances / unexplained) / 2
    return weights


class LinearSieve(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Compresses correlated columns into a few ordered factors, of variance near 1.

    Independent columns yield no factor, and `transform` then returns no columns. `threshold` is the least
    total correlation, in nats, that earns a layer; by default it is well above what chance would give.

    After fitting, `explained_` holds each factor's nats, `information_` (factors by columns) what it tells
    about each column, and `components_` (factors by columns) the weights that score a centred row.
    """

    def __init__(
        self, max_layers: int = 10, threshold: float | None = None, random_state: int | None = 0
    ) -> None:
        self.max_layers = max_layers
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        rows, columns = table.shape
        scaler = StandardScaler().fit(table)
        standard = scaler.transform(table)
        covariance = standard.T @ standard / rows + DIAGONAL * np.eye(columns)
        # Independent columns show about 0.75 columns / rows by chance.
        threshold = max(0.01, 2 * columns / rows) if self.threshold is None else self.threshold
        layers = sift(covariance, threshold, self.max_layers, check_random_state(self.random_state))

        self.mean_ = scaler.mean_
        self.explained_ = np.array([layer.explained for layer in layers])
        self.information_ = np.reshape([layer.information for layer in layers], (-1, columns))
        self.components_, self.loadings_ = np.zeros((2, len(layers), columns))
        for j, layer in enumerate(layers):
            # A layer sees what earlier ones left, so its weights are restated on the original columns.
            weights = layer.weights / scaler.scale_ / np.sqrt(layer.variance)
            self.components_[j] = weights - (self.loadings_[:j] @ weights) @ self.components_[:j]
            self.loadings_[j] = layer.covariances * scaler.scale_ / np.sqrt(layer.variance)
        self._n_features_out = len(layers)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return np.asarray(self._centred(X) @ self.components_.T)

    def remainder(self, X: ArrayLike) -> Floats:
        """What the factors leave: a row is `mean_ + scores @ loadings_ + remainder`."""
        centred = self._centred(X)
        return np.asarray(centred - centred @ self.components_.T @ self.loadings_)

    def _centred(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False) - self.mean_)
