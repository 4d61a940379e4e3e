"""Measurements as arrays."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from agent.search.measurement import Direction, Measurement
from agent.search.options import Array
from agent.search.space import Space

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Field = Literal["metrics", "outcomes", "context"]


@dataclass(frozen=True, eq=False)
class Runs:
    """In the order in which they ran. A slice, mask or array of indices selects some of them."""

    measurements: Sequence[Measurement]
    points: Array
    direction: Direction

    @classmethod
    def of(cls, space: Space, measurements: Iterable[Measurement], direction: Direction) -> Runs:
        listed = tuple(measurements)
        return cls(listed, space.encode([measurement.config for measurement in listed]), direction)

    def __len__(self) -> int:
        return len(self.measurements)

    def __getitem__(self, which: slice | Mask | Indices) -> Runs:
        rows = np.arange(len(self))[which]
        return Runs([self.measurements[row] for row in rows], self.points[rows], self.direction)

    def __add__(self, later: Runs) -> Runs:
        points = np.vstack([self.points, later.points])
        return Runs([*self.measurements, *later.measurements], points, self.direction)

    def without_metrics(self) -> Runs:
        return replace(self, measurements=[replace(run, metrics={}) for run in self.measurements])

    @property
    def sign(self) -> int:
        return 1 if self.direction == "maximize" else -1

    @cached_property
    def values(self) -> Array:
        """NaN where the run failed."""
        return _finite([measurement.value for measurement in self.measurements])

    @property
    def scores(self) -> Array:
        """The values, signed so that higher is better."""
        return self.sign * self.values

    @cached_property
    def failed(self) -> Mask:
        return np.isnan(self.values)

    @cached_property
    def cut_off(self) -> Mask:
        return np.array([measurement.cut_off for measurement in self.measurements], dtype=bool)

    @property
    def finished(self) -> Mask:
        return ~self.failed & ~self.cut_off

    def crashed(self, point: Array) -> bool:
        return bool(among(point[None], self.points[self.failed])[0])

    def column(self, field: Field, name: str) -> Array:
        """NaN where a run lacks it."""
        return _finite([getattr(measurement, field).get(name) for measurement in self.measurements])

    def metrics(self) -> dict[str, Array]:
        """Those that vary and that most runs have, with the median standing in where a run lacks one."""
        usable = {}
        for name in sorted({name for measurement in self.measurements for name in measurement.metrics}):
            column = self.column("metrics", name)
            known = column[~np.isnan(column)]
            if 2 * len(known) > len(column) and np.ptp(known) > 0:
                usable[name] = np.where(np.isnan(column), np.median(known), column)
        return usable

    def exceeds(self, limits: Mapping[str, float]) -> Mask:
        over = np.zeros(len(self), dtype=bool)
        for name, bound in limits.items():
            over |= self.column("outcomes", name) > bound
        return over


def keys(points: Array) -> NDArray[np.void]:
    """One item per point, equal for equal points, that numpy can sort and search."""
    plain = np.ascontiguousarray(np.fmin(points, math.inf))
    return plain.view(np.dtype((np.void, plain.itemsize * plain.shape[1]))).ravel()


def among(points: Array, others: Array) -> Mask:
    known = set(keys(others).tolist())
    return np.array([key in known for key in keys(points).tolist()], dtype=bool)


def _finite(values: Sequence[Any]) -> Array:
    array = np.array(values, dtype=np.float64)
    return np.where(np.isfinite(array), array, np.nan)
