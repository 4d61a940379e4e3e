"""Study I: predict one column from the others, and trace the model back to them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_absolute_error, r2_score

from agent.errors import InputError
from agent.paddle.arrays import Floats, Mask
from agent.paddle.choice import Curve, Overfit, Search
from agent.paddle.features import Factor, Features, shares
from agent.paddle.folds import MIN_ROWS, assign_folds, sample_rows
from agent.paddle.influence import ranked, reliance
from agent.paddle.models import Candidate, Training, TrainingSet

TREES = 60
WEAK_R2 = 0.3


@dataclass(frozen=True)
class HeldOutFit:
    """Every score is on rows that took no part in scaling, sieving, choosing or fitting."""

    r2: float
    mae: float
    baseline_r2: float
    """Of gradient boosting on all the columns."""
    baseline_mae: float
    model: Candidate
    """The choice for all rows. Each fold made its own, which may differ."""
    influence: dict[str, float]
    """Each column's share, largest first."""
    factors: tuple[Factor, ...]
    curves: tuple[Curve, ...]
    overfits: tuple[Overfit, ...]
    actual: Floats
    predicted: Floats
    warnings: tuple[str, ...]


def predict(problem: TrainingSet, held_out_by: pd.Series[str] | None = None) -> HeldOutFit:
    """Rows that share a value of `held_out_by` are held out together."""
    rows = len(problem.target)
    if rows < MIN_ROWS:
        raise InputError(f"Choosing and testing a model takes at least {MIN_ROWS} rows; there are {rows}.")
    kept, warnings = sample_rows(rows, problem.seed)
    problem = replace(problem, inputs=problem.inputs.iloc[kept], target=problem.target[kept])
    target = problem.target
    folds = assign_folds(len(kept), problem.seed, None if held_out_by is None else held_out_by.iloc[kept])

    search = Search(problem, folds)
    whole = Training(problem, np.arange(len(kept)))
    tests = _HeldOutTests(problem, whole)
    for fold in np.unique(folds):
        tests.run(search.choose(without=fold), folds == fold)

    factors = whole.features.factors
    r2 = float(r2_score(target, tests.predicted))
    if r2 < WEAK_R2:
        warnings += (
            f"The model predicts held-out rows poorly (R² {r2:.2f}), so its influences mean little.",
        )
    return HeldOutFit(
        r2=r2,
        mae=float(mean_absolute_error(target, tests.predicted)),
        baseline_r2=float(r2_score(target, tests.baseline)),
        baseline_mae=float(mean_absolute_error(target, tests.baseline)),
        model=_as_fitted(search.choose(), whole),
        influence=ranked(whole.features.columns, shares(tests.by_column)),
        factors=tuple(
            replace(factor, importance=float(amount / (tests.by_column.sum() or 1)))
            for factor, amount in zip(factors, tests.by_factor, strict=True)
        ),
        curves=tuple(search.curves(len(factors))),
        overfits=tuple(search.overfits(len(factors))),
        actual=target,
        predicted=tests.predicted,
        warnings=warnings,
    )


class _HeldOutTests:
    """Gathers, fold by fold, the predictions for held-out rows and what they relied on."""

    def __init__(self, problem: TrainingSet, whole: Training) -> None:
        self._problem = problem
        count = len(whole.features.factors)
        self._factor_scores = whole.features(problem.inputs)[:, :count]
        self.predicted, self.baseline = np.zeros((2, len(problem.target)))
        self.by_column, self.by_factor = np.zeros(len(whole.features.columns)), np.zeros(count)

    def run(self, candidate: Candidate, held: Mask) -> None:
        problem = self._problem
        training = Training(problem, np.flatnonzero(~held))
        values, picked = training.features(problem.inputs), training.pick(candidate)
        model = training.fit(candidate.model, picked, candidate.noise, TREES)
        self.predicted[held] = model(values[held][:, picked])
        self.baseline[held] = _boost(problem, held)

        amounts = reliance(model, values[held][:, picked], problem.target[held], problem.seed)
        self.by_column += amounts @ training.features.makeup[list(picked)]
        for feature, amount in zip(picked, amounts, strict=True):
            if feature < len(training.features.factors) and len(self.by_factor):
                self.by_factor[self._counterpart(values[:, feature])] += amount

    def _counterpart(self, scores: Floats) -> int:
        """Which factor of all rows is most like this one; a fold may find them in another order."""
        centred = self._factor_scores - self._factor_scores.mean(axis=0)
        return int(np.abs(scores @ centred / centred.std(axis=0)).argmax())


def _boost(problem: TrainingSet, held: Mask) -> Floats:
    features = Features(problem.inputs[~held], problem.seed)
    columns = features(problem.inputs)[:, len(features.factors) :]
    target = problem.target[~held]
    if columns.shape[1] == 0 or np.ptp(target) == 0:
        return np.full(held.sum(), target.mean())
    model = GradientBoostingRegressor(max_features=min(columns.shape[1], 20), random_state=problem.seed)
    return np.asarray(model.fit(columns[~held], target / target.std()).predict(columns[held]) * target.std())


def _as_fitted(candidate: Candidate, whole: Training) -> Candidate:
    factors = min(candidate.factors, len(whole.features.factors))
    return replace(candidate, factors=factors, columns=len(whole.pick(candidate)) - factors)
