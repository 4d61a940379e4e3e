"""The gain of one set of runs over another, at equal input. Scores are logarithms, and higher is better."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtr, stdtrit

from agent.search.options import Array
from agent.search.runs import Runs
from agent.search.size_effect import SizeEffect, centred_logs

LEAST_NOISE = 0.002
SLOPES = np.linspace(-4, 4, 801)
"""Where the size effect may lie, in its standard deviations."""


@dataclass(frozen=True)
class Noise:
    """A standard deviation of relative scores, and the degrees of freedom that it is worth."""

    spread: float
    freedom: float

    @classmethod
    def within(cls, groups: Iterable[Array]) -> Noise:
        """The scatter of repeated runs about their own group's mean."""
        return cls.pool(cls(float(group.std(ddof=1)), len(group) - 1) for group in groups if len(group) > 1)

    @classmethod
    def pool(cls, estimates: Iterable[Noise]) -> Noise:
        parts = list(estimates)
        freedom = sum(part.freedom for part in parts)
        squares = sum(part.freedom * part.spread**2 for part in parts)
        return cls(max(math.sqrt(squares / (freedom or 1)), LEAST_NOISE), freedom)


def is_candidates_turn(runs_made: int) -> bool:
    """In the order C B B C C B: a steady drift cancels, and a warming cache favours the baseline."""
    return runs_made % 4 in (0, 3)


def log_sizes(runs: Runs) -> Array:
    return centred_logs(runs.column("context", "input_bytes"))


@dataclass(frozen=True, eq=False)
class Gain:
    """Student's t for each possible size effect, weighted by how well that effect fits the runs."""

    weights: Array
    centres: Array
    errors: Array
    noise: Noise

    @classmethod
    def of(cls, scores: Array, sizes: Array, new_runs: int, borrowed: Noise, effect: SizeEffect) -> Gain:
        """The new configuration's runs come first. With equal sizes this is the pooled t test."""
        steps = SLOPES if sizes.any() else np.zeros(1)
        new, old = np.split(scores - np.outer(effect.slope + effect.error * steps, sizes), [new_runs], axis=1)
        freedom = len(scores) - 2 + borrowed.freedom
        squares = sum(side.var(axis=1) * side.shape[1] for side in (new, old))
        spreads = np.sqrt((squares + borrowed.freedom * borrowed.spread**2) / freedom).clip(LEAST_NOISE)
        weights = softmax(-(steps**2) / 2 - freedom * np.log(spreads))
        errors = spreads * math.sqrt(1 / new.shape[1] + 1 / old.shape[1])
        noise = Noise(float(np.exp(weights @ np.log(spreads))), freedom)
        likely = weights > 1e-9
        centres = new.mean(axis=1) - old.mean(axis=1)
        # The weights must still add up to 1, or a quantile far out in the tail would not exist.
        return cls(weights[likely] / weights[likely].sum(), centres[likely], errors[likely], noise)

    @property
    def is_blurred_by_size(self) -> bool:
        """Whether not knowing the size effect leaves more error than the noise does."""
        spread = math.sqrt(self.weights @ (self.centres - self.weights @ self.centres) ** 2)
        return bool(spread > self.weights @ self.errors)

    def chance_below(self, gain: float) -> float:
        return float(self.weights @ stdtr(self.noise.freedom, (gain - self.centres) / self.errors))

    def quantile(self, share: float) -> float:
        each = self.centres + stdtrit(self.noise.freedom, share) * self.errors
        if len(each) == 1:
            return float(each[0])

        from scipy.optimize import brentq  # Slow to load, and seldom needed.

        low, high = each.min() - 1e-6, each.max() + 1e-6
        return float(brentq(lambda gain: self.chance_below(gain) - share, low, high, xtol=1e-6))
