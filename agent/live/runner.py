"""Measures a configuration by running the workload on its host, watched by collectors."""

from __future__ import annotations

import math
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import gettempdir

from agent.errors import BrokenTargetError
from agent.live.hooks import Hooks
from agent.live.repeats import refuse_to_repeat
from agent.live.survey import Survey
from agent.live.writes import RunWrites
from agent.spark import jvm, marks
from agent.spark.engine.switch import is_on
from agent.spark.observation import Observation
from agent.spark.observe import is_complete, observe
from agent.spark.options import find
from agent.study import Runner, Study
from agent.study.loop import RunInterrupted
from agent.study.records import Launch, Trial
from agent.units import as_settings
from hibench.spark.masters.yarn_mishaps import mishap_in
from hibench.workloads import RunEnd, RunRequest, fill
from hibench.workloads.base import StillQueuedError
from perfcollect import FormatError, Profile, Usage, read_run
from sparkbasics.files import make_folder, write_atomically

# A run this many times slower than the baseline cannot win. A slower one may still be cheaper.
CUT_OFF = {"time": 3, "throughput": 3, "cpu": 6, "cost": 6}
BEHIND_THE_BEST = 1.5
"""A guided search run has clearly lost once it is this far behind the best one, and behind the baseline."""
# For very short jobs, whose times the machine's hiccups can multiply.
CUT_OFF_SLACK_SECONDS = 5
LONGEST_REASON = 500


class LiveRunner(Runner):
    can_break = True

    def __init__(self, found: Survey, folder: Path, deadline: float = math.inf, adapts: bool = False) -> None:
        self.adapts = adapts
        self._found = found
        self._connection = found.connection
        self._file = found.connection.file
        self._logs = folder / "logs"
        self._deadline = deadline

    def admit(self, study: Study) -> None:
        refuse_to_repeat(self._file, study.header.lasting_writes)

    def abandon(self, launch: Launch, study: Study) -> Observation:
        fixed = {
            name: fill(text, launch.number, study.header.date) for name, text in self._file.fixed.items()
        }
        shutil.rmtree(_scratch(launch), ignore_errors=True)
        with self._connection.reporting(), _private_folder(_scratch(launch)) as scratch:
            self._connection.workload.stop(launch.run_id, fixed, scratch)
            self._connection.collector.stop(launch.run_id)
            remains = RunWrites(self._connection, launch, study).of_interrupted(scratch)
        self.tidy(launch, study)
        return remains

    def tidy(self, launch: Launch, study: Study) -> Sequence[str]:
        with self._connection.reporting():
            return [self._connection.redact(warning) for warning in self._hooks(study).after(launch.number)]

    def run(self, launch: Launch, study: Study) -> Observation:
        hooks, writes = self._hooks(study), RunWrites(self._connection, launch, study)
        with self._connection.reporting(), _private_folder(_scratch(launch)) as scratch:
            hooks.before(launch.number)
            size = hooks.input_bytes(launch.number)
            try:
                outcome, usage = self._launch(launch, study, scratch, _cut_off(study, launch, size))
                log, unreadable = _read_log(outcome)
                outcome = replace(
                    outcome, warnings=(*outcome.warnings, *unreadable, *_lost_executors(launch, log))
                )
                observation = self._observe(launch, study, outcome, usage, size, log)
                observation = writes.added_to(observation, log, outcome.log, self._longest())
                engine = study.header.engine if observation.status == "ok" and is_on(launch.config) else None
                if engine and (why := engine.why_not_counted(log, launch.config)):
                    observation = _failed(observation, why)
                if observation.status == "ok" and self._file.workload.verify:
                    observation = _verified(observation, hooks, launch, study)
            except KeyboardInterrupt:
                raise RunInterrupted(writes.of_interrupted(scratch)) from None
            self._keep_logs(launch, outcome)
        redact = self._connection.redact
        reason = redact(observation.reason)[:LONGEST_REASON]
        if reason and launch.role == "baseline":
            reason += f" (the whole log is {self._log_path(launch)})"
        return observation.model_copy(
            update={
                "reason": reason,
                "set_in_code": {name: redact(value) for name, value in observation.set_in_code.items()},
                "warnings": tuple(map(redact, observation.warnings)),
            }
        )

    def _hooks(self, study: Study) -> Hooks:
        return Hooks(
            self._file,
            self._connection.workload.target,
            study.header.date,
            self._deadline,
            self._connection.secrets,
        )

    def _longest(self) -> float:
        return min(self._file.workload.timeout, max(self._deadline - time.time(), 1))

    def _launch(self, launch: Launch, study: Study, scratch: Path, cut_off: float) -> tuple[RunEnd, Usage]:
        config = study.header.spelt_out(launch.config)
        if refusal := self._found.refusal(config):
            return RunEnd("failed", 0.0, f"Not started. {refusal}"), Usage()
        longest = self._longest()
        timeout = min(longest, cut_off)
        mark = {} if self._file.workload.command else {marks.TRIAL: launch.run_id}
        with self._connection.collector.watch(launch.run_id, longest) as watch:
            request = RunRequest(
                run_id=launch.run_id,
                trial=launch.number,
                date=study.header.date,
                settings=self._file.fixed | as_settings(self._found.to_pass(config)) | mark,
                timeout=timeout,
                folder=scratch,
                wrapper=watch.wrapper,
                queue_allowance=longest - timeout,
            )
            try:
                outcome = self._connection.workload.run(request, watch.attach)
            except StillQueuedError as error:
                if time.time() < self._deadline:
                    raise
                outcome = RunEnd("timeout", longest, str(error))  # The study's own time is up.
        return outcome, watch.usage

    def _observe(
        self,
        launch: Launch,
        study: Study,
        outcome: RunEnd,
        usage: Usage,
        size: int | None,
        log: Profile | None,
    ) -> Observation:
        totals = dict(usage.totals)
        if not self._connection.runs_here and not self._file.workload.command:
            # A cluster's machines work for others too, so there only Spark's own CPU count is the job's.
            totals.pop("cpu_seconds", None)
        if outcome.charge:
            totals |= outcome.charge._asdict()
        waited = {} if outcome.queue_seconds is None else {"queue_seconds": outcome.queue_seconds}
        # Options that the user has listed are tried whatever we think of them.
        is_judged = log and is_complete(log) and self._file.space == "auto"
        seen = Observation(
            status=outcome.status,
            # Waiting in a queue is the cluster's doing, not the configuration's.
            seconds=max(outcome.seconds - (outcome.queue_seconds or 0), 0.001),
            throughput=outcome.throughput,
            input_bytes=size or outcome.input_bytes,
            reason=outcome.reason,
            metrics=dict(usage.metrics),
            totals=totals,
            context={**usage.context, **waited},
            nodes={node: dict(values) for node, values in usage.nodes.items()},
            unused=tuple(name for name in study.space if log and is_judged and find(name).is_idle(log)),
            warnings=(*outcome.warnings, *usage.warnings),
        )
        header, objective = study.header, study.header.objective.name
        # Spark adds JVM flags of its own, so only ones that we passed can be missed in the log.
        passed, config = self._found.to_pass(launch.config), header.spelt_out(launch.config)
        expected = {
            name: value
            for name, value in config.items()
            if name in launch.config and (name in passed or not jvm.holds_flags(name))
        }
        observation = observe(
            log,
            objective,
            header.prices,
            seen,
            baseline=study.reference,
            passed=as_settings(expected),
            hide=self._connection.redact,
        )
        if observation.status == "ok" and observation.value is None:
            raise BrokenTargetError(
                " ".join((f"The run ended, but its {objective} is unknown.", *seen.warnings))
            )
        return observation

    def _log_path(self, launch: Launch) -> Path:
        return self._logs / f"trial-{launch.trial:03}" / "output.log"

    def _keep_logs(self, launch: Launch, outcome: RunEnd) -> None:
        path = self._log_path(launch)
        shutil.rmtree(path.parent, ignore_errors=True)
        make_folder(path.parent)
        write_atomically(path, self._connection.redact(outcome.log))
        # An event log repeats the command line, and being compressed it cannot be redacted.
        if outcome.event_log and not self._connection.secrets:
            shutil.move(outcome.event_log, path.parent)


