"""The smallest change: options that earn too little go back to the baseline's values."""

from __future__ import annotations

import numpy as np

from agent.search.model.outlook import Outlook
from agent.search.options import Array
from agent.search.problem import Problem

WORTH_CHANGING = 0.02
UNSUPPORTED = 0.3
"""A chance of mattering below which the runs do not support a change."""
MOST_GIVEN_UP = 0.15
"""The share of the gain that may go. Where the runs cannot tell which option brought it, all are kept."""


def smallest_change(problem: Problem, outlook: Outlook, best: Array) -> Array:
    baseline = problem.baseline_point
    if baseline is None:
        return best

    def worth(points: Array) -> Array:
        return outlook.performance.mean(points) - outlook.penalty(points)

    start, floor = worth(np.vstack([best, baseline]))
    least = start - max(1.5 * WORTH_CHANGING, MOST_GIVEN_UP * min(start - floor, 1))
    point, current = best, start
    while len(changed := np.flatnonzero(problem.changes(point))):
        reverted = np.where(np.eye(len(point), dtype=bool)[changed], baseline, point)
        worths = worth(reverted)
        idle = (current - worths < WORTH_CHANGING) | (outlook.relevance[changed] < UNSUPPORTED)
        allowed = idle & (worths >= least)
        if problem.candidates is not None:
            allowed &= problem.candidates.find(reverted) >= 0
        if not allowed.any():
            break
        cheapest = np.argmax(np.where(allowed, worths, -np.inf))
        point, current = reverted[cheapest], worths[cheapest]
    return point
