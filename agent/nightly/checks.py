"""The runs that guard production: does the current configuration work, and is its predecessor better?

Asking for a run that the journal already holds gives the recorded one. So a killed night goes through
the same steps again, and carries on at the first that is missing.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from statistics import geometric_mean

from agent.errors import BrokenTargetError
from agent.search import Config, Recommendation, Role
from agent.search.runs import Runs
from agent.search.verdict import FEWEST_PAIRS, Noise, Standard
from agent.study import Journal, Runner, Watcher
from agent.study.loop import measure
from agent.study.records import Trial, Void

MOST_PAIRS = 3
FALSE_ROLLBACKS = 0.05


class OutOfTimeError(Exception):
    """The night's deadline has come."""


class CurrentFailsError(Exception):
    """The current configuration failed twice, and between the two an earlier one worked."""

    def __init__(self, reason: str, fallback: Config) -> None:
        super().__init__(reason)
        self.fallback = fallback


class Checks:
    def __init__(
        self, journal: Journal, runner: Runner, watch: Watcher, deadline: float, fallbacks: Sequence[Config]
    ) -> None:
        self._journal, self._runner, self._watch, self._deadline = journal, runner, watch, deadline
        self._current = journal.study.header.baseline
        self._fallbacks = fallbacks
        self.trials: list[Trial] = []

    def runs_of(self, config: Config) -> list[Trial]:
        return [trial for trial in self.trials if trial.config == config]

    def run_current(self) -> Trial:
        """A run that worked. After a failure, earlier configurations show whose fault it was."""
        first = self.run(self._current)
        if first.status == "ok":
            return first
        try:
            fallback = next((config for config in self._fallbacks if self.run(config).status == "ok"), None)
            if fallback is None and self._fallbacks:
                raise self._broken(first, "The job fails with the current settings and with earlier ones")
            again = self.run(self._current)
        except OutOfTimeError:
            raise self._broken(first, "The job failed, and the deadline left no time to see why") from None
        if again.status == "ok":
            return again
        if fallback is None:
            raise self._broken(first, "The job fails with your own settings")
        raise CurrentFailsError(again.reason, fallback)

    def duel(self, rival: Config, budget: int) -> Recommendation | None:
        """The rival's win in fresh pairs, ordered R C C R R C. It is given up once it is not ahead."""
        if len(self.trials) >= budget:
            return None
        theirs, ours = [self.run(rival)], list[Trial]()
        if not self._is_ahead(theirs, self.runs_of(self._current)):
            return None
        for pairs in range(1, MOST_PAIRS + 1):
            if len(self.trials) + 2 * max(pairs, FEWEST_PAIRS) - len(theirs) - len(ours) > budget:
                return None
            if pairs % 2 and pairs > 1:
                theirs.append(self.run(rival))
            ours.append(self.run_current())
            if len(theirs) < pairs:
                theirs.append(self.run(rival))
            if not self._is_ahead(theirs, ours):
                return None
            if pairs >= FEWEST_PAIRS and (found := self._judge(theirs, ours)).improved:
                return found
        return None

    def _is_ahead(self, theirs: Sequence[Trial], ours: Sequence[Trial]) -> bool:
        if any(trial.status != "ok" for trial in theirs):
            return False
        rival, current = (
            geometric_mean(trial.value for trial in side if trial.status == "ok" and trial.value)
            for side in (theirs, ours)
        )
        return (
            rival < current
            if self._journal.study.header.objective.direction == "minimize"
            else rival > current
        )

    def _judge(self, theirs: Sequence[Trial], ours: Sequence[Trial]) -> Recommendation:
        study = self._journal.study
        rival, current = (
            Runs.of(study.space, (trial.measurement for trial in side), study.header.objective.direction)
            for side in (theirs, ours)
        )
        looks = MOST_PAIRS - FEWEST_PAIRS + 1
        return Standard(0, FALSE_ROLLBACKS / looks, study.limits).judge(rival, current, Noise(0, 0))

    def run(self, config: Config) -> Trial:
        recorded = [trial for trial in self._journal.study.trials if trial.config == config]
        seen = len(self.runs_of(config))
        self.trials.append(recorded[seen] if seen < len(recorded) else self._measure(config))
        return self.trials[-1]

    def _measure(self, config: Config) -> Trial:
        if time.time() >= self._deadline:
            raise OutOfTimeError
        role: Role = "baseline" if config == self._current else "search"
        trial = measure(self._journal, self._runner, self._watch, config, role)
        if trial.status != "ok" and time.time() >= self._deadline:
            self._journal.append(Void(keep=trial.trial - 1, reason="The night's time ran out."))
            raise OutOfTimeError
        return trial

    def _broken(self, first: Trial, what: str) -> BrokenTargetError:
        """Take the failures back, or later nights would blame the settings for them."""
        cause = f"{what}: {first.reason}"
        self._journal.append(Void(keep=first.trial - 1, reason=cause))
        return BrokenTargetError(cause)
