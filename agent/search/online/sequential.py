"""A verdict that may be read after every run: a confidence sequence on the gain, at equal input."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from agent.search.comparison import Gain, Noise, log_sizes
from agent.search.measurement import Config
from agent.search.model.fit import relative_scores
from agent.search.options import Array
from agent.search.runs import Runs
from agent.search.size_effect import SizeEffect
from agent.search.verdict import NEGLIGIBLE, Recommendation

MISS_CHANCE = 0.1
"""The chance that the interval ever leaves out the truth, on either side."""
USUAL_GAIN = 0.2
"""The gain for which the sequence is narrowest."""
FEWEST_RUNS = 2
CLEAR_BREACH_CHANCE = 0.8


def judge(config: Config, tuned: Runs, controls: Runs) -> Recommendation:
    """Returns the verdict on `config`. Both sides were chosen before they ran, so no run won by luck."""
    if min(len(tuned), len(controls)) < FEWEST_RUNS:
        note = (
            "The tuned settings have not yet had two runs of their own and two control runs to compare with."
        )
        return Recommendation(config, "inconclusive", note)
    both = tuned + controls
    scores, effect = relative_scores(both.values, both.sign), SizeEffect.usual(both.direction)
    sizes = log_sizes(both)
    gain = Gain.of(scores, sizes, len(tuned), Noise(0, 0), effect)
    gain = replace(gain, errors=gain.errors * _widening(scores, sizes, len(tuned), effect))
    tail = _tail_chance(float(gain.weights @ gain.errors))
    low, middle, high = (gain.quantile(share) for share in (tail, 0.5, 1 - tail))
    counts = f"{len(tuned)} tuned runs and {len(controls)} control runs of your own settings, at equal input,"
    if low > 0:
        found = Recommendation(config, "improved", f"{counts} show a gain.")
    elif high < math.log1p(NEGLIGIBLE):
        found = Recommendation(config, "no-gain", f"{counts} rule out a gain of {NEGLIGIBLE:.0%} or more.")
    else:
        found = Recommendation(config, "inconclusive", f"{counts} do not show a gain yet.")
    if not (both.values > 0).all():
        return found
    least, speedup, most = np.exp(np.clip([low, middle, high], -700, 700)).tolist()
    return Recommendation(config, found.verdict, found.note, speedup, (least, most))


def has_broken_a_limit(own: Runs, controls: Runs, limits: Mapping[str, float]) -> bool:
    """Goes by a configuration's own runs. A model that expects few options to matter is slower to see it."""
    if min(len(own), len(controls)) < FEWEST_RUNS:
        return False
    both = own + controls
    for name, limit in limits.items():
        outcomes = both.column("outcomes", name)
        if (outcomes > 0).all():
            gain = Gain.of(-np.log(outcomes), log_sizes(both), len(own), Noise(0, 0), SizeEffect.usual())
            if gain.chance_below(-math.log(limit)) > CLEAR_BREACH_CHANCE:
                return True
    return False


def _widening(scores: Array, sizes: Array, tuned_runs: int, effect: SizeEffect) -> float:
    """Returns the factor by which Welch's standard error exceeds the pooled one, or 1 if it does not.

    Slow settings often vary more than fast ones, and a pooled variance is mostly the many tuned runs'.
    """
    sides = [slice(tuned_runs), slice(tuned_runs, None)]
    slope = effect.fitted_to([(sizes[side], scores[side]) for side in sides]).slope
    groups = [(scores - slope * sizes)[side] for side in sides]
    welch = sum(group.var(ddof=1) / len(group) for group in groups)
    pooled = sum(Noise.within(groups).spread ** 2 / len(group) for group in groups)
    return math.sqrt(max(welch / pooled, 1))


def _tail_chance(error: float) -> float:
    """Returns the chance that a single look lies beyond Robbins' normal mixture boundary."""
    ratio = (USUAL_GAIN / error) ** 2
    boundary = math.sqrt((1 + 1 / ratio) * (math.log1p(ratio) - 2 * math.log(MISS_CHANCE)))
    return max(float(ndtr(-boundary)), 1e-9)
