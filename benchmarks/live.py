"""gil++ with 8 runs against Optuna's TPE with 8 and 20, and a hand tuning, on real Spark.

    python -m benchmarks.live [JOB ...] [--out sparktune-live] [--rounds 3]

TPE searches the space that gil++ fitted to the job. All picks are then measured afresh. Every run is
journalled, so the same command resumes. Run nothing else meanwhile.
"""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import create_trial

from agent.cli.progress import live_progress
from agent.config.study_file import StudyFile, load_study_file
from agent.live.session import tune
from agent.search import Config
from agent.search.options import Choice
from agent.spark.options import KRYO
from agent.study import Study, read_study
from agent.study.records import Trial
from benchmarks.corpus.cases import CASES, Case, conf
from benchmarks.corpus.spark import PROGRAMS, Recorder, as_flags, recording
from benchmarks.rematch import bench, mean, ratio, rematch

BUDGET, LONG_BUDGET = 8, 20
REPORTS = ("shop", "clicks")
"""These have a program and tables of their own."""
# Spark's tuning guide: Kryo, 2 or 3 tasks a core, memory enough not to spill, and small tables broadcast.
TEXTBOOK = {"spark.serializer": KRYO} | conf(partitions=4, driver="4g", broadcast="64m")
JOBS = {
    case.name: case
    for case in (
        *(case for case in CASES if case.by_hand),
        *(Case(job, by_hand=TEXTBOOK) for job in REPORTS),
        Case("repeat_buyers", conf(adaptive="false"), by_hand=conf(partitions=4, broadcast="64m")),
        Case("word_pairs", conf(parallelism=48), by_hand=conf(parallelism=4)),
        Case("hourly_totals", conf(split="512k"), by_hand=conf(split="128m"), standalone=True),
    )
}
CONTEST = ("repeat_buyers", "word_pairs", "cached_join", "merged_too_far", "hourly_totals-standalone")


def report_tables(job: str, recorder: Recorder) -> Path:
    tables = recorder.out / f"{job}-tables"
    if not (tables / "_SUCCESS").exists():
        recorder.submit(PROGRAMS / "make_tables.py", job, tables).check_returncode()
        (tables / "_SUCCESS").touch()
    return tables


def study_file(case: Case, recorder: Recorder) -> StudyFile:
    program: list[str | Path]
    if case.job in REPORTS:
        program = [PROGRAMS / f"{case.job}_report.py", report_tables(case.job, recorder)]
    else:
        program = [PROGRAMS / "corpus_jobs.py", case.job, recorder.tables]
    line = [*as_flags(case.own), *program, recorder.out / "output"]
    study = {
        "target": {"master": recorder.master(case)},
        "workload": {"submit": [*map(str, line)], "repeatable": True},
        "budget": BUDGET,
    }
    return load_study_file(None, study)


def next_of_tpe(study: Study) -> Config:
    """TPE at its default settings, told every run so far. A failure counts as the slowest run."""
    space, seed = study.searched_space, study.header.seed + len(study.trials)
    # A range's coordinate is on its log scale where it has one, as Optuna's own would be.
    ranges: dict[str, BaseDistribution] = {
        option.name: CategoricalDistribution(range(len(option.choices)))
        if isinstance(option, Choice)
        else FloatDistribution(0, 1)
        for option in space.options
    }
    slowest = max(trial.value or 0 for trial in study.trials)
    peer = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    for trial in study.trials:
        point = zip(space.options, space.encode([trial.config])[0].tolist(), strict=True)
        params = {
            o.name: at if isinstance(o, Choice) else min(max(at, 0), 1)
            for o, at in point
            if not math.isnan(at)
        }
        known, value = {name: ranges[name] for name in params}, trial.value or slowest
        peer.add_trial(create_trial(params=params, distributions=known, value=value))
    asked = peer.ask(ranges).params
    return {option.name: option.decode(asked[option.name]) for option in space.options}


def runs_of_tpe(file: StudyFile, folder: Path, ours: Study) -> Sequence[Trial]:
    """TPE does not know its budget, so its first 8 runs are also its study of 8."""
    with bench(file, folder, "Optuna's TPE", LONG_BUDGET, space=ours.header.space) as runs:
        if not runs.study.trials:
            runs.run(runs.study.header.baseline, "baseline")
        while len(runs.study.trials) < LONG_BUDGET:
            runs.run(next_of_tpe(runs.study), "search")
        return runs.study.trials


def fastest(trials: Sequence[Trial]) -> Config:
    return min((trial for trial in trials if trial.status == "ok"), key=lambda t: t.outcomes["time"]).config


def contest(case: Case, recorder: Recorder, rounds: int) -> float:
    """How many times as fast our pick is as that of TPE with the same budget."""
    file, folder = study_file(case, recorder), recorder.out / case.name
    with live_progress() as watch:
        result = tune(file, folder / "gil++", watch)
    ours = read_study(folder / "gil++")
    theirs = runs_of_tpe(file, folder / "tpe", ours)
    by_hand = ours.header.baseline | (case.by_hand or {})
    players: dict[str, tuple[Config, Sequence[Trial]]] = {
        "gil++": (result.config, ours.trials),
        "by hand": (by_hand | ours.space.canonical(by_hand), ()),
        "TPE, 20": (fastest(theirs), theirs),
        "TPE, 8": (fastest(theirs[:BUDGET]), theirs[:BUDGET]),
    }
    trials = rematch(file, folder / "rematch", {name: pick for name, (pick, _) in players.items()}, rounds)
    print(f"\n{case.name}. gil++ said: {result.headline}", *result.changes, sep="\n  ")
    print(f"{'':9}{'seconds':>8}{'changes':>9}{'cluster s':>11}  gil++ against it")
    for name, (pick, spent) in players.items():
        changes = sum(value != ours.header.baseline.get(option) for option, value in pick.items())
        figures = f"{mean(trials[name], 'time'):8.1f}{changes:9}{sum(t.seconds or 0 for t in spent):11.0f}"
        print(f"{name:9}{figures}  {ratio(trials, name, 'gil++', 'time')}", flush=True)
    return mean(trials["TPE, 8"], "time") / mean(trials["gil++"], "time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=CONTEST, help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--out", type=Path, default=Path("sparktune-live"))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    leads = []
    for job in given.jobs:
        with recording(given.out) as recorder:
            leads.append(contest(JOBS[job], recorder, given.rounds))
    print(
        f"\nAgainst TPE with {BUDGET} runs, in the geometric mean: {geometric_mean(leads):.2f} times as fast."
    )


if __name__ == "__main__":
    main()
