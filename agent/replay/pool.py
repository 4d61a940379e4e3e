"""The configurations of a recording that a strategy may ask for, and the rows that answer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agent.errors import InputError
from agent.replay.space import distinct_values, infer_space
from agent.search import Config, Space, render
from agent.search.options import Array
from agent.search.runs import keys
from agent.tables.recording import Column, Recording, is_set

Rows = NDArray[np.intp]
Keys = NDArray[np.int64]
FEWEST_TO_SUSPECT = 50


@dataclass(frozen=True)
class Pool:
    recording: Recording
    space: Space
    baseline_row: int
    rows: Rows
    """The rows that can be asked for."""
    keys: Keys
    """For each of `rows`, a key that its repeats share."""
    fixed: dict[str, str]
    """Options that the recording never varies."""
    warnings: tuple[str, ...]

    def config(self, row: int) -> Config:
        return self.space.canonical(self.recording.config(row))

    def rows_of(self, config: Config) -> Rows:
        """In the order in which they answer: as recorded, but for the baseline's own row, which is first."""
        rows: Rows = self.rows[self.keys == _keys(self.space.encode([config]))[0]]
        return rows.take(np.argsort(rows != self.baseline_row, kind="stable"))

    @property
    def candidates(self) -> dict[str, Column]:
        whole = len(self.rows) == len(self.recording)
        return {
            name: self.recording.options[name][slice(None) if whole else self.rows] for name in self.space
        }

    @property
    def has_repeats(self) -> bool:
        """Whether the baseline could be run afresh, without which nothing can be confirmed."""
        return len(self.rows_of(self.config(self.baseline_row))) > 1

    @cached_property
    def optimum(self) -> float:
        best = np.nanmax if self.recording.objective.direction == "maximize" else np.nanmin
        return float(best(self.recording.values[self.rows]))


def make_pool(recording: Recording, baseline: int | None = None) -> Pool:
    """`baseline` counts the rows of data from 1, and serves where the recording names none."""
    levels = {name: distinct_values(column) for name, column in recording.options.items()}
    varied = {name: values for name, values in levels.items() if len(values) > 1}
    if not varied:
        raise InputError(
            f"{recording.name} has no option that takes two values, so there is nothing to search."
        )
    space = recording.space or infer_space(varied)
    fixed = {
        name: render(values.item(0)) for name, values in levels.items() if name not in space and len(values)
    }
    baseline_row, about_baseline = _baseline_row(recording, baseline)
    all_keys = _keys(space.encode_columns(recording.options))
    complete = np.logical_and.reduce([is_set(recording.options[name]) for name in space.names])
    rows = np.flatnonzero(complete | (all_keys == all_keys[baseline_row]))
    if np.isnan(recording.values[rows]).all():
        raise InputError(
            f"{recording.name} has no run that sets every option and has a {recording.objective.name!r}."
        )
    warnings = (
        *recording.notes,
        *about_baseline,
        *_left_out(recording, rows),
        *_suspects(varied, len(recording)),
    )
    return Pool(recording, space, baseline_row, rows, all_keys[rows], fixed, warnings)


def _keys(points: Array) -> Keys:
    """Hashes, since the points of a long table would take as much memory again as the table."""
    return np.array([hash(key.tobytes()) for key in keys(points)], dtype=np.int64)


def _baseline_row(recording: Recording, chosen: int | None) -> tuple[int, tuple[str, ...]]:
    if chosen is not None and not 1 <= chosen <= len(recording):
        raise InputError(
            f"--baseline {chosen}: {recording.name} has rows 1 to {len(recording)}, below its header."
        )
    if recording.baseline is not None:
        differs = chosen is not None and recording.config(chosen - 1) != recording.config(recording.baseline)
        unused = ("The recording has its own baseline, so --baseline is not used.",)
        return recording.baseline, unused if differs else ()
    if chosen is not None:
        return chosen - 1, ()
    return 0, ("No baseline is recorded, so the first row stands in. Name another with --baseline ROW.",)


def _left_out(recording: Recording, rows: Rows) -> tuple[str, ...]:
    missing = np.setdiff1d(np.arange(len(recording)), rows)
    if not len(missing):
        return ()
    first = int(missing[0])
    option = next(name for name in recording.options if name not in recording.config(first))
    return (
        f"Rows that leave an option empty cannot be asked for: {len(missing):,} of {len(recording):,}. "
        f"The first is row {first + 1}, which has no {option!r}.",
    )


def _suspects(levels: dict[str, Column], rows: int) -> tuple[str, ...]:
    """A measurement that is mistaken for an option tells a strategy the answer before it asks."""
    unique = [name for name, values in levels.items() if len(values) > max(0.9 * rows, FEWEST_TO_SUSPECT)]
    if 2 * len(unique) >= len(levels):  # Options drawn at random look the same.
        return ()
    return tuple(
        f"Column {name!r} is taken as an option, but differs in nearly every row, as a measurement would. "
        "If it is one, give it to --metric or --ignore."
        for name in unique
    )
