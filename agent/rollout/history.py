"""All that a decision rests on."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from agent.search import Config, Measurement, Recommendation, Space, Value
from agent.study.records import Objective


@dataclass(frozen=True)
class Safeguards:
    """What the job's owner asks of a change."""

    min_gain: float = 0.0
    """The least measured speed-up, less 1, for which to promote."""
    false_claims: float = 0.05
    """The chance of error allowed in one comparison that is made here."""
    limits: Mapping[str, float] = field(default_factory=dict)
    require_approval: bool = False
    objection: Callable[[Config], str | None] = lambda config: None
    """Why a configuration may not be put in force however fast it is, such as too little memory."""


@dataclass(frozen=True)
class History:
    space: Space
    objective: Objective
    lineage: Sequence[Config]
    """The user's own settings, and then each promotion that still stands. The last is in force."""
    runs: Sequence[Measurement] = ()
    """Recent runs under like conditions, oldest first. Leave out those that found the challenger."""
    runs_left: float = math.inf
    """For comparisons. Finding out why the job fails may take more."""
    is_in_doubt: bool = False
    """Whether the current settings must defend their place against their predecessor."""
    challenger: Config | None = None
    comparison: Recommendation | None = None
    """Of the challenger with the current settings, if fresh runs have been made elsewhere."""
    approved: Sequence[Config] = ()
    held: Collection[str] = ()
    """Options that a person changed by hand. Only a failure of the job can move them."""
    safeguards: Safeguards = Safeguards()

    @property
    def current(self) -> Config:
        return self.lineage[-1]

    def rows_of(self, config: Config, start: int = 0) -> list[int]:
        return [row for row in range(start, len(self.runs)) if self.runs[row].config == config]

    def worked(self, row: int) -> bool:
        return self.runs[row].value is not None and not self.runs[row].cut_off


def changed_options(before: Mapping[str, Value], after: Mapping[str, Value]) -> list[str]:
    return [name for name in {**before, **after} if before.get(name) != after.get(name)]


def changes_from(base: Mapping[str, Value], config: Mapping[str, Value]) -> Config:
    """The values of `config` that `base` does not have. What `config` leaves out is no change."""
    return {name: value for name, value in config.items() if base.get(name) != value}
