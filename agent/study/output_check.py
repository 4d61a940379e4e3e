"""Whether a study's candidates wrote what its baseline wrote."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from agent.search.measurement import Config
from agent.spark.output import WHOLE_ROWS, Difference, Output, differences, paired
from agent.study.records import Trial
from agent.wording import count, listing

OutputVerdict = Literal["same", "differs", "unchecked"]
MOST_NAMED, MOST_BASELINES = 3, 3


@dataclass(frozen=True)
class OutputCheck:
    trials: Sequence[Trial]
    baseline: Config

    @cached_property
    def differing(self) -> dict[int, str]:
        """How trials differ from the baseline where that does not vary itself, by their numbers."""
        found = {}
        for trial in self._runs:
            if own := [each for each in self._differences(trial) if not self._varies_anyway(each)]:
                found[trial.trial] = _in_words(own)
        return found

    @property
    def needs_baseline(self) -> bool:
        """Whether there is none to compare with, or only one, which cannot show what varies by itself."""
        if sum(trial.config == self.baseline for trial in self.trials) >= MOST_BASELINES:
            return False
        if not self._baseline_runs:
            return any(run.outputs for run in self._runs)
        return bool(self.differing) and len(self._baseline_runs) == 1

    def has_passed(self, config: Config) -> bool:
        """Returns whether it has run, and never with another output."""
        runs = [trial for trial in self._runs if trial.config == config]
        return bool(runs) and not any(trial.trial in self.differing for trial in runs)

    def verdict(self, candidate: Config, is_confirmed: bool) -> tuple[OutputVerdict, str]:
        """Returns it with a note. Unless a candidate is confirmed, the runs that differed are the news."""
        if self.differing and not is_confirmed:
            return "differs", self._about_the_rejected()
        verdict, note = self.of_candidate(candidate)
        return verdict, f"{note} {self._about_the_rejected()}".strip()

    @property
    def why_incomparable(self) -> str:
        """What the baseline's first run shows to stand in the way of any verdict of `same`."""
        if not self._baseline_runs:
            return "No event log of the baseline shows what it writes."
        if not (outputs := self._baseline_runs[0].outputs):
            return "The job's event log shows no write, so there is no output to compare."
        unread = next((output for output in outputs if output.unread), None)
        return f"The content of {unread.target} cannot be compared: {unread.unread}." if unread else ""

    def of_candidate(self, candidate: Config) -> tuple[OutputVerdict, str]:
        if not (self._baseline_runs and (first := self._baseline_runs[0]).outputs):
            return "unchecked", self.why_incomparable
        runs = [run for run in self._runs if run is not first and candidate in (run.config, self.baseline)]
        if not runs:
            return "unchecked", "The candidate has not run, so its output is unknown."
        if self._variation:
            itself = f"The baseline differs from itself between runs: {_in_words(self._variation)}."
            return "unchecked", f"{itself} Apart from that, no difference was found."
        pairs = [pair for run in runs for pair in paired(first.outputs, run.outputs or ())]
        if unread := next((output for pair in pairs for output in pair if output and output.unread), None):
            counts = "The row counts are the same, but the" if _all_counted(first.outputs) else "The"
            return "unchecked", f"{counts} content of {unread.target} was not compared: {unread.unread}."
        rows = count(sum(output.rows or 0 for output in first.outputs), "row")
        targets = count(len(first.outputs), "target")
        return "same", f"The output is the same as the baseline's: Spark read back {rows} in {targets}."

    def _about_the_rejected(self) -> str:
        if not self.differing:
            return ""
        number, how = next(iter(self.differing.items()))
        others = f" So did {count(len(self.differing) - 1, 'other run')}." if len(self.differing) > 1 else ""
        return f"Run {number} changed the output: {how}.{others} Such settings are not recommended."

    @cached_property
    def _runs(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "ok" and trial.outputs is not None]

    @cached_property
    def _baseline_runs(self) -> list[Trial]:
        return [trial for trial in self._runs if trial.config == self.baseline]

    @cached_property
    def _variation(self) -> list[Difference]:
        return [each for trial in self._baseline_runs for each in self._differences(trial)]

    def _differences(self, trial: Trial) -> list[Difference]:
        if not self._baseline_runs:
            return []
        return differences(self._baseline_runs[0].outputs or (), trial.outputs or ())

    def _varies_anyway(self, found: Difference) -> bool:
        return any(
            each.output == found.output and each.column in (None, found.column) for each in self._variation
        )


def _all_counted(outputs: Sequence[Output]) -> bool:
    return all(output.rows is not None for output in outputs)


def _in_words(found: Sequence[Difference]) -> str:
    """A column that differs makes the rows as wholes differ too, which then goes without saying."""
    telling = [each for each in found if each.column != WHOLE_ROWS] or found
    return listing(list(dict.fromkeys(each.what for each in telling))[:MOST_NAMED])
