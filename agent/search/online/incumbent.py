"""The incumbent: the configuration that runs whenever there is no experiment and no control run."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from agent.search.online.safety import FailureRisk
from agent.search.online.surrogate import Surrogate
from agent.search.options import Array
from agent.search.runs import Mask, among, keys

CAUTION, LATER_CAUTION, EARLY_RUNS = 0.5, 1.25, 12
"""The standard deviations that are taken off an estimated gain. Among more runs, one leads by luck sooner."""
LEAST_LEAD = 0.015
"""The gain by which a configuration must beat the incumbent and the baseline to replace them."""
IDLE_GAIN = 0.015
"""Changes that together gain less than this are undone."""
FAILURE_COST = 0.6
"""In runs: the part that ran, and the delay."""
MOST_FAILURE_CHANCE = 0.2
MOST_BREACH_CHANCE = 0.5
"""Under a lower bar, one slow day would shut a point out for good, since only its own runs can clear it."""

Allowed = Callable[[Array], Mask]
"""Says of each point whether the caller lets it run."""


def choose_incumbent(model: Surrogate, risk: FailureRisk, current: Array, allowed: Allowed) -> Array:
    """Returns the best point that has run, less its idle changes, unless it hardly beats the current one."""
    finished = model.runs.points[model.runs.finished]
    _, distinct = np.unique(keys(finished), return_index=True)
    points = np.vstack([current, model.baseline, finished[distinct]])

    gain, failure_chance = model.gain(points), risk.chance(points)
    caution = CAUTION if len(model.runs) - model.last_change <= EARLY_RUNS else LATER_CAUTION
    merit = gain.mean - caution * gain.spread - FAILURE_COST * failure_chance
    merit[:2] += LEAST_LEAD
    is_safe = (failure_chance <= MOST_FAILURE_CHANCE) & (model.breach_chance(points) <= MOST_BREACH_CHANCE)
    is_eligible = (is_safe & allowed(points)) | among(points, model.baseline[None])
    best = int(np.argmax(np.where(is_eligible, merit, -np.inf)))
    if best == 0:
        return current

    trimmed = _without_idle_changes(model, points[best])
    can_run = allowed(trimmed[None])[0] and risk.chance(trimmed[None])[0] <= MOST_FAILURE_CHANCE
    return trimmed if can_run else np.asarray(points[best])


def _without_idle_changes(model: Surrogate, point: Array) -> Array:
    """Returns the point with its least useful changes undone, which leaves fewer suspects if a run fails."""
    changed = np.flatnonzero(model.problem.changes(point))
    if not len(changed):
        return point
    # Each row has one change undone.
    singly = np.tile(point, (len(changed), 1))
    singly[np.arange(len(changed)), changed] = model.baseline[changed]
    least_useful_first = changed[np.argsort(-model.gain(singly, over=point).mean)]

    # Each row has one more change undone than the row before.
    in_turn = np.tile(point, (len(changed), 1))
    for row, option in enumerate(least_useful_first):
        in_turn[row:, option] = model.baseline[option]
    gain = model.gain(in_turn, over=point)
    loses_little = gain.mean - CAUTION * gain.spread > -IDLE_GAIN
    acceptable = in_turn[loses_little & (model.breach_chance(in_turn) <= MOST_BREACH_CHANCE)]
    return np.asarray(acceptable[-1]) if len(acceptable) else point
