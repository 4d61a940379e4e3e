"""Whether a study may go on trying an engine, and recommend it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from agent.search.measurement import Config
from agent.spark.engine.division import Division
from agent.spark.engine.gain import why_held
from agent.spark.engine.switch import OPTION, EngineSwitch, did_not_load, is_on
from agent.spark.holds import Hold
from agent.spark.observation import Observation
from agent.spark.packing import unpack
from agent.spark.run import LoggedRun
from agent.study.output_check import OutputCheck
from agent.study.records import Trial


@dataclass(frozen=True)
class EngineCheck:
    switch: EngineSwitch
    trials: Sequence[Trial]
    reference: Observation | None
    """What the job does with today's settings."""
    outputs: OutputCheck
    hold: Hold

    @cached_property
    def why_ruled_out(self) -> str:
        """Empty while the engine may be tried."""
        name = self.switch.plugin.name
        why = self._shown_by_its_runs() or self._shown_by_the_baseline()
        return f"{name} is left out. {why}" if why else ""

    def try_next(self, best: Config) -> list[Config]:
        """Each division of the memory that has not run, on top of the best settings."""
        tried = {trial.config.get(OPTION) for trial in self._runs}
        untried = [] if self.why_ruled_out else [each for each in self.switch.shares if each not in tried]
        return [{**best, OPTION: each} for each in untried]

    @property
    def has_run(self) -> bool:
        return bool(self._runs)

    def note(self, recommended: Config) -> str:
        name = self.switch.plugin.name
        if self.why_ruled_out:
            return self.why_ruled_out
        if is_on(recommended):
            known = self.switch.plugin.known_differences
            return f"The output under {name} was the same on this input. Other data can differ: {known}."
        if self._runs and all(trial.status == "failed" for trial in self._runs):
            return f"Every run with {name} failed: {self._runs[-1].reason}"
        return f"{name} was not shown to be better." if self._runs else f"No run was left to try {name}."

    @cached_property
    def _runs(self) -> list[Trial]:
        return [trial for trial in self.trials if is_on(trial.config)]

    def _shown_by_its_runs(self) -> str:
        for trial in self._runs:
            if how := self.outputs.differing.get(trial.trial):
                return f"Under it, run {trial.trial} gave another output: {how}."
            if did_not_load(trial.reason):
                return f"Run {trial.trial} does not count: {trial.reason}"
            if trial.status == "ok":
                verdict, note = self.outputs.of_candidate(trial.config)
                if verdict != "same":
                    return f"An engine can change an answer, and here that cannot be checked. {note}"
        return ""

    def _shown_by_the_baseline(self) -> str:
        if not (baseline := self.reference):
            return ""
        if self.hold:
            return f"{self.hold.why} {why_held(self.switch.plugin)}"
        log = None if self._runs else unpack(baseline.profile)
        if log and (why := Division.of(LoggedRun(log), self.switch.plugin).why_not_worth_a_run):
            return why
        if why := self.outputs.why_incomparable:
            return f"An engine can change an answer, and here that cannot be checked. {why}"
        return ""
