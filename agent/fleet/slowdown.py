"""Whether a job has become slower for its input, since which run, and what changed then."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from agent.fleet.summary import RunSummary
from agent.spark import options
from agent.spark.option import Settings, parse_version
from agent.wording import quantity

LEAST_RUNS = 3
"""On each side of a step."""
LEAST_RATIO = 1.2
LEAST_ERRORS = 4
"""Standard errors. Every run is tried as the first slow one, so the usual two would raise false alarms."""
# Until the runs say more: time goes as input ** slope, and the logarithm of a run's time varies by this much.
SLOPE, SLOPE_DOUBT = 0.7, 0.2
NOISE, NOISE_RUNS = 0.1, 3


@dataclass(frozen=True)
class Slowdown:
    first: RunSummary
    ratio: float
    """The time since, over the time before on the same input."""
    changes: tuple[str, ...]


class _Step(NamedTuple):
    errors: float
    place: int
    slope: float
    error: float


class _Point(NamedTuple):
    size: float
    seconds: float
    """Both as logarithms."""
    run: RunSummary


def find_slowdown(runs: Sequence[RunSummary]) -> Slowdown | None:
    """From successful runs, oldest first. Only the latest step counts: a job that has recovered is fine."""
    timed = [run for run in runs if run.seconds > 0]
    sized = [run for run in timed if run.input_bytes]
    usable = sized if 2 * len(sized) >= len(timed) else [run for run in timed if not run.input_bytes]
    points = [_Point(math.log(run.input_bytes or 1), math.log(run.seconds), run) for run in usable]
    found = None
    while step := _clearest_step(points):
        before, points = points[: step.place], points[step.place :]
        rise, latest = _rise(before, points, step.slope), points[-LEAST_RUNS:]
        # The runs between are left out of this fit, since a recovery among them would bend its slope.
        latest_rise = _rise(before, latest, _steps([*before, *latest])[-1].slope)
        if rise >= max(math.log(LEAST_RATIO), (LEAST_ERRORS - 1) * step.error) and latest_rise > rise / 2:
            changes = _changes([point.run for point in before], [point.run for point in points])
            found = Slowdown(points[0].run, math.exp(rise), tuple(changes))
        elif rise <= -math.log(LEAST_RATIO):
            found = None
    return found


def _rise(before: Sequence[_Point], after: Sequence[_Point], slope: float) -> float:
    """Between medians, so that one slow night is no step."""
    old, new = (median(point.seconds - slope * point.size for point in part) for part in (before, after))
    return new - old


def _clearest_step(points: Sequence[_Point]) -> _Step | None:
    best = max(_steps(points), default=None)
    # Few runs say little about their own noise, as in Student's t.
    return best if best and best.errors >= max(LEAST_ERRORS, 3.5 + 12 / (len(points) - 2)) else None


def _steps(points: Sequence[_Point]) -> list[_Step]:
    """Fits one slope and two levels at each place, from running sums."""
    n = len(points)
    xs, ys = [p.size - points[0].size for p in points], [p.seconds - points[0].seconds for p in points]
    sum_x, sum_y = list(accumulate(xs, initial=0.0)), list(accumulate(ys, initial=0.0))
    all_xx, all_xy, all_yy = (sum(map(float.__mul__, a, b)) for a, b in ((xs, xs), (xs, ys), (ys, ys)))
    prior, steps = (NOISE / SLOPE_DOUBT) ** 2, []
    for k in range(LEAST_RUNS, n - LEAST_RUNS + 1):
        x0, y0 = sum_x[k] / k, sum_y[k] / k
        x1, y1 = (sum_x[n] - sum_x[k]) / (n - k), (sum_y[n] - sum_y[k]) / (n - k)
        xx = all_xx - k * x0 * x0 - (n - k) * x1 * x1
        xy = all_xy - k * x0 * y0 - (n - k) * x1 * y1
        yy = all_yy - k * y0 * y0 - (n - k) * y1 * y1
        slope = (xy + prior * SLOPE) / (xx + prior)
        variance = (max(yy - 2 * slope * xy + slope**2 * xx, 0) + NOISE_RUNS * NOISE**2) / (
            n - 2 + NOISE_RUNS
        )
        error = math.sqrt(variance * (1 / k + 1 / (n - k) + (x1 - x0) ** 2 / (xx + prior)))
        steps.append(_Step(abs(y1 - y0 - slope * (x1 - x0)) / error, k, slope, error))
    return steps


def _changes(before: Sequence[RunSummary], after: Sequence[RunSummary]) -> Iterator[str]:
    last, first = before[-1], after[0]
    if last.version != first.version:
        yield f"Spark went from {last.version} to {first.version}."
    old, new = (Settings(run.settings, parse_version(run.version)) for run in (last, first))
    for option in map(options.find, sorted(last.settings.keys() | first.settings.keys())):
        if old.differs(option, new):
            yield f"{option.name} went from {old.text(option) or 'unset'} to {new.text(option) or 'unset'}."
    if (last.identity.steps, last.identity.tables) != (first.identity.steps, first.identity.tables):
        yield "Its queries or tables changed."
    parts = (before[-2 * LEAST_RUNS :], after[: 2 * LEAST_RUNS])
    had, has = (median(run.cores for run in part) for part in parts)
    if LEAST_RATIO * has <= had:
        yield f"The cores that it got went from {had:,.0f} to {has:,.0f}."
    had, has = (median(run.spilled_bytes for run in part) for part in parts)
    if has > 2 * had:
        yield f"Its spill went from {quantity(had, 'B')} to {quantity(has, 'B')} a run."
    had, has = (median(run.retried_share for run in part) for part in parts)
    if has > had + 0.05:
        yield f"Failed and killed tasks went from {had:.0%} to {has:.0%} of its core time."
