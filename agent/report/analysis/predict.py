"""The page of `analyze predict`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from agent.paddle.models import Candidate
from agent.paddle.predict import HeldOutFit
from agent.report.analysis.charts import influence_chart
from agent.report.analysis.graph import latent_graph, members
from agent.report.page import write_page
from agent.report.style import BLUE, GREY, PALETTE, Chart, draw_chart, label, legend
from agent.wording import count, listing


def write_prediction(
    folder: Path, found: HeldOutFit, source: str, target: str, warnings: Sequence[str]
) -> Path:
    return write_page(
        folder / "report.html",
        "analysis/predict.html",
        found=found,
        source=source,
        target=target,
        warnings=warnings,
        headline=headline(found, target),
        model=describe(found.model),
        members=members,
        fit=_fit_chart(folder, found, target),
        influence=influence_chart(folder, found.influence),
        choice=_choice_chart(folder, found) if found.factors else None,
        graph=latent_graph(folder, "latent-graph", found.factors) if found.factors else None,
    )


def headline(found: HeldOutFit, target: str) -> str:
    if found.r2 < 0.05:
        return f"These columns do not predict {target}."
    share = f"{found.r2:.1%}" if found.r2 < 0.9995 else "over 99.9%"
    return f"The columns explain {share} of the variation in {target}."


def describe(model: Candidate) -> str:
    inputs = [count(n, noun) for n, noun in ((model.factors, "factor"), (model.columns, "plain column")) if n]
    if not inputs:
        return "the mean"
    noise = f", trained with noise of {model.noise:g} s.d." if model.noise else ""
    return f"{model.model} regression on {listing(inputs)}{noise}"


def _fit_chart(folder: Path, found: HeldOutFit, target: str) -> Chart:
    def draw(axes: Axes) -> None:
        ends = [found.actual.min(), found.actual.max()]
        axes.plot(ends, ends, color=GREY, linewidth=0.8)
        axes.scatter(found.actual, found.predicted, s=12, color=BLUE, alpha=0.45, lw=0)
        axes.set(xlabel=f"measured {label(target)}", ylabel="predicted")
        axes.grid()

    description = f"Predicted against measured values on held-out rows, R² {found.r2:.3f}."
    return draw_chart(folder, "held-out", description, draw, height=3.45)


def _choice_chart(folder: Path, found: HeldOutFit) -> Chart:
    nats = [0.0, *accumulate(factor.explained for factor in found.factors)]

    def draw(axes: Axes) -> None:
        colours = dict(zip((curve.model for curve in found.curves), PALETTE, strict=False))
        for curve in (*found.curves, *(overfit.remedied for overfit in found.overfits)):
            axes.plot(
                [nats[factors] for factors in curve.r2],
                list(curve.r2.values()),
                linestyle=":" if curve.noise else "-",
                marker="o",
                markersize=3,
                color=colours[curve.model],
                label=f"{curve.model} + noise" if curve.noise else curve.model,
            )
        low, high = axes.get_ylim()
        best = max(max(curve.r2.values()) for curve in found.curves)
        # One wild polynomial would otherwise flatten every other curve.
        axes.set_ylim((low, high) if low > best - 1 else (best - 1, best + 0.05))
        axes.set(xlabel="total correlation explained by the factors, nats", ylabel="cross-validated R²")
        axes.yaxis.set_major_locator(MaxNLocator(6))
        axes.grid(axis="y")
        legend(axes)

    description = "Each model's cross-validated R² as factors are added."
    return draw_chart(folder, "model-choice", description, draw, height=3.4)
