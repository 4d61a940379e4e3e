"""Earlier studies as a recording: a journal, its folder, or a folder of nights."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agent.errors import InputError
from agent.search import Space
from agent.spark.engine.switch import OPTION as ENGINE
from agent.spark.engine.switch import is_on
from agent.spark.observation import Observation
from agent.study import JOURNAL, Study, read_study
from agent.study.records import Objective, Trial
from agent.tables.objectives import THROUGHPUT, TIME
from agent.tables.recording import Recording, Selection, columns_of

OTHER_OBJECTIVES = {"time": TIME, "seconds": TIME, "throughput": THROUGHPUT}


def find_journals(path: Path) -> list[Path]:
    """Oldest first, since nights' numbers are padded with zeros."""
    if not path.is_dir():
        return [path] if path.suffix.lower() == ".jsonl" else []
    for pattern in (JOURNAL, f"*/{JOURNAL}", f"*/*/{JOURNAL}"):
        if found := sorted(path.glob(pattern)):
            return found
    return []


def recording_from_journals(journals: Sequence[Path], selection: Selection) -> Recording:
    """The latest study decides the space, the objective and the baseline."""
    studies = [read_study(journal) for journal in journals]
    latest = studies[-1]
    objective = _objective(latest.header.objective, selection)
    every = [
        (study, trial, _observed(trial, study, objective))
        for study in studies
        for trial in study.trials
        if _is_told_by(selection, trial)
    ]
    kept = [(study, trial, run) for study, trial, run in every if run is not None]
    trials, runs = [trial for _, trial, _ in kept], [run for _, _, run in kept]
    names = selection.options or _kept_options(latest.space, selection.ignore)
    baselines = [row for row, trial in enumerate(trials) if trial.role == "baseline"]
    of_latest = [row for row in baselines if kept[row][0] is latest]
    lacking = len(every) - len(kept)
    spellings = [{name.casefold(): value for name, value in trial.config.items()} for trial in trials]
    columns = columns_of(spellings, [name.casefold() for name in names])
    return Recording(
        name=latest.header.description.workload,
        objective=objective,
        options={name: columns[name.casefold()] for name in names},
        values=np.array([run.value if run.status == "ok" else np.nan for run in runs], dtype=float),
        observe=runs.__getitem__,
        baseline=next(iter(of_latest or baselines), None),
        space=Space(latest.space[name] for name in names if name in latest.space),
        notes=(f"Runs that recorded no {objective.name} were left out: {lacking:,}.",) if lacking else (),
    )


def _is_told_by(selection: Selection, trial: Trial) -> bool:
    """Without the engine among the options, its gain would be put down to the others."""
    return not is_on(trial.config) or selection.options is None or ENGINE in selection.options


def _objective(recorded: Objective, selection: Selection) -> Objective:
    name = (selection.objective or "value").lower()
    objective = recorded if name in ("value", recorded.name.lower()) else OTHER_OBJECTIVES.get(name)
    if objective is None:
        known = ", ".join(dict.fromkeys((recorded.name, "time", "throughput")))
        raise InputError(f"This study did not record {selection.objective!r}. Choose from {known}.")
    return objective.model_copy(update={"direction": selection.direction or objective.direction})


def _kept_options(space: Space, ignore: Sequence[str]) -> list[str]:
    if unknown := [name for name in ignore if name not in space]:
        raise InputError(f"This study has no option {unknown[0]!r}. It has {', '.join(space.names)}.")
    return [name for name in space.names if name not in ignore]


def _observed(trial: Trial, study: Study, objective: Objective) -> Observation | None:
    fields = {name: getattr(trial, name) for name in Observation.model_fields}
    if objective.name != study.header.objective.name and trial.status != "failed":
        fields["value"] = {"time": trial.seconds, "throughput": trial.throughput}.get(objective.name)
        if fields["value"] is None:
            return None
    return Observation(**fields)
