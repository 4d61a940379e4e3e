"""Shows a live study as it goes: a line for each run, and on a terminal a moving bar too."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from agent.spark.observation import HEAVY_OUTSIDE_LOAD
from agent.study import Study, Watcher
from agent.study.records import Trial
from agent.units import as_settings
from agent.wording import percent, quantity

MOST_NAMED = 8
_STYLES = {"ok": "", "failed": "red", "timeout": "yellow"}


@contextmanager
def live_progress() -> Iterator[Watcher]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (SpinnerColumn(), BarColumn(bar_width=20), TextColumn("{task.description}", markup=False))
    # Redrawing seldom leaves the CPU to the job that is being timed.
    bar = Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    )
    with bar:
        yield _Display(console, bar).show


class _Display:
    def __init__(self, console: Console, bar: Progress) -> None:
        self._console = console
        self._bar = bar
        self._task = bar.add_task("checking the target", total=None)
        self._shown = 0
        self._warned: set[str] = set()
        self._run_began = time.monotonic()
        self._run_seconds: list[float] = []
        self._greeted: object = None

    def show(self, study: Study) -> None:
        header, done = study.header, len(study.trials)
        if study.header.description is not self._greeted:
            self._greet(study)
        elif done > self._shown:
            self._run_seconds.append(time.monotonic() - self._run_began)
            trial = study.trials[-1]
            self._console.print(
                f"{_line(study, trial)}  [{self._outlook(study)}]", style=_STYLES[trial.status]
            )
            self._warn((*trial.warnings, *_outside_load(trial), *_about_the_answer(study, trial)))
        self._shown, self._run_began = done, time.monotonic()
        self._warn(header.warnings)
        doing = f"run {done + 1} of {header.budget} ({study.running.role})" if study.running else "preparing"
        description = f"{doing}  {self._outlook(study)}"
        self._bar.update(self._task, description=description, completed=done, total=header.budget)

    def _greet(self, study: Study) -> None:
        header = study.header
        self._greeted = header.description
        start = f"Resuming after run {len(study.trials)}:" if study.trials else "Tuning"
        self._console.print(
            f"{start} {header.description.job} for {header.objective.name}, with {header.strategy} "
            f"(options: {len(study.space)}, runs: {header.budget})",
            style="bold",
        )

    def _outlook(self, study: Study) -> str:
        parts = []
        if (best := study.best_run) and best.value is not None:
            parts.append(f"best {quantity(best.value, study.header.unit)}")
        runs_left = study.header.budget - len(study.trials)
        if self._run_seconds and runs_left > 0:
            parts.append(f"about {quantity(round(runs_left * fmean(self._run_seconds)), 's')} left")
        return ", ".join(parts) or "no result yet"

    def _warn(self, warnings: tuple[str, ...]) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self._console.print(f"note: {warning}", style="yellow")


def _line(study: Study, trial: Trial) -> str:
    header = study.header
    start = f"{trial.trial:>3}/{header.budget} {trial.role:<8}"
    if trial.status != "ok" or trial.value is None:
        return f"{start} {trial.status:>9}  {trial.reason.splitlines()[0][:160] if trial.reason else ''}"
    names = study.changed_in(trial.config)
    settings = as_settings(trial.config)
    changes = [f"{name.removeprefix('spark.')}={settings.get(name, 'unset')}" for name in names]
    what = " ".join(changes[:MOST_NAMED]) or "as it runs today"
    if len(changes) > MOST_NAMED:
        what += f" and {len(changes) - MOST_NAMED} more"
    return f"{start} {quantity(trial.value, header.unit):>9}  {what}"


def _about_the_answer(study: Study, trial: Trial) -> Iterator[str]:
    if how := study.outputs.differing.get(trial.trial):
        yield f"The output of run {trial.trial} is not the baseline's: {how}."
    if study.engine and study.engine.why_ruled_out and not study.outputs.needs_baseline:
        yield study.engine.why_ruled_out
    if any(map(study.hold.covers, study.space)) and not study.outputs.needs_baseline:
        yield f"The options that move rows are held. {study.hold.why}"


def _outside_load(trial: Trial) -> tuple[str, ...]:
    load = trial.context.get("outside_load", 0)
    if load < HEAVY_OUTSIDE_LOAD:
        return ()
    return (f"Other work took {percent(load)} of the CPU in run {trial.trial}, which may have slowed it.",)
