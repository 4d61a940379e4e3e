"""Counts of what the processor and the kernel did, and the rates made from them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from perfcollect.unknowns import known, ratio

RATES = {
    "ipc": ("instructions", "cycles"),
    "bmr": ("branch_misses", "branches"),
    "cmr": ("cache_misses", "cache_references"),
    "csr": ("context_switches", "cycles"),
    "pfr": ("page_faults", "cycles"),
    "csr_cpu_s": ("context_switches", "cpu_seconds"),
    "pfr_cpu_s": ("page_faults", "cpu_seconds"),
}


@dataclass(frozen=True)
class Counts:
    """What was not counted is None."""

    cpu_seconds: float | None = None
    cycles: float | None = None
    instructions: float | None = None
    branches: float | None = None
    branch_misses: float | None = None
    cache_references: float | None = None
    cache_misses: float | None = None
    context_switches: float | None = None
    page_faults: float | None = None

    @property
    def metrics(self) -> dict[str, float]:
        return pooled_rates([self])

    def filled_from(self, other: Counts) -> Counts:
        return Counts(**known(**asdict(other)) | known(**asdict(self)))


def pooled_rates(machines: Iterable[Counts]) -> dict[str, float]:
    """Sum, then divide. A rate takes only the machines that counted both of its terms."""
    counted = [known(**asdict(counts)) for counts in machines]
    rates = {}
    for name, (part, whole) in RATES.items():
        both = [counts for counts in counted if part in counts and whole in counts]
        rates[name] = ratio(sum(counts[part] for counts in both), sum(counts[whole] for counts in both))
    return known(**rates)
