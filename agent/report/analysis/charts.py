"""Charts that several analyses share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agent.report.style import BLUE, INK, Chart, draw_chart, label
from agent.wording import percent

MOST_BARS = 15


def influence_chart(folder: Path, influence: Mapping[str, float]) -> Chart:
    top = dict(islice(influence.items(), MOST_BARS))

    def draw(axes: Axes) -> None:
        bars = axes.barh(range(len(top)), list(top.values()), color=BLUE, height=0.7)
        axes.bar_label(bars, [f"{share:.1%}" for share in top.values()], padding=3, fontsize=8)
        axes.set_yticks(range(len(top)), map(label, top), fontsize=8)
        axes.set(xticks=[], ylim=(len(top) - 0.4, -0.6))
        axes.margins(x=0.2)
        axes.spines["bottom"].set_visible(False)

    description = "Influence: " + ", ".join(f"{name} {percent(share)}" for name, share in top.items())
    return draw_chart(folder, "influence", description, draw, height=0.6 + 0.19 * len(top))


def heat_map(
    folder: Path,
    name: str,
    table: pd.DataFrame,
    colours: str,
    span: tuple[float, float],
    write: Callable[[float], str],
) -> Chart:
    """Cells carry their value as long as there is room for it."""
    values = table.to_numpy(float)

    def draw(axes: Axes) -> None:
        mesh = axes.pcolormesh(values, cmap=colours, vmin=span[0], vmax=span[1], edgecolors="white", lw=1)
        is_dark = mesh.to_rgba(values)[..., :3].mean(axis=-1) < 0.56
        for (row, column), value in np.ndenumerate(values):
            if np.isfinite(value) and table.shape[1] <= 9:
                ink = "white" if is_dark[row, column] else INK
                axes.text(column + 0.5, row + 0.5, write(value), ha="center", va="center", size=8, color=ink)
        across, down = ([label(str(each), 20) for each in names] for names in (table.columns, table.index))
        axes.set_xticks(np.arange(len(across)) + 0.5, across, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_yticks(np.arange(len(down)) + 0.5, down)
        axes.tick_params(length=0)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)

    description = f"A heat map of {name}, with a row for each job."
    return draw_chart(folder, name, description, draw, height=1.1 + 0.3 * len(table))
