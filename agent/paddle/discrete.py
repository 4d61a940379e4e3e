"""The information sieve for categories (Ver Steeg and Galstyan, 2016)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import mutual_info_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from agent.paddle.arrays import Floats, Indices

STARTS = 10
MIN_ROUNDS, MAX_ROUNDS = 10, 500
TOLERANCE = 1e-8
PSEUDOCOUNT = 0.01
MISSING = -1


@dataclass(frozen=True)
class _Layer:
    """A hidden state behind the columns. Arrays have a row per value, column after column."""

    sizes: Indices
    prior: Floats
    likelihood: Floats
    """p(value | state)."""

    @classmethod
    def estimate(cls, values: csr_array, sizes: Indices, beliefs: Floats) -> Self:
        counts = values.T @ beliefs + PSEUDOCOUNT
        totals = np.add.reduceat(counts, sizes.cumsum() - sizes)
        prior = (beliefs.sum(axis=0) + PSEUDOCOUNT) / (len(beliefs) + PSEUDOCOUNT * beliefs.shape[1])
        return cls(sizes, prior, counts / totals.repeat(sizes, axis=0))

    @property
    def evidence(self) -> Floats:
        return np.log(self.likelihood / (self.likelihood @ self.prior)[:, None])

    @property
    def information(self) -> Floats:
        per_value = (self.likelihood * self.evidence) @ self.prior
        return np.maximum(np.add.reduceat(per_value, self.sizes.cumsum() - self.sizes), 0)

    def infer(self, values: csr_array) -> tuple[Floats, float]:
        """Each row's p(state | row), and the total correlation that the state explains."""
        scores = np.log(self.prior) + values @ self.evidence
        totals = np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return np.exp(scores - totals), float(totals.mean())


def _one_hot(codes: Indices, sizes: Indices) -> csr_array:
    rows, columns = np.nonzero(codes != MISSING)
    places = (sizes.cumsum() - sizes)[columns] + codes[rows, columns]
    return csr_array((np.ones(len(rows)), (rows, places)), shape=(len(codes), sizes.sum()))


def _climb(values: csr_array, sizes: Indices, beliefs: Floats) -> tuple[_Layer, Floats, float]:
    previous = np.inf
    for done in range(MAX_ROUNDS):
        layer = _Layer.estimate(values, sizes, beliefs)
        beliefs, explained = layer.infer(values)
        if done >= MIN_ROUNDS and abs(explained - previous) < TOLERANCE:
            break
        previous = explained
    return layer, beliefs, explained


def _ranks(layer: _Layer, values: csr_array, labels: Indices) -> Indices:
    """Each value's rank by frequency among rows of each label. With the label, it gives the value back."""
    counts = values.T @ np.eye(len(layer.prior))[labels]
    by_column = np.split(counts, layer.sizes.cumsum()[:-1])
    return np.vstack([(-column).argsort(axis=0, kind="stable").argsort(axis=0) for column in by_column])


def _remainder(codes: Indices, sizes: Indices, ranks: Indices, labels: Indices) -> Indices:
    return np.where(codes == MISSING, MISSING, ranks[sizes.cumsum() - sizes + codes, labels[:, None]])


def _leak(remainder: Indices, labels: Indices) -> float:
    """What the remainders still tell about the label; an exact sieve would leave nothing."""
    known = remainder != MISSING
    return sum(
        mutual_info_score(column[kept], labels[kept]) * kept.mean()
        for column, kept in zip(remainder.T, known.T, strict=True)
        if kept.any()
    )


class DiscreteSieve(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Finds hidden states behind columns of category codes; NaN and unseen codes count as missing.

    A column with more than `max_values` distinct values is cut into that many quantile bins. Each layer
    gives `states - 1` output columns: the chances of all its states but the first. `threshold` is
    the least gain, in nats, that earns a layer; by default it is above what chance would give.

    After fitting, `explained_` holds each layer's nats, and `information_` (layers by columns) what it
    tells about each column, with what it tells about earlier layers passed down to their columns.
    """

    def __init__(
        self,
        states: int = 2,
        max_layers: int = 10,
        threshold: float | None = None,
        max_values: int = 32,
        random_state: int | None = 0,
    ) -> None:
        self.states = states
        self.max_layers = max_layers
        self.threshold = threshold
        self.max_values = max_values
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        self.levels_ = [self._levels(column[~np.isnan(column)]) for column in table.T]
        self.layers_: list[tuple[_Layer, Indices]] = []
        random = check_random_state(self.random_state)
        codes = self._codes(table)
        sizes = np.array([max(1, len(levels)) for levels, _ in self.levels_])
        makeup = np.eye(len(sizes))
        explained, information = [], []
        while len(self.layers_) < self.max_layers:
            values = _one_hot(codes, sizes)
            starts = random.dirichlet(np.ones(self.states), size=(STARTS, len(codes)))
            layer, beliefs, nats = max((_climb(values, sizes, s) for s in starts), key=lambda end: end[2])
            labels = beliefs.argmax(axis=1)
            ranks = _ranks(layer, values, labels)
            remainder = _remainder(codes, sizes, ranks, labels)
            by_chance = (sizes - 1).sum() * (self.states - 1) / len(codes)
            threshold = max(0.01, by_chance) if self.threshold is None else self.threshold
            if nats - _leak(remainder, labels) < threshold:
                break
            self.layers_.append((layer, ranks))
            explained.append(nats)
            information.append(layer.information @ makeup)
            makeup = np.vstack([makeup, information[-1] / information[-1].sum()])
            codes, sizes = np.column_stack([remainder, labels]), np.append(sizes, self.states)
        self.explained_ = np.array(explained)
        self.information_ = np.reshape(information, (-1, table.shape[1]))
        self._n_features_out = len(self.layers_) * (self.states - 1)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        codes = self._codes(
            validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        )
        factors = [np.empty((len(codes), 0))]
        for layer, ranks in self.layers_:
            beliefs, _ = layer.infer(_one_hot(codes, layer.sizes))
            labels = beliefs.argmax(axis=1)
            factors.append(beliefs[:, 1:])
            codes = np.column_stack([_remainder(codes, layer.sizes, ranks, labels), labels])
        return np.hstack(factors)

    def _levels(self, known: Floats) -> tuple[Floats, bool]:
        """A column's distinct values, or the lower edges of its bins; and whether they are bins."""
        distinct = np.unique(known)
        if len(distinct) <= self.max_values:
            return distinct, False
        return np.unique(np.quantile(known, np.arange(self.max_values) / self.max_values)), True

    def _codes(self, table: Floats) -> Indices:
        codes = np.empty(table.shape, dtype=np.intp)
        for i, (levels, binned) in enumerate(self.levels_):
            column = table[:, i]
            known = ~np.isnan(column) if binned else np.isin(column, levels)
            codes[:, i] = np.where(known, np.searchsorted(levels[1:], column, side="right"), MISSING)
        return codes
