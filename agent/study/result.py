"""What a study found."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean, geometric_mean

from pydantic import Field

from agent.job.configs import Change
from agent.job.gain import GainWording
from agent.record import Record
from agent.search import Recommendation
from agent.search.measurement import Config, Direction, Verdict
from agent.spark.cost import Prices
from agent.spark.engine.switch import is_on
from agent.spark.guide import stage_model
from agent.spark.held import HeldOptions
from agent.spark.packing import unpack
from agent.study.command import command_with, notes_on_command
from agent.study.output_check import OutputVerdict
from agent.study.reasons import reason_for
from agent.study.state import Study
from agent.units import as_settings
from agent.wording import quantity

_ONLY_OWN_JOBS = "Only the output of a spark-submit line is compared. For any other, set workload.verify."


class Result(Record):
    """The content of result.json. Keys may be added, but none renamed or dropped."""

    format: int = 1
    objective: str
    unit: str
    verdict: Verdict
    note: str
    """Why the verdict is what it is."""
    config: Config
    changes: tuple[Change, ...]
    speedup: float | None
    speedup_interval: tuple[float, float] | None
    runs: int
    failed: int
    warnings: tuple[str, ...]
    command: str | None = None
    """The user's spark-submit line with the changes in place, secrets hidden."""
    value: float | None = None
    """The mean of the runs of `config`, if there were any."""
    optimum: float | None = None
    """The best value in a replayed table."""
    direction: Direction = "minimize"
    baseline_value: float | None = None
    tuned_value: float | None = None
    """Both from the confirmation runs, at the baseline's input size. Their ratio is `speedup`."""
    noise: float | None = None
    """The standard deviation between runs that the verdict allowed for, as a share of the value."""
    prices: Prices | None = None
    """What a cost is counted at, where that is the objective."""
    command_notes: tuple[str, ...] = ()
    """What to mend in `command` before running it in production."""
    output: OutputVerdict = "unchecked"
    output_note: str = ""
    """Whether the candidate wrote what the baseline wrote, and what that rests on."""
    held: HeldOptions | None = None
    engine_note: str = ""
    """What came of `--engine`."""
    searched: Config = Field(default={}, exclude=True)
    """`config` as a point of the study's space, where an engine is one option."""

    @property
    def wording(self) -> GainWording:
        return GainWording(self.objective, self.direction)

    @property
    def before_and_after(self) -> str:
        """With the unit and, for a cost, whose prices it is in. Empty without confirmation runs."""
        if self.baseline_value is None or self.tuned_value is None:
            return ""
        values = self.baseline_value, self.tuned_value
        if self.prices:
            return "from {} to {} a run at {}".format(*map(self.prices.money, values), self.prices.source)
        return "from {} to {}".format(*(quantity(value, self.unit) for value in values))

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        verdict = self.verdict.replace("-", " ").capitalize()
        if self.speedup is None or self.speedup_interval is None:
            return f"{verdict}."
        subject = "" if self.verdict == "improved" else "the best candidate measured "
        amount, interval = self.wording.amount(self.speedup), self.wording.interval(self.speedup_interval)
        claim = f"{verdict}: {subject}{amount} than the baseline ({interval})"
        return ", ".join(filter(None, (claim, self.before_and_after))) + "."


def summarise(study: Study) -> Result:
    header, found = study.header, _recommendation(study)
    config = dict(header.baseline if found.verdict == "no-gain" else found.config)
    output, output_note = study.outputs.verdict(config, is_confirmed=found.verdict == "improved")
    values = [
        t.value for t in study.trials if t.config == config and t.status == "ok" and t.value is not None
    ]
    warnings = (*header.warnings, *(warning for trial in study.trials for warning in trial.warnings))
    before, after = _confirmed_values(study, found.speedup)
    settings = as_settings(overlay(study, config))
    return Result(
        objective=header.objective.name,
        unit=header.objective.unit,
        verdict=found.verdict,
        note=found.note,
        config=header.spelt_out(study.in_effect(config)),
        searched=study.in_effect(config),
        engine_note=study.engine.note(config) if study.engine else "",
        changes=tuple(
            Change(
                option=name,
                before=header.baseline.get(name),
                after=config.get(name),
                reason=reason_for(study, name, config),
            )
            for name in study.changed_in(config)
        ),
        speedup=found.speedup,
        speedup_interval=found.speedup_interval,
        runs=len(study.trials),
        failed=sum(trial.status != "ok" for trial in study.trials),
        warnings=tuple(dict.fromkeys(warnings)),
        command=command_with(header.description, settings),
        command_notes=(*notes_on_command(header.description, settings), *_about_the_jar(study, config)),
        value=fmean(values) if values else None,
        optimum=header.description.optimum,
        direction=header.objective.direction,
        baseline_value=before,
        tuned_value=after,
        noise=found.noise,
        prices=header.prices if header.is_priced else None,
        output=output,
        output_note=output_note if header.description.command else _ONLY_OWN_JOBS,
        held=held_options(study),
    )


def _recommendation(study: Study) -> Recommendation:
    header = study.header
    if study.has_nothing_to_tune:
        why = (
            "is held, or set by the job's own code"
            if any(map(study.is_held, study.space))
            else "is set by the job's own code"
        )
        return Recommendation({}, "no-gain", f"Every option of this study {why}.")
    # A replay may recommend only a row that it has asked for, which is all that its journal knows.
    candidates = [trial.config for trial in study.trials] if header.description.replay else None
    found = study.tuner(candidates=candidates or None).recommend()
    if study.engine and is_on(dict(found.config)) and not study.outputs.has_passed(dict(found.config)):
        note = "The best candidate has not run, and an engine is recommended only with its output checked."
        return Recommendation(dict(header.baseline), "inconclusive", note)
    if study.outputs.differing and not study.outputs.has_passed(dict(found.config)):
        note = "Some settings changed the job's output, and no others were shown to be better."
        return Recommendation(dict(header.baseline), "inconclusive", note)
    return found


def _about_the_jar(study: Study, config: Config) -> Iterator[str]:
    if study.header.engine and is_on(config):
        yield f"Keep {study.header.engine.jar} there, or copy it and change the paths."


def held_options(study: Study) -> HeldOptions | None:
    if not any(map(study.hold.covers, study.space)):
        return None
    profile = study.reference.profile if study.reference else ""
    return HeldOptions.of(
        study.hold, stage_model(profile, study.header.prices) if unpack(profile) else None, study.goal
    )


def _confirmed_values(study: Study, speedup: float | None) -> tuple[float | None, float | None]:
    header = study.header
    fresh = [t for t in study.trials if t.role == "confirm" and t.config == header.baseline]
    values = [trial.value for trial in fresh if trial.value and trial.value > 0]
    if not (speedup and values):
        return None, None
    before = geometric_mean(values)
    return before, before / speedup if header.objective.direction == "minimize" else before * speedup


def overlay(study: Study, config: Config) -> Config:
    """What must be added to the user's own settings. A replayed table says nothing of those."""
    description, today = study.header.description, study.header.baseline
    return {
        name: value
        for name, value in study.header.spelt_out(study.in_effect(config)).items()
        if description.replay or name in description.assumed or value != today.get(name)
    }
