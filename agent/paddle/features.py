"""From a table's columns to the features that a model sees, and from features back to the columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from agent.paddle.arrays import Floats
from agent.paddle.discrete import DiscreteSieve
from agent.paddle.scaling import Scaling
from agent.paddle.sieve import LinearSieve

Groups = Mapping[str, Sequence[str]]

MAX_CATEGORIES = 32
MAX_LINEAR_LAYERS, MAX_DISCRETE_LAYERS = 10, 3
MAX_FACTORS = MAX_LINEAR_LAYERS + MAX_DISCRETE_LAYERS
# A column stands alone when the factors leave more than this share of its variance.
ALONE = 0.7


@dataclass(frozen=True)
class Factor:
    name: str
    explained: float
    """The total correlation that it accounts for, in nats."""
    information: Mapping[str, float]
    """What it tells about each column, in nats."""
    importance: float = 0.0
    """Its share of what the model relies on."""


@dataclass(frozen=True)
class Summary:
    """A few linear features that stand for many standardised columns."""

    weights: Floats
    """Columns by features."""
    makeup: Floats
    """Features by columns; each row sums to 1."""


def shares(amounts: Floats) -> Floats:
    """Scales the last axis to sum to 1; where there is nothing to share, all get the same."""
    amounts = np.where(amounts.sum(axis=-1, keepdims=True) > 0, amounts, 1.0)
    return np.asarray(amounts / amounts.sum(axis=-1, keepdims=True))


def summarise(standard: Floats, seed: int) -> Summary:
    """The sieve's factors and, since a sieve keeps only what is shared, the columns that stand alone."""
    sieve = LinearSieve(random_state=seed).fit(standard)
    alone = np.eye(standard.shape[1])[sieve.remainder(standard).var(axis=0) > ALONE]
    return Summary(np.vstack([sieve.components_, alone]).T, np.vstack([shares(sieve.information_), alone]))


class Features:
    """Factors first, in the sieves' order; then every number as it is; then a 0-or-1 for each category.

    All is learned from the rows given here. With `groups`, each group of numbers is first summarised by a
    sieve of its own, and the summaries take the place of the numbers.
    """

    def __init__(self, inputs: pd.DataFrame, seed: int, groups: Groups | None = None) -> None:
        self._numbers = list(inputs.select_dtypes("number"))
        self._categories = {
            name: inputs[name].value_counts().index[:MAX_CATEGORIES].to_numpy()
            for name in inputs.select_dtypes(exclude="number")
        }
        self.columns = [str(name) for name in (*self._numbers, *self._categories)]
        numbers = inputs[self._numbers].to_numpy(float)
        self._scaling = Scaling.fit(numbers)
        standard = self._scaling(numbers)
        self._summary = self._summarise(standard, groups, seed)

        self._linear = self._discrete = None
        if self._summary.weights.shape[1] > 1:
            linear = LinearSieve(MAX_LINEAR_LAYERS, random_state=seed)
            self._linear = linear.fit(standard @ self._summary.weights)
        if len(self._categories) > 1:
            discrete = DiscreteSieve(max_layers=MAX_DISCRETE_LAYERS, random_state=seed)
            self._discrete = discrete.fit(self._codes(inputs))
        self.factors, self.makeup = self._describe()

    def __call__(self, inputs: pd.DataFrame, jitter: Floats | float = 0.0) -> Floats:
        """`jitter` is added to the standardised numbers, before they pass through any sieve."""
        numbers = (self._scaling(inputs[self._numbers].to_numpy(float)) + jitter) @ self._summary.weights
        codes = self._codes(inputs)
        parts = [self._linear.transform(numbers)] if self._linear else []
        parts += [self._discrete.transform(codes)] if self._discrete else []
        flags = [codes[:, [i]] == np.arange(len(kinds)) for i, kinds in enumerate(self._categories.values())]
        return np.hstack([*parts, numbers, *flags])

    def draw_jitter(self, rows: int, random: np.random.Generator) -> Floats:
        """Standard normal noise for `rows` rows, on the numbers that vary."""
        return random.standard_normal((rows, len(self._numbers))) * np.isfinite(self._scaling.spreads)

    def _summarise(self, standard: Floats, groups: Groups | None, seed: int) -> Summary:
        each = np.eye(len(self._numbers))
        varying = each[np.isfinite(self._scaling.spreads)]
        if groups is None or not len(varying):
            return Summary(varying.T, varying)
        picks = [each[np.isin(self.columns[: len(each)], members)] for members in groups.values()]
        parts = [(pick, summarise(standard @ pick.T, seed)) for pick in picks if len(pick)]
        return Summary(
            np.hstack([pick.T @ part.weights for pick, part in parts]),
            np.vstack([part.makeup @ pick for pick, part in parts]),
        )

    def _codes(self, inputs: pd.DataFrame) -> Floats:
        codes = np.empty((len(inputs), len(self._categories)))
        for i, (name, kinds) in enumerate(self._categories.items()):
            codes[:, i] = pd.Index(kinds).get_indexer(pd.Index(inputs[name]))
        return np.where(codes < 0, np.nan, codes)

    def _describe(self) -> tuple[tuple[Factor, ...], Floats]:
        """The factors, and how each feature's influence is shared among the columns."""
        numbers, categories = self._summary.makeup, np.eye(len(self._categories))
        information = block_diag(
            self._linear.information_ @ numbers if self._linear else numbers[:0],
            self._discrete.information_ if self._discrete else categories[:0],
        )
        explained = [nats for sieve in (self._linear, self._discrete) if sieve for nats in sieve.explained_]
        factors = tuple(
            Factor(f"F{j + 1}", float(nats), dict(zip(self.columns, row.tolist(), strict=True)))
            for j, (nats, row) in enumerate(zip(explained, information, strict=True))
        )
        flags = categories.repeat([len(kinds) for kinds in self._categories.values()], axis=0)
        return factors, np.vstack([shares(information), block_diag(numbers, flags)])
