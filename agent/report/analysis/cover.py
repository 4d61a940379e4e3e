"""The page of `analyze cover`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from agent.paddle.cover import COVERED, IMPORTANT, Coverage
from agent.report.analysis.charts import influence_chart
from agent.report.analysis.graph import latent_graph, members
from agent.report.analysis.predict import describe
from agent.report.page import write_page
from agent.report.style import BLUE, GREY, RED, Chart, draw_chart, label
from agent.report.wording import listing

# Names closer than this, as shares of the plot's width and height, would cover each other.
CROWDED = (0.16, 0.055)


def write_coverage(
    folder: Path, found: Coverage, parent: str, proxy: str, target: str, warnings: Sequence[str]
) -> Path:
    factors = found.prediction.factors
    return write_page(
        folder / "report.html",
        "analysis/cover.html",
        found=found,
        source=f"{parent} against {proxy}",
        target=target,
        warnings=warnings,
        headline=headline(found),
        covered=COVERED,
        model=describe(found.prediction.model),
        members=members,
        plane=_plane_chart(folder, found),
        influence=influence_chart(folder, found.prediction.influence),
        graph=factors and latent_graph(folder, "latent-graph", factors),
    )


def headline(found: Coverage) -> str:
    if found.fair:
        return "The proxy is a fair stand-in."
    if found.misleading:
        return f"The proxy is not a fair stand-in: it differs in {listing(found.misleading)}."
    if found.ranks_differently:
        return "The proxy is not a fair stand-in: it ranks configurations differently."
    return "The proxy is not a fair stand-in: it differs in many resources."


def _plane_chart(folder: Path, found: Coverage) -> Chart:
    right = 1.3 * max(IMPORTANT, found.resources[0].importance)

    def draw(axes: Axes) -> None:
        axes.fill_between([IMPORTANT, right], -0.1, COVERED, color=RED, alpha=0.07, linewidth=0)
        axes.text(right * 0.99, COVERED - 0.02, "misleads", ha="right", va="top", color=RED, size=8)
        axes.axhline(COVERED, color=GREY, linewidth=0.6, linestyle="--")
        named: list[tuple[float, float]] = []
        for resource in found.resources:
            x, y = resource.importance, resource.coverage
            axes.scatter(x, y, s=30, color=BLUE if y >= COVERED else RED, zorder=3)
            step = CROWDED[1] if y < 0.5 else -CROWDED[1]
            height = y + step * 1.2
            while any(abs(x - a) < CROWDED[0] * right and abs(height - b) < CROWDED[1] for a, b in named):
                height += step * 1.01
            named.append((x, height))
            line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "shrinkA": 0, "relpos": (0, 0.5)}
            axes.annotate(label(resource.name, 18), (x, y), (x, height), va="center", size=8, arrowprops=line)
        axes.set(xlim=(-0.03 * right, right), ylim=(-0.05, 1.05), xlabel="importance", ylabel="coverage")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    description = "Each resource's importance to the parent against how well the proxy covers it."
    return draw_chart(folder, "coverage", description, draw, height=3.45)
