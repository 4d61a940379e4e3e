"""What other numbers of executors would make of a run's time and cost."""

from __future__ import annotations

from dataclasses import dataclass

from matplotlib.axes import Axes

from agent.report import style
from agent.spark.advice import Advice
from agent.spark.model.executors import Size
from agent.spark.rules import with_executors
from agent.wording import count, scaled

SCALES = (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4)
LABEL_SHARE = 0.07
"""How much of either axis a point's label takes."""


@dataclass(frozen=True)
class Sizing:
    executors: int
    seconds: float
    cost: float


def sizings(advice: Advice) -> list[Sizing]:
    """Returns them with the advised changes made, the smallest first. The advised size is among them."""
    model, advised = advice.model, _advised_executors(advice)
    today = _executors(advice, Size.logged(advice.run))
    others = sorted({max(round(scale * today), 1) for scale in SCALES} - {advised})
    found: dict[tuple[float, float], Sizing] = {}
    for executors in (advised, *others):
        resized = {} if executors == advised else with_executors(model, executors)
        if advice.layout and advice.layout.cluster.machine != getattr(model.billing.cluster, "machine", None):
            resized = {}  # Its executors are of another size than the logged ones.
        cluster = advice.layout.cluster if advice.layout and not resized else None
        predicted = model.predict(advice.settings | resized, advice.growth, cluster)
        if predicted and predicted.cost:
            sizing = Sizing(executors, predicted.seconds, predicted.cost)
            found.setdefault((sizing.seconds, sizing.cost), sizing)
    return sorted(found.values(), key=lambda sizing: sizing.executors)


def draw_sizings(axes: Axes, advice: Advice, found: list[Sizing]) -> None:
    size, unit = scaled(advice.run.seconds, "s")
    noun = "thread" if advice.run.manager == "local" else "executor"
    label = f"Predicted, by number of {noun}s" + (", with the changes" if advice.has_changes else "")
    axes.plot([each.seconds / size for each in found], [each.cost for each in found], "o-", ms=4, label=label)
    advised = _advised_executors(advice) if advice.has_changes else None
    labelled: list[Sizing] = []
    for each in sorted(found, key=lambda each: each.executors != advised):
        at = (each.seconds / size, each.cost)
        if not any(_are_close(each, other, found) for other in labelled):
            axes.annotate(str(each.executors), at, xytext=(6, 5), textcoords="offset points")
            labelled.append(each)
        if each.executors == advised:
            name = f"{'Asked about' if advice.is_asked else 'Advised'}: {count(advised, noun)}"
            axes.plot(*at, "s", ms=7, color=style.GREEN, label=name)
    axes.plot(advice.run.seconds / size, advice.cost or 0, "D", color=style.ORANGE, label="This run")
    axes.margins(0.12)
    currency = style.label(advice.goal.prices.currency)
    axes.set(
        xlim=(0, None), ylim=(0, None), xlabel=f"Run time ({unit})", ylabel=f"Cost of a run ({currency})"
    )
    axes.grid()
    style.legend(axes, columns=1)


def _are_close(one: Sizing, other: Sizing, found: list[Sizing]) -> bool:
    """Returns whether their labels would overlap."""
    width, height = max(each.seconds for each in found), max(each.cost for each in found)
    apart = abs(one.seconds - other.seconds) / width, abs(one.cost - other.cost) / height
    return max(apart) < LABEL_SHARE


def _advised_executors(advice: Advice) -> int:
    return _executors(advice, Size.under(advice.run, advice.run.settings.changed(advice.settings)))


def _executors(advice: Advice, size: Size) -> int:
    """A local master has one executor, so there its threads are counted."""
    return size.slots if advice.run.manager == "local" else size.executors
