"""Draws the charts that a study has the data for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from agent.report.study.charts import effects, paper, runs
from agent.report.study.fitted import FittedStudy
from agent.report.study.metric_links import Route
from agent.report.study.ridge_comparison import RidgeComparison
from agent.report.style import Chart, draw_chart

MOST_CURVES = 6
NAMES = (
    *("progress", "trade-off", "failures", "routes", "radar", "bars", "against-radar", "against-bars"),
    *(f"effect-{rank}" for rank in range(1, MOST_CURVES + 1)),
)


@dataclass(frozen=True)
class _ChartSpec:
    name: str
    description: str
    draw: Callable[[Axes], None]
    height: float = 3.0


def draw_gallery(
    folder: Path,
    fitted: FittedStudy,
    routes: Sequence[Route],
    ridges: RidgeComparison | None,
    against: RidgeComparison | None,
) -> dict[str, Chart]:
    """Charts of an earlier report that this one lacks are removed, or they would pass for current."""
    specs = [
        *_of_runs(fitted),
        *_of_model(fitted, routes),
        *_of_ridges(ridges),
        *_of_ridges(against, "against-"),
    ]
    charts = {s.name: draw_chart(folder, s.name, s.description, s.draw, height=s.height) for s in specs}
    for name in set(NAMES) - set(charts):
        for suffix in ("png", "svg"):
            (folder / "charts" / f"{name}.{suffix}").unlink(missing_ok=True)
    return charts


def _of_runs(fitted: FittedStudy) -> Iterator[_ChartSpec]:
    study, words = fitted.study, fitted.objective.words
    if study.trials:
        yield _ChartSpec(
            "progress", f"The {words} of each run, in order", lambda axes: runs.progress(axes, study)
        )
    timed = sum("time" in trial.outcomes for trial in fitted.finished)
    if timed > 1 and study.header.objective.name not in ("time", "throughput"):
        yield _ChartSpec(
            "trade-off", f"Run time against {words}", lambda a: runs.time_against_objective(a, study)
        )
    if zone := fitted.zone:
        description = f"Failed and finished runs by {zone.option}"
        yield _ChartSpec("failures", description, lambda axes: runs.failure_map(axes, study, zone))


def _of_model(fitted: FittedStudy, routes: Sequence[Route]) -> Iterator[_ChartSpec]:
    words = fitted.objective.words
    for rank, effect in enumerate(fitted.matter[:MOST_CURVES], start=1):
        draw = partial(effects.effect_curve, fitted=fitted, effect=effect)
        yield _ChartSpec(f"effect-{rank}", f"How {words} changes with {effect.option}", draw)
    if routes:
        rows = max(len({route.metric for route in routes}), len({route.option for route in routes}))
        description = "; ".join(f"{route.option} moves {route.metric}" for route in routes)
        yield _ChartSpec(
            "routes", description, lambda a: effects.route_map(a, routes, words), 0.45 + 0.66 * rows
        )


def _of_ridges(ridges: RidgeComparison | None, prefix: str = "") -> Iterator[_ChartSpec]:
    if ridges and len(ridges.metrics) >= paper.FEWEST_SPOKES:
        description = f"Each metric's coefficient on performance. {ridges.before_name}. {ridges.after_name}."
        yield _ChartSpec(f"{prefix}radar", description, lambda axes: paper.radar(axes, ridges), 4.0)
    if ridges and ridges.options:
        description = "How each option's coefficient on each metric changed"
        height = min(4.0, 1.4 + 0.55 * len(ridges.metrics))
        yield _ChartSpec(f"{prefix}bars", description, lambda axes: paper.bars(axes, ridges), height)
