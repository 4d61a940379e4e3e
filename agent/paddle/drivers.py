"""Which groups of counters move with a job's result: PADDLE cut down to the few runs of one tuning study."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

from agent.paddle.arrays import Floats
from agent.paddle.features import shares, summarise
from agent.paddle.folds import FOLDS, assign_folds
from agent.paddle.influence import reliance
from agent.paddle.scaling import Scaling

MIN_RUNS = 12
MIN_R2 = 0.3
MIN_SHARE = 0.05
PENALTIES = (0.1, 1.0, 10.0, 100.0)


@dataclass(frozen=True)
class CounterGroup:
    """Counters that rise and fall together."""

    counters: Mapping[str, float]
    """Each one's rank correlation with the result, strongest first."""
    share: float


@dataclass(frozen=True)
class Drivers:
    groups: tuple[CounterGroup, ...]
    """Largest share first; empty when the runs support no claim."""
    runs: int
    r2: float | None
    """On held-out runs."""
    note: str
    """A sentence for the reader: how far to trust the groups, or why there are none."""


def find_drivers(metrics: Sequence[Mapping[str, float]], values: Sequence[float], seed: int = 0) -> Drivers:
    """Takes each successful run's metrics and its result."""
    runs = len(values)
    table = pd.DataFrame(list(metrics), dtype=float)
    table = table.loc[:, (2 * table.count() >= runs) & (table.nunique() > 1)]
    if runs < MIN_RUNS:
        return Drivers(
            (), runs, None, f"Grouping counters takes {MIN_RUNS} good runs; this study has {runs}."
        )
    if table.empty or min(values) == max(values):
        return Drivers((), runs, None, "Either the counters or the result did not vary between runs.")

    target = np.log(values) if min(values) > 0 else np.array(values)
    numbers = table.to_numpy()
    r2, influence = _cross_validate(numbers, target, seed)
    if r2 < MIN_R2:
        note = (
            f"The counters do not predict held-out runs (R² {r2:.2f} on {runs} runs), so none is singled out."
        )
        return Drivers((), runs, r2, note)

    correlation = table.corrwith(pd.Series(target), method="spearman").fillna(0)
    homes = _homes(numbers, seed)
    groups = [
        CounterGroup(
            correlation[homes == home].sort_values(key=abs, ascending=False).to_dict(),
            float(influence[homes == home].sum()),
        )
        for home in np.unique(homes)
    ]
    leading = sorted((group for group in groups if group.share >= MIN_SHARE), key=lambda g: -g.share)
    note = (
        f"The counters predict held-out runs with R² {r2:.2f} ({runs} runs). "
        "They move with the result, which does not prove that they cause it."
    )
    return Drivers(tuple(leading), runs, r2, note)


def _cross_validate(numbers: Floats, target: Floats, seed: int) -> tuple[float, Floats]:
    folds = assign_folds(len(target), seed)
    predicted, influence = np.zeros(len(target)), np.zeros(numbers.shape[1])
    for fold in range(FOLDS):
        held = folds == fold
        standard = Scaling.fit(numbers[~held])(numbers)
        summary = summarise(standard[~held], seed)
        features = standard @ summary.weights
        if features.shape[1] == 0:
            predicted[held] = target[~held].mean()
            continue
        model = RidgeCV(PENALTIES).fit(features[~held], target[~held])
        predicted[held] = model.predict(features[held])
        influence += reliance(model.predict, features[held], target[held], seed) @ summary.makeup
    return float(r2_score(target, predicted)), shares(influence)


def _homes(numbers: Floats, seed: int) -> Floats:
    """For each counter, the feature that it follows most closely."""
    standard = Scaling.fit(numbers)(numbers)
    features = standard @ summarise(standard, seed).weights
    return np.asarray(np.abs(standard.T @ features / features.std(axis=0)).argmax(axis=1))
