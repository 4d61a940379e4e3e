"""Study II: from a problem's features, pick the option (a solver, a configuration) that will be fastest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from agent.errors import InputError
from agent.paddle.arrays import Floats, Indices
from agent.paddle.features import Factor, Features, shares, summarise
from agent.paddle.folds import MIN_GROUPS, MIN_ROWS, assign_folds, sample_rows
from agent.paddle.influence import ranked

PADDLE, NEIGHBOURS, SINGLE_BEST = "PADDLE", "nearest neighbours", "single best"
METHODS = (PADDLE, NEIGHBOURS, SINGLE_BEST)

VOTERS = 5
NEAR_BEST = 1.1
# A problem is unfamiliar beyond this many times the distance within which most have their voters.
REACH = 2


@dataclass(frozen=True)
class Scores:
    """Each method's absolute relative error on every held-out row: its pick's time over the best, less 1."""

    errors: dict[str, Floats]

    @property
    def are(self) -> dict[str, float]:
        return {method: float(errors.mean()) for method, errors in self.errors.items()}

    @property
    def winner(self) -> str:
        """A tie goes to the simpler method."""
        return min(reversed(METHODS), key=self.are.__getitem__)


class Selector:
    """Learns from problems whose options were all timed. `ratios` is each time over its row's best."""

    def __init__(self, inputs: pd.DataFrame, ratios: Floats, seed: int) -> None:
        self.features = Features(inputs, seed)
        self._values, self._ratios, self._seed = self.features(inputs), ratios, seed
        standard = StandardScaler().fit_transform(np.log(ratios))
        self._profiles = standard @ summarise(standard, seed).weights

    def choose(self, inputs: pd.DataFrame, method: str) -> Indices:
        """A problem unlike any that was timed gets the single best option: a wild guess can be ruinous."""
        safe = np.full(len(inputs), self._ratios.mean(axis=0).argmin())
        if method == SINGLE_BEST or not (self._values.size and self._profiles.size):
            return safe
        values = self.features(inputs)
        plain = slice(len(self.features.factors), None)
        known = _index(self._values[:, plain])
        distances, neighbours = known.kneighbors(values[:, plain])
        reach = REACH * np.quantile(known.kneighbors()[0][:, -1], 0.9)
        picks = self._vote(values) if method == PADDLE else self._slowness(neighbours).argmin(axis=1)
        return np.where(distances[:, 0] <= reach, picks, safe)

    @property
    def reliance(self) -> Floats:
        """Each feature's share of the splits that map features to timings."""
        if not self._profiles.size:
            return shares(np.zeros(self._values.shape[1]))
        return shares(self._mapping.feature_importances_)

    def _vote(self, values: Floats) -> Indices:
        expected = self._mapping.predict(values).reshape(len(values), -1)
        voters = _index(self._profiles).kneighbors(expected, return_distance=False)
        votes = (self._ratios[voters] <= NEAR_BEST).sum(axis=1)
        return np.asarray(np.lexsort((self._slowness(voters), -votes))[:, 0])

    def _slowness(self, neighbours: Indices) -> Floats:
        return np.asarray(np.log(self._ratios[neighbours]).mean(axis=1))

    @cached_property
    def _mapping(self) -> ExtraTreesRegressor:
        trees = ExtraTreesRegressor(60, max_features=0.5, random_state=self._seed)
        return trees.fit(
            self._values, self._profiles[:, 0] if self._profiles.shape[1] == 1 else self._profiles
        )


@dataclass(frozen=True)
class OptionChoice:
    rows: int
    shuffled: Scores
    by_family: Scores | None
    """With whole families of problems held out, where there are families."""
    families: int
    single_best: str
    influence: dict[str, float]
    factors: tuple[Factor, ...]
    option_factors: tuple[Factor, ...]
    """Options that are fast and slow on the same problems."""
    method: str
    """The one that did best on the harder test, and so recommends for new rows."""
    recommendations: dict[str, str]
    """An option for each new row, by its index."""
    warnings: tuple[str, ...]


def select(
    inputs: pd.DataFrame,
    times: pd.DataFrame,
    families: pd.Series[str] | None = None,
    new: pd.DataFrame | None = None,
    seed: int = 0,
) -> OptionChoice:
    """Rows match by position. Times are positive; a gap counts as the row's worst time."""
    rows = len(times)
    if rows < MIN_ROWS:
        raise InputError(f"Testing a selection takes at least {MIN_ROWS} timed rows; there are {rows}.")
    kept, warnings = sample_rows(rows, seed)
    inputs, seconds = inputs.iloc[kept], times.to_numpy(float)[kept]
    ratios = np.where(np.isnan(seconds), np.nanmax(seconds, axis=1, keepdims=True), seconds)
    ratios /= ratios.min(axis=1, keepdims=True)

    shuffled = _cross_validate(inputs, ratios, assign_folds(len(kept), seed), seed)
    by_family = None
    if families is not None:
        by_family = _cross_validate(inputs, ratios, assign_folds(len(kept), seed, families.iloc[kept]), seed)
    method = (by_family or shuffled).winner

    selector = Selector(inputs, ratios, seed)
    features, reliance = selector.features, selector.reliance
    picks = (
        {} if new is None else dict(zip(new.index, times.columns[selector.choose(new, method)], strict=True))
    )
    return OptionChoice(
        rows=len(kept),
        shuffled=shuffled,
        by_family=by_family,
        families=0 if families is None else families.iloc[kept].nunique(),
        single_best=str(times.columns[int(ratios.mean(axis=0).argmin())]),
        influence=ranked(features.columns, reliance @ features.makeup),
        factors=tuple(
            replace(f, importance=float(r)) for f, r in zip(features.factors, reliance, strict=False)
        ),
        option_factors=Features(pd.DataFrame(np.log(ratios), columns=times.columns), seed).factors,
        method=method,
        recommendations=picks,
        warnings=warnings,
    )


def families_by_name(keys: pd.Series[str]) -> pd.Series[str] | None:
    """Names without their trailing numbers, if that gathers them into families: `heat_10_2` is a `heat`."""
    stems = keys.str.replace(r"(?<![\d\W_])[\d\W_]+$", "", regex=True)
    return stems if MIN_GROUPS <= stems.nunique() <= len(keys) / 2 else None


def _cross_validate(inputs: pd.DataFrame, ratios: Floats, folds: Indices, seed: int) -> Scores:
    errors = {method: np.zeros(len(ratios)) for method in METHODS}
    for fold in np.unique(folds):
        held = folds == fold
        selector = Selector(inputs[~held], ratios[~held], seed)
        for method in METHODS:
            errors[method][held] = ratios[held, selector.choose(inputs[held], method)] - 1
    return Scores(errors)


def _index(points: Floats) -> NearestNeighbors:
    return NearestNeighbors(n_neighbors=min(VOTERS, len(points) - 1), algorithm="ball_tree").fit(points)
