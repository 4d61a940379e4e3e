"""What each option does, and by way of which metric."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from agent.report.study.charts.paper import metric_label
from agent.report.study.charts.scales import dot_size, measure_axis, option_axis
from agent.report.study.fitted import FittedStudy
from agent.report.study.metric_links import Route
from agent.report.style import BLUE, GREY, INK, ORANGE, SKY, label, legend
from agent.search import Choice, Effect
from agent.wording import capitalised


def effect_curve(axes: Axes, fitted: FittedStudy, effect: Effect) -> None:
    option = fitted.study.space[effect.option]
    at = fitted.positions(effect.option)
    # Each run keeps its own distance from the model, but has the other options' part taken out.
    on_curve = fitted.on_curve(effect.option, [trial.config for trial in fitted.finished])
    values, expected = fitted.values, fitted.expected
    adjusted = on_curve * values / expected if values.min() > 0 else on_curve + values - expected
    low, high = np.sort([effect.low, effect.high], axis=0)
    if isinstance(option, Choice):
        at = at + np.random.default_rng(0).uniform(-0.16, 0.16, len(at))
        places = np.array(effect.positions)
        axes.bar(places, high - low, 0.56, low, color=BLUE, alpha=0.16)
        axes.hlines(effect.curve, places - 0.28, places + 0.28, BLUE, label="Model", zorder=3)
        axes.use_sticky_edges = False
    else:
        axes.fill_between(effect.positions, low, high, color=BLUE, alpha=0.16, linewidth=0)
        axes.plot(effect.positions, effect.curve, color=BLUE, label="Model", zorder=3)
    axes.scatter(at, adjusted, dot_size(len(at)), SKY, linewidths=0, label="Runs", zorder=2)
    today, tuned = (
        option.encode(config.get(effect.option))
        for config in (fitted.study.header.baseline, fitted.result.searched)
    )
    if np.isfinite(today):
        axes.axvline(today, color=ORANGE, linewidth=1.2, linestyle="--", label="Baseline", zorder=1)
    if np.isfinite(tuned) and tuned != today:
        axes.axvline(tuned, color=INK, linewidth=1.2, linestyle=":", label="Tuned", zorder=1)
    measure_axis(axes, fitted.objective, [*adjusted, *effect.curve])
    option_axis(axes, option, np.append(at, today))
    axes.grid(axis="y")
    legend(axes, 4)


def route_map(axes: Axes, routes: Sequence[Route], objective: str) -> None:
    options, metrics = (_spread([getattr(r, kind) for r in routes]) for kind in ("option", "metric"))
    for route in routes:
        _arrow(axes, (0.3, options[route.option]), (0.42, metrics[route.metric]), route.moved, "-")
    for name, y in options.items():
        # Spark's names have no spaces, so they are folded at their dots.
        folded = textwrap.fill(label(name, 50).replace(".", ". "), 19).replace(". ", ".")
        axes.text(0.29, y, folded, ha="right", va="center", size=8.5)
    for name, y in metrics.items():
        route = max((route for route in routes if route.metric == name), key=lambda r: abs(r.tracks))
        _arrow(axes, (0.68, y), (0.81, 0.5 + (y - 0.5) / 4), abs(route.tracks), "--")
        way = "higher" if route.tracks > 0 else "lower"
        text = f"{metric_label(name, 17)}\n{way}, r = {abs(route.tracks):.2f}"
        box = {"boxstyle": "round,pad=0.35", "facecolor": "#e8f2f8", "edgecolor": "none"}
        axes.text(0.55, y, text, ha="center", va="center", size=8.5, bbox=box)
    outcome = textwrap.fill(capitalised(f"better {label(objective, 30)}"), 11)
    axes.text(0.82, 0.5, outcome, va="center", size=8.5, weight="bold")
    for x, heading, side in ((0.29, "Option", "right"), (0.55, "Metric", "center"), (0.82, "Result", "left")):
        axes.text(x, 1.02, heading, ha=side, va="bottom", color=GREY, size=8.5)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()


def _spread(names: Sequence[str]) -> dict[str, float]:
    distinct = dict.fromkeys(names)
    return {name: 1 - (row + 0.5) / len(distinct) for row, name in enumerate(distinct)}


def _arrow(
    axes: Axes, start: tuple[float, float], end: tuple[float, float], weight: float, line: str
) -> None:
    look = {"arrowstyle": "-|>", "color": BLUE if line == "-" else GREY, "lw": 0.4 + 1.4 * weight, "ls": line}
    axes.annotate("", end, start, arrowprops=look)
