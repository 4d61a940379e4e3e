"""Which rows are analysed, and which of them are held out together."""

from __future__ import annotations

import numpy as np
import pandas as pd

from agent.errors import InputError
from agent.paddle.arrays import Indices

MIN_ROWS, MAX_ROWS = 10, 5000
FOLDS = 5
# One fold to score on, one to choose on, and one to learn from.
MIN_GROUPS = 3


def sample_rows(rows: int, seed: int) -> tuple[Indices, tuple[str, ...]]:
    """The rows to analyse, in their order, and a warning if some are left out."""
    kept = np.sort(np.random.default_rng(seed).permutation(rows)[:MAX_ROWS])
    warning = f"A random {MAX_ROWS:,} of the {rows:,} rows were analysed."
    return kept, (warning,) if rows > MAX_ROWS else ()


def assign_folds(rows: int, seed: int, groups: pd.Series[str] | None = None) -> Indices:
    """Each row's fold. Rows of one group share a fold, and folds are as even as the groups allow."""
    random = np.random.default_rng(seed)
    if groups is None:
        return random.permutation(rows) % FOLDS
    members, names = pd.factorize(groups, use_na_sentinel=False)
    if len(names) < MIN_GROUPS:
        raise InputError(
            f"Holding out whole groups needs at least {MIN_GROUPS}, and column '{groups.name}' has "
            f"{len(names)}. Group by another column, or leave out --group."
        )
    sizes = np.bincount(members)
    loads, fold_of = np.zeros(FOLDS), np.zeros(len(names), dtype=np.intp)
    for group in sorted(random.permutation(len(names)), key=lambda group: -sizes[group]):
        fold_of[group] = loads.argmin()
        loads[fold_of[group]] += sizes[group]
    return fold_of[members]
