"""Why each change is recommended. A reason says no more than the logs or the search's runs show."""

from __future__ import annotations

from statistics import fmean

from agent.search.measurement import Config
from agent.spark.engine.switch import OPTION as ENGINE
from agent.study.state import Study


def reason_for(study: Study, name: str, config: Config) -> str:
    if study.engine and name == ENGINE:
        engine = study.engine.switch.plugin.name
        return (
            f"{engine} runs the queries' operators in native code, within the memory that the job has today."
        )
    if in_the_log := study.guide and study.guide.reason_for(name, config.get(name)):
        return in_the_log
    # Confirmation runs have all the changes or none, so they say nothing of any one.
    runs = [trial for trial in study.trials if trial.role != "confirm" and trial.value is not None]

    def had(option: str) -> list[bool]:
        return [run.config.get(option) == config.get(option) for run in runs]

    if not any(had(name)):
        return "The search expects it to help, but no run of the search finished with this value."
    sign = 1 if study.header.objective.direction == "maximize" else -1
    scores = [(sign * (run.value or 0), has) for run, has in zip(runs, had(name), strict=True)]
    with_it, without = ([score for score, has in scores if has == side] for side in (True, False))
    if not without or fmean(with_it) <= fmean(without):
        return "The search expects it to help, but its runs do not show that by themselves."
    others = [other for other in study.changed_in(config) if other != name]
    if any(had(other) == had(name) for other in others):
        return "The search's runs did better with this value, but never had it apart from another change."
    return "The search's runs did better with this value."
