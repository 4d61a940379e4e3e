"""How the objective follows the input's size, and how much it varies from night to night."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

from agent.nightly.ledger import Entry, Reading

# Until the nights say more, time grows somewhere between not at all and in step with the input.
USUAL_SLOPE, SLOPE_DOUBT = 0.6, 0.4
USUAL_NOISE, USUAL_NOISE_NIGHTS = 0.04, 3
MEDIAN_OF_STEP = 0.6745 * math.sqrt(2)
"""The median distance between two normal values, in standard deviations."""


@dataclass(frozen=True)
class Trend:
    """All in logarithms: the objective goes as size ** slope."""

    slope: float
    slope_doubt: float
    noise: float

    @classmethod
    def of(cls, nights: Sequence[Entry], objective: str) -> Trend:
        """From the steps between neighbouring nights, which a lasting shift spoils only once."""
        steps = [
            (
                _growth(old.reading, new.reading.input_bytes),
                math.log(new.reading.value / old.reading.value),
                new,
            )
            for old, new in pairwise(night for night in nights if night.reading)
            if old.reading and new.reading and (old.config, old.setup) == (new.config, new.setup)
        ]
        calm = [(x, y) for x, y, night in steps if all(drift.kind == "input" for drift in night.drift)]
        usual = 1 - USUAL_SLOPE if objective == "throughput" else USUAL_SLOPE
        weight = 2 * (USUAL_NOISE / SLOPE_DOUBT) ** 2
        spread = weight + sum(x * x for x, _ in calm)
        slope = (weight * usual + sum(x * y for x, y in calm)) / spread
        misses = [abs(y - slope * x) / MEDIAN_OF_STEP for x, y, _ in steps]
        noise = median(misses + [USUAL_NOISE] * USUAL_NOISE_NIGHTS)
        return cls(slope, max(noise, USUAL_NOISE) * math.sqrt(2 / spread), noise)

    def at_size(self, reading: Reading, input_bytes: int | None) -> float:
        """The value that the same night would have given on another input."""
        return reading.value * math.exp(self.slope * _growth(reading, input_bytes))

    def surprise(self, reading: Reading, earlier: Sequence[Reading]) -> tuple[float, float]:
        """The logarithm of the reading over what was expected, and its standard error."""
        size = reading.input_bytes
        expected = fmean(math.log(self.at_size(old, size)) for old in earlier)
        reach = fmean(_growth(old, size) for old in earlier)
        error = math.hypot(self.noise * math.sqrt(1 + 1 / len(earlier)), self.slope_doubt * reach)
        return math.log(reading.value) - expected, error


def _growth(reading: Reading, input_bytes: int | None) -> float:
    return math.log(input_bytes / reading.input_bytes) if input_bytes and reading.input_bytes else 0.0
