"""What both referees share: their flags, the clusters that they play on, and the table of scores."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.referee import emulator, grid
from testbed.data import data_folder

Clusters = Sequence[emulator.Emulator | grid.Grid]
MIN_R2 = 0.15


def add_shared_flags(
    parser: argparse.ArgumentParser, players: str | None, scenarios: Collection[str]
) -> None:
    """`players` is their help text. The first scenario is the default."""
    parser.add_argument("players", nargs="+", help=players)
    parser.add_argument("--scenario", choices=scenarios, default=next(iter(scenarios)))
    parser.add_argument("--data", type=Path, help="another folder like data/gil, or data/tables for grids")
    parser.add_argument("--workloads", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--csv", type=Path, help="write every job's result here")


def load_clusters(
    scenario: str, data: Path | None = None, workloads: list[str] | None = None
) -> tuple[Clusters, Clusters]:
    """Those to tune on, and all of them: one whose options explain too little can still give a prior."""
    if scenario == "grids":
        grids = grid.load(data_folder("tables", data), workloads)
        return grids, grids
    emulators = emulator.load(data_folder("gil", data), workloads)
    return [each for each in emulators if scenario == "null" or each.r2 >= MIN_R2], emulators


def print_scores(jobs: pd.DataFrame, title: str, score: str, csv: Path | None) -> None:
    """Each player's means, with the standard error of `score`."""
    if csv:
        jobs.to_csv(csv, index=False)
    by_player = jobs.drop(columns=["table", "seed"]).groupby("player", sort=False)
    summary = by_player.mean()
    summary.insert(1, "+-", by_player[score].sem())
    title += f", {jobs['table'].nunique()} tables x {jobs['seed'].nunique()} seeds"
    print(title, summary.dropna(axis=1, how="all").round(2).to_string(), sep="\n")
