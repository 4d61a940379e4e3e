"""Which changes may run at all, whatever the tuner expects of them."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from agent.production.state.events import fingerprint
from agent.production.tuning.memory import HeapFloors
from agent.production.tuning.relevant_runs import RelevantRuns
from agent.production.tuning.space import RESOURCES, called_for
from agent.search import Config, Space
from agent.spark import options
from agent.spark.guide import Guide
from agent.spark.model import MODELLED
from agent.spark.safety import hazard_of
from agent.units import as_settings


@dataclass(frozen=True)
class Guard:
    evidence: RelevantRuns
    space: Space
    own: Config
    guide: Guide | None
    slowest: float
    """What an untried change may be predicted to take, as a multiple of the user's own settings' time."""
    now: float

    @cached_property
    def floors(self) -> HeapFloors:
        return HeapFloors(self.space, self.own, self.evidence.runs, self.evidence.largest_input)

    def allows(self, changes: Config) -> bool:
        if not changes.keys() <= {*self.space.names} or self._lost[fingerprint(changes)] > 1:
            return False
        settings = self.evidence.settings.changed(changes)
        for name, value in changes.items():
            amount = options.find(name).amount(value) or 0
            if hazard_of(name, value, settings) or amount > self._ceiling(name):
                return False
        return self.floors.are_kept_by(changes) and (
            changes in self.evidence.worked or self._has_reason(changes)
        )

    def _has_reason(self, changes: Config) -> bool:
        """What the model cannot judge must be a rule's own suggestion, or listed by the user."""
        if not self.guide:
            return True
        texts = as_settings(changes)
        modelled = {name: text for name, text in texts.items() if options.find(name) in MODELLED}
        for name in () if self.evidence.terms.space else texts.keys() - modelled.keys():
            has_worked = any(config.get(name) == changes[name] for config in self.evidence.worked)
            if not (has_worked or texts[name] in self._called_for.get(name, ())):
                return False
        model = self.guide.baseline.model
        predicted = model.predict(modelled) if modelled else None
        return not predicted or predicted.seconds <= self.slowest * model.run.seconds

    def _ceiling(self, name: str) -> float:
        """A cluster may not have more than the job holds today, and then the job would wait for ever."""
        option, terms, logged = options.find(name), self.evidence.terms, self.evidence.logged
        if ceiling := option.amount(terms.ceilings.get(name)):
            return ceiling
        if terms.space or option not in RESOURCES or (logged and logged.manager == "local"):
            return math.inf
        return option.amount(self.own.get(name)) or math.inf

    @cached_property
    def _lost(self) -> Counter[str]:
        """Experiments that never reported. One may have killed the machine that would have told us."""
        ledger = self.evidence.ledger
        starts = (start for start in ledger.open.values() if start.role == "experiment")
        return Counter(fingerprint(start.config) for start in starts if ledger.has_expired(start, self.now))

    @cached_property
    def _called_for(self) -> dict[str, set[str]]:
        return called_for(self.guide) if self.guide else {}
