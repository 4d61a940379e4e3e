"""How much a fitted model relies on each of its features."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from agent.paddle.arrays import Floats

SHUFFLES = 5


def ranked(columns: Sequence[str], influence: Floats) -> dict[str, float]:
    return dict(sorted(zip(columns, influence.tolist(), strict=True), key=lambda pair: -pair[1]))


def reliance(predict: Callable[[Floats], Floats], features: Floats, target: Floats, seed: int) -> Floats:
    """The squared error that shuffling each feature adds on these held-out rows, or 0 if it adds none."""
    random = np.random.default_rng(seed)
    intact = np.sum((predict(features) - target) ** 2)
    copies, targets = np.tile(features, (SHUFFLES, 1)), np.tile(target, SHUFFLES)
    added = np.zeros(features.shape[1])
    for j in range(features.shape[1]):
        shuffled = copies.copy()
        shuffled[:, j] = random.permutation(copies[:, j])
        added[j] = np.sum((predict(shuffled) - targets) ** 2) / SHUFFLES - intact
    return np.maximum(added, 0)
