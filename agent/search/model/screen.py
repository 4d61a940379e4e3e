"""A quick additive fit that asks, for several targets at once, which options move each.

A target is a sum of a few effects, each of which belongs to one unknown option or to none. They are
fitted in turn, each to what the earlier ones left. The cost is linear in the runs.
"""

from __future__ import annotations

import numpy as np

from agent.search.model.basis import Basis
from agent.search.options import Array
from agent.search.runs import Indices

STRENGTHS = np.array([0.1, 1.0, 10.0])
"""An effect's variance over the noise's."""
DIRECTIONS = 7


def screen(basis: Basis, cells: Indices, targets: Array, effects: int) -> Array:
    """By target and option, the chance that the option moves the target."""
    directions, weights = _directions(basis, cells)
    signal = STRENGTHS[:, None, None] * weights
    shrink, cost = signal / (1 + signal), 0.5 * np.log1p(signal).sum(axis=2)
    residuals = targets - targets.mean(axis=0)
    chances = np.zeros((effects, targets.shape[1], len(basis)))
    for effect in range(effects):
        along = directions @ residuals
        explained = np.einsum("sjr,jrt->tsj", shrink, along**2)
        share = explained / np.maximum((residuals**2).sum(axis=0), 1e-12)[:, None, None]
        evidence = -0.5 * (len(cells) - 1) * np.log1p(-share) - cost - np.log(cost.size)
        top = np.maximum(evidence.max(axis=(1, 2), keepdims=True), 0)
        odds = np.exp(evidence - top)
        chance = odds / (odds.sum(axis=(1, 2), keepdims=True) + np.exp(-top))
        fitted = np.einsum("tsj,sjr->jrt", chance, shrink) * along
        residuals = residuals - np.tensordot(directions, fitted, axes=([0, 1], [0, 1]))
        chances[effect] = chance.sum(axis=1)
    return np.asarray(1 - np.prod(1 - chances, axis=0))


def _directions(basis: Basis, cells: Indices) -> tuple[Array, Array]:
    """For each option, the patterns over the runs that its effect can make, and the variance of each."""
    directions = np.zeros((len(basis), DIRECTIONS, len(cells)))
    weights = np.zeros((len(basis), DIRECTIONS))
    for option, table in enumerate(basis.features):
        features = table[cells[:, option]]
        left, singular, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
        kept = min(DIRECTIONS, len(singular))
        directions[option, :kept], weights[option, :kept] = left.T[:kept], singular[:kept] ** 2
    return directions, weights
