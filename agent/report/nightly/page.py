"""The history page: what is in force, how it has run night by night, and every decision."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from agent.report import style
from agent.report.page import write_page
from agent.study.result import Change
from agent.wording import scaled

HISTORY = "history.html"
MOST_SHOWN = 120
_MARKS = {"promoted": ("^", style.GREEN), "rolled back": ("v", style.RED)}


@dataclass(frozen=True)
class HistoryRow:
    """A night, or something that a person did."""

    night: int | None
    time: datetime
    outcome: str
    note: str
    error: str | None
    drift: Sequence[str]
    gain: str
    changes: Sequence[Change]
    runs: int
    report: Path | None
    """From the folder, if the night searched."""
    objective: str
    unit: str
    value: float | None
    input_bytes: int | None
    at_usual_size: Sequence[float]
    """What to chart. A night that changed the settings has two values: the old ones', and then the new."""


@dataclass(frozen=True)
class HistoryPage:
    workload: str
    rows: Sequence[HistoryRow]
    own: Mapping[str, str]
    in_force: Mapping[str, str]
    held: Sequence[str]
    pending_night: int | None
    pending: Sequence[Change]
    usual_size: int | None
    prices: str
    net: str
    warnings: Sequence[str]


def write_history_page(page: HistoryPage, folder: Path) -> Path:
    every_night = [row for row in page.rows if row.night]
    nights = every_night[-MOST_SHOWN:]
    measured = [night for night in nights if night.at_usual_size]
    charts = {}
    if measured:
        draw = partial(_draw_values, nights, measured)
        what = f"The job's {measured[-1].objective} by night"
        charts["values"] = style.draw_chart(folder, "nights", what, draw, width=2 * style.WIDTH)
        draw = partial(_draw_runs, nights)
        charts["runs"] = style.draw_chart(folder, "runs", "Runs spent by night", draw, height=2.2)
    if page.usual_size:
        draw = partial(_draw_sizes, nights)
        charts["sizes"] = style.draw_chart(folder, "input", "The input's size by night", draw, height=2.2)
    return write_page(
        folder / HISTORY,
        "nightly/history.html",
        page=page,
        latest=page.rows[-1],
        nights=every_night,
        measured=measured[-1] if measured else None,
        charts=charts,
        rows=page.rows[: -MOST_SHOWN - 1 : -1],
    )


def _draw_values(nights: Sequence[HistoryRow], measured: Sequence[HistoryRow], axes: Axes) -> None:
    divisor, unit = scaled(max(max(night.at_usual_size) for night in measured), measured[-1].unit)
    numbers = [night.night or 0 for night in measured for _ in night.at_usual_size]
    values = [value / divisor for night in measured for value in night.at_usual_size]
    axes.plot(numbers, values, "o-", color=style.BLUE, markersize=3.5, label="in force")
    for outcome, (marker, colour) in _MARKS.items():
        if marked := [(n.night, n.at_usual_size[-1] / divisor) for n in measured if n.outcome == outcome]:
            axes.plot(*zip(*marked, strict=True), marker, color=colour, markersize=9, label=outcome)
    for name, colour, shaded in (
        ("drift", style.ORANGE, [night for night in nights if night.drift]),
        ("failed", style.GREY, [night for night in nights if night.error]),
    ):
        for place, number in enumerate(night.night or 0 for night in shaded):
            label = None if place else name
            axes.axvspan(number - 0.5, number + 0.5, color=colour, alpha=0.25, linewidth=0, label=label)
    axes.set_ylim(0, 1.1 * max(values))
    _frame(axes, nights, style.label(f"{measured[-1].objective} ({unit})"))
    style.legend(axes, 5)


def _draw_runs(nights: Sequence[HistoryRow], axes: Axes) -> None:
    for name, colour, searched in (("searched", style.BLUE, True), ("checked only", style.SKY, False)):
        if chosen := [night for night in nights if bool(night.report) == searched]:
            axes.bar([n.night or 0 for n in chosen], [n.runs for n in chosen], color=colour, label=name)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    _frame(axes, nights, "runs")
    style.legend(axes, 2)


def _draw_sizes(nights: Sequence[HistoryRow], axes: Axes) -> None:
    divisor, unit = scaled(max(night.input_bytes or 0 for night in nights), "B")
    sizes = {night.night or 0: night.input_bytes / divisor for night in nights if night.input_bytes}
    axes.bar(list(sizes), list(sizes.values()), color=style.GREY)
    _frame(axes, nights, f"input ({unit})")


def _frame(axes: Axes, nights: Sequence[HistoryRow], label: str) -> None:
    style.numbered_axis(axes, "night", nights[0].night or 0, nights[-1].night or 0)
    axes.set_ylabel(label)
