"""How far a result is from the best that was recorded."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agent.study import Study


def relative_performance(values: ArrayLike, optimum: float) -> NDArray[np.float64]:
    """The paper's RP, as a share: 0 is the optimum. Where that is zero itself, the plain distance."""
    return np.asarray(np.abs(np.asarray(values, dtype=float) - optimum) / (abs(optimum) or 1.0))


def loss_curve(study: Study, optimum: float) -> NDArray[np.float64]:
    """After each run of the budget, the loss of the best run so far. NaN until one has worked."""
    values = [trial.value if trial.status == "ok" else None for trial in study.trials]
    return np.fmin.accumulate(relative_performance(np.array(values, dtype=float), optimum))
