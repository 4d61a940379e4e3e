"""The latent graph: factors, and the columns that they are made of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.transforms import Bbox

from agent.paddle.arrays import Floats
from agent.paddle.features import Factor
from agent.report.style import BLUE, GREY, INK, WIDTH, Chart, draw_chart, label

Places = Mapping[int | str, tuple[float, float]]
"""Factors go by their position and columns by their name, so a column called F1 is no factor."""

MAX_COLUMNS = 120
EDGES_PER_FACTOR = 4
MEMBER_SHARE = 0.1
SHADES = LinearSegmentedColormap.from_list("importance", ["white", BLUE])


def latent_graph(folder: Path, name: str, factors: Sequence[Factor]) -> Chart:
    graph = _graph(factors)
    description = f"A graph of {len(factors)} factors, each joined to the columns that it tells most about."
    height = float(np.clip(2.6 + len(graph) / 18, 3.2, 7.4))
    return draw_chart(
        folder, name, description, lambda axes: _draw(axes, graph, factors), width=2 * WIDTH, height=height
    )


def members(factor: Factor) -> list[str]:
    """The columns that a factor tells most about, strongest first."""
    ranked = sorted(factor.information, key=lambda column: -factor.information[column])
    floor = factor.information[ranked[0]] * MEMBER_SHARE
    return [column for column in ranked if factor.information[column] >= floor]


def _graph(factors: Sequence[Factor]) -> nx.Graph:
    """Each column joins the factor that tells most about it, and each factor its own strongest columns."""
    graph = nx.Graph()
    graph.add_nodes_from(range(len(factors)))
    homes: dict[str, tuple[float, int]] = {}
    for j, factor in enumerate(factors):
        for rank, column in enumerate(members(factor)):
            nats = factor.information[column]
            homes[column] = max(homes.get(column, (0.0, j)), (nats, j))
            if rank < EDGES_PER_FACTOR:
                graph.add_edge(j, column, nats=nats)
    for column in sorted(homes, key=homes.__getitem__, reverse=True)[:MAX_COLUMNS]:
        graph.add_edge(homes[column][1], column, nats=homes[column][0])
    return graph


def _layout(graph: nx.Graph, factors: int) -> Places:
    """Springs, longer round a busy factor. Weak ones between factors keep separate parts in one picture."""
    springs = nx.Graph()
    reach = [1 + np.sqrt(graph.degree(j)) / 3 for j in range(factors)]
    springs.add_weighted_edges_from((j, column, reach[j]) for j in range(factors) for column in graph[j])
    springs.add_weighted_edges_from(
        (i, j, 1.3 * (reach[i] + reach[j])) for j in range(factors) for i in range(j)
    )
    return {node: (x, y) for node, (x, y) in nx.kamada_kawai_layout(springs).items()}


def _draw(axes: Axes, graph: nx.Graph, factors: Sequence[Factor]) -> None:
    places = _layout(graph, len(factors))
    nats = np.array([nats for _, _, nats in graph.edges(data="nats")])
    lines = [(places[a], places[b]) for a, b in graph.edges]
    axes.add_collection(
        LineCollection(lines, linewidths=0.3 + 2.2 * np.sqrt(nats / nats.max()), color=GREY, alpha=0.3)
    )
    columns = [node for node in graph if isinstance(node, str)]
    x, y = np.transpose([places[column] for column in columns])
    axes.scatter(x, y, s=12, color=GREY, linewidths=0)

    explained = np.array([factor.explained for factor in factors])
    sizes = 430 + 1300 * explained / explained.max()
    strongest = max(factor.importance for factor in factors) or 1.0
    for j, factor in enumerate(factors):
        shade = float(np.sqrt(factor.importance / strongest))
        axes.scatter(*places[j], s=sizes[j], color=SHADES(shade), edgecolors=BLUE, zorder=3)
        ink = "white" if shade > 0.6 else INK
        axes.text(*places[j], factor.name, ha="center", va="center", weight="bold", color=ink, zorder=4)
    axes.margins(0.2, 0.05)
    axes.set_axis_off()
    # Names are fitted to the final size of the plot.
    axes.figure.subplots_adjust(0.007, 0.01, 0.993, 0.99)
    _name_columns(axes, graph, places, np.sqrt(sizes) / 2)


def _name_columns(axes: Axes, graph: nx.Graph, places: Places, radii: Floats) -> None:
    """Names each factor's strongest columns first, and leaves out a name that would cover anything."""
    axes.autoscale_view()
    pixels = {node: axes.transData.transform(place) for node, place in places.items()}
    point = axes.figure.dpi / 72
    taken = [
        Bbox([at, at]).padded((2 if isinstance(n, str) else radii[n]) * point) for n, at in pixels.items()
    ]
    turns = sorted(
        (rank, j, column)
        for j in range(len(radii))
        for rank, column in enumerate(sorted(graph[j], key=lambda column: -graph[j][column]["nats"]))
    )
    named = set()
    for _, j, column in turns:
        outward = 1 if pixels[column][0] >= pixels[j][0] else -1
        for dx, dy in ((outward, 0), (outward, 1), (outward, -1), (-outward, 0), (0, 1), (0, -1)):
            if column in named:
                break
            text = axes.annotate(
                label(column, 36),
                places[column],
                xytext=(4 * dx, 4 * dy),
                textcoords="offset points",
                ha=("center", "left", "right")[dx],
                va=("center", "bottom", "top")[dy],
                fontsize=7,
                in_layout=False,
            )
            box = text.get_window_extent().padded(0.5 * point)
            if box.count_overlaps(taken) or box.x0 < axes.bbox.x0 or box.x1 > axes.bbox.x1:
                text.remove()
            else:
                taken.append(box)
                named.add(column)
