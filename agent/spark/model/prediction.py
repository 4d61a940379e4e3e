"""A predicted run, with its intervals."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from agent.spark.machines import Cluster
from agent.spark.model.uncertainty import Z_90_PERCENT


@dataclass(frozen=True)
class Prediction:
    seconds: float
    cost: float | None
    noise: float
    """Between runs. This and the next two are standard deviations of the logarithm of the time."""
    error_below: float
    error_above: float
    """Of the prediction itself. They differ where the cache may or may not fit."""
    risks: tuple[str, ...] = ()
    stages: Mapping[int, tuple[float, int]] = field(default_factory=dict)
    """The seconds and tasks of each stage that was replayed."""
    cluster: Cluster | None = None
    """What the cost is for, if the job pays for machines."""

    @property
    def seconds_interval(self) -> tuple[float, float]:
        return self._around(self.seconds)

    @property
    def cost_interval(self) -> tuple[float, float] | None:
        return None if self.cost is None else self._around(self.cost)

    def _around(self, value: float) -> tuple[float, float]:
        """The logged run had its noise, and the next will have its own."""
        below, above = (
            math.exp(Z_90_PERCENT * math.hypot(error, self.noise, self.noise))
            for error in (self.error_below, self.error_above)
        )
        return value / below, value * above