def _scratch(launch: Launch) -> Path:
    """Named after the run, so that a resumed study can remove what a killed one left."""
    return Path(gettempdir(), f"sparktune-run-{launch.run_id}")


@contextmanager
def _private_folder(path: Path) -> Iterator[Path]:
    path.mkdir(mode=0o700)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _cut_off(study: Study, launch: Launch, input_bytes: int | None) -> float:
    """The seconds after which a run can no longer win."""
    header, best = study.header, study.best_run

    def on_this_input(trial: Trial) -> float:
        growth = input_bytes / trial.input_bytes if input_bytes and trial.input_bytes else 1
        return (trial.seconds or math.inf) * max(growth, 1)

    todays = [on_this_input(t) for t in study.trials if t.config == header.baseline and t.status == "ok"]
    hopeless = CUT_OFF[header.objective.name] * max(todays, default=math.inf)
    if best and study.guide and launch.role == "search" and header.objective.name == "time":
        hopeless = min(hopeless, max([BEHIND_THE_BEST * on_this_input(best), *todays]))
    return max(hopeless + CUT_OFF_SLACK_SECONDS, study.limits.get("time", 0))


def _read_log(outcome: RunEnd) -> tuple[Profile | None, tuple[str, ...]]:
    if outcome.event_log is None:
        return None, ()
    try:
        return read_run(outcome.event_log), ()
    except FormatError as error:
        cause = str(error).replace(str(outcome.event_log), "the event log")
        return None, (f"Spark's own metrics are missing: {cause}",) if outcome.status == "ok" else ()


def _lost_executors(launch: Launch, log: Profile | None) -> list[str]:
    reasons = (each.removal_reason or "" for each in (log.executor_history if log else ()))
    return [
        f"{mishap} during run {launch.trial}, so that run may have been slower than its settings are."
        for mishap in dict.fromkeys(filter(None, map(mishap_in, reasons)))
    ]


def _verified(observation: Observation, hooks: Hooks, launch: Launch, study: Study) -> Observation:
    printed = hooks.verify(launch.number)
    expected = study.baseline_run and study.baseline_run.digest
    reason = printed.failure
    if not reason and expected and printed.stdout != expected:
        reason = "workload.verify printed something other than it did for the baseline."
    if reason:
        return _failed(observation, reason)
    return observation.model_copy(update={"digest": printed.stdout})


def _failed(observation: Observation, reason: str) -> Observation:
    return observation.model_copy(
        update={"status": "failed", "reason": reason, "value": None, "throughput": None, "outcomes": {}}
    )
