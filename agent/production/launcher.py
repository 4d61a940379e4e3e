"""`run`, `suggest` and `record`, around a worker that may fail at any point."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from agent.errors import InputError
from agent.production import calls
from agent.production.launch.driver import DriverWatch
from agent.production.launch.fallback import Fallback
from agent.production.launch.given import GivenSettings
from agent.production.launch.job import JobCommand
from agent.production.launch.messages import (
    UNTRACKED,
    FirstCallError,
    Notice,
    Receipt,
    Report,
    Request,
    RunInstructions,
)
from agent.production.launch.orphans import OrphanGuard
from agent.production.launch.process import Exit, become, run_job
from agent.production.launch.recognition import recognised
from agent.production.launch.worker import Worker, fault
from agent.units import Value
from hibench.scratch import scratch_folder
from sparkbasics.failures import driver_shortage
from sparkbasics.properties import format_properties

READING_WAITS = 5
"""Recording may take so many times --wait, since it reads the event log."""
CANNOT_START = 127


def run(request: Request, words: Sequence[str], env: Mapping[str, str]) -> int:
    """The job's exit code, or minus the signal that ended it."""
    job = _job(request, words)
    with Worker() as worker, _scratch_folder() as scratch, OrphanGuard(scratch) as guard:
        request = replace(request, job=job, scratch=scratch, is_job_in_study=not words)
        while True:
            code, retry_of = _run_once(worker, request, job, env, guard)
            if not retry_of:
                break
            request = replace(request, retry_of=retry_of)
    return code


def run_in_fleet(request: Request, words: Sequence[str], env: Mapping[str, str]) -> int:
    """A line that starts no batch job takes this process's place, and so does not return."""
    job, member = JobCommand().typed(words), None
    with _only_warning():
        if not request.fleet.strip():
            raise InputError("--fleet is empty, so the job runs with your own settings.")
        if job.wrapper and not job.program:
            job.check()
        member = recognised(GivenSettings(job))
    if member:
        return run(request.in_fleet_as(member), words, env)
    try:
        command, added = job.command({}, 0)
        become(command, {**env, **added})
    except (InputError, OSError) as error:
        return _not_started(error).code


def _run_once(
    worker: Worker, request: Request, job: JobCommand, env: Mapping[str, str], guard: OrphanGuard
) -> tuple[int, str]:
    """Returns the exit code and, if the run is to be made again, its id."""
    plan = _plan(worker, request)
    if plan.note:
        _say(f"sparktune: run {plan.run}: {plan.note}")
    code, report = _launch(job, plan, env, request, guard)
    receipt = Receipt()
    with _only_warning(), suppress(KeyboardInterrupt):
        if report.failure and not report.was_stopped:
            Fallback(request.state).forget(plan.config)
        if plan.run != UNTRACKED:
            receipt = _record(worker, request, report)
    with suppress(KeyboardInterrupt):
        _notify(request, [*plan.notices, *receipt.notices])
        return code, plan.run if receipt.is_to_be_retried and not report.was_stopped else ""
    return code, ""


def suggest(request: Request) -> RunInstructions:
    with Worker() as worker:
        plan = _plan(worker, request)
    _notify(request, plan.notices)
    return plan


def record(request: Request, report: Report) -> str:
    if report.run == UNTRACKED:
        return "That run was suggested without the state, so there is nothing to record."
    request.check()
    with Worker() as worker:
        receipt = _record(worker, request, report)
    _notify(request, receipt.notices)
    return receipt.note


def _job(request: Request, words: Sequence[str]) -> JobCommand:
    """From the study file if at all possible, or else as this machine last read it there."""
    if not request.study or request.member:
        return JobCommand().typed(words)
    try:
        if (job := JobCommand.of_study(request.study).typed(words)).is_known:
            return job
        raise InputError(f"{request.study}: give workload.submit or workload.command, or the job after `--`.")
    except Exception as error:
        job = (Fallback(request.state).job() or JobCommand()).typed(words)
        if not job.is_known:
            raise InputError(fault(error)) from None
        if not words:
            _warn([f"{fault(error)} The job starts as it last did."])
        return job


def _plan(worker: Worker, request: Request) -> RunInstructions:
    try:
        request.check()
    except InputError as error:
        return _untracked({}, error)
    fallback = Fallback(request.state)
    request = replace(request, is_state_known=fallback.knows_the_state, reverted_at=fallback.reverted_at)
    if request.member:
        request = replace(request, fleet_reverted_at=Fallback(request.fleet).reverted_at)
    try:
        plan = worker.call(calls.begin, request, seconds=request.wait)
    except FirstCallError:
        raise
    except Exception as error:
        config = {} if request.retry_of else fallback.config(request)
        return replace(_untracked(config, error), to_restore=fallback.to_restore())
    if request.member and plan.fleet_reverted_at != request.fleet_reverted_at:
        Fallback(request.fleet).revert(plan.fleet_reverted_at)
    if request.is_state_known or not plan.is_left_out:
        fallback.keep(request, plan)
    _warn(plan.warnings)
    return plan


def _untracked(config: Mapping[str, Value], error: Exception) -> RunInstructions:
    whose = "its last good configuration" if config else "your own settings"
    warnings = [f"{fault(error)} The job runs with {whose}, unrecorded."]
    _warn(warnings)
    return RunInstructions(config=config, warnings=warnings)


def _launch(
    job: JobCommand, plan: RunInstructions, env: Mapping[str, str], request: Request, guard: OrphanGuard
) -> tuple[int, Report]:
    ours, watch = {}, DriverWatch()
    with _only_warning():
        given = GivenSettings(job)
        ours, watch = given.joined_with(plan.settings), DriverWatch.of(given, may_retry=bool(request.member))
    try:
        command, added = job.command(ours, plan.number)
        if job.shell_line:
            added["SPARKTUNE_PROPERTIES"] = _properties_file(job, ours, plan.number, request.scratch)
        is_shell = bool(job.shell_line or job.wrapper)
        end = run_job(
            command,
            {**env, **added},
            job.folder,
            is_shell=is_shell,
            guard=guard,
            streams_to_read=watch.streams,
        )
    except (InputError, OSError) as error:
        end = _not_started(error)
    failure = f"It ended with exit code {end.code}." if end.code else watch.failure(end.output)
    if failure and not end.code:
        _warn([f"The run counts as failed. {failure}"])
    return end.code, Report(
        plan.run,
        end.seconds,
        failure,
        end.was_stopped,
        launched=plan,
        lacks_proof=watch.lacks_proof(end.output),
        shortage=driver_shortage(end.output) if failure and not end.was_stopped else None,
    )


def _properties_file(job: JobCommand, ours: Mapping[str, str], number: int, scratch: str | None) -> str:
    """It holds the user's fixed settings too, so where no disk has room it is kept in memory."""
    text = job.filled(format_properties({**job.defaults, **job.fixed, **ours}), number)
    with suppress(OSError):
        if scratch:
            (path := Path(scratch, "run.properties")).write_text(text)
            return str(path)
    with _only_warning():
        (path := Path(f"/proc/{os.getpid()}/fd/{os.memfd_create('run.properties')}")).write_text(text)
        return str(path)
    _warn(["There is no room for a temporary file, so $SPARKTUNE_PROPERTIES is empty."])
    return os.devnull


def _not_started(error: InputError | OSError) -> Exit:
    """It is recorded like any other end, or the next runs would wait for it."""
    why = (
        f"Cannot start {error.filename or 'the job'}: {error.strerror}."
        if isinstance(error, OSError)
        else error
    )
    _say(f"error: {why}")
    return Exit(CANNOT_START, 0, was_stopped=True)


def _record(worker: Worker, request: Request, report: Report) -> Receipt:
    receipt = worker.call(calls.finish, request, report, seconds=READING_WAITS * request.wait)
    if receipt.failed_config:
        Fallback(request.state).forget(receipt.failed_config)
    _warn(receipt.warnings)
    if request.member and not receipt.is_to_be_retried:
        # The statement would work this out by itself, but not quickly for thousands of jobs.
        with suppress(InputError):
            worker.call(calls.summarise, request.state, seconds=request.wait)
    return receipt


def _notify(request: Request, notices: Sequence[Notice]) -> None:
    """The command comes from the study file alone: whoever can write the state must not get to run one."""
    if request.study and notices:
        with _only_warning():
            from agent.live.notification import run_notify
            from agent.production.fleet.policy import study_for
            from agent.production.policy import read_study_file

            member = request.member
            file = study_for(request.study, member) if member else read_study_file(request.study)
            for notice in notices if file.production.notify else ():
                named = notice | ({"job": member.name} if member else {})
                _warn(run_notify("production.notify", file.production.notify or "", file.folder, named))


@contextmanager
def _scratch_folder() -> Iterator[str | None]:
    """None if there is no room for one."""
    folder, removal = None, ExitStack()
    with suppress(OSError):
        folder = str(removal.enter_context(scratch_folder()))
    try:
        yield folder
    finally:
        with suppress(OSError):
            removal.close()


@contextmanager
def _only_warning() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _warn([fault(error)])


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _say(f"warning: {warning}")


def _say(line: str) -> None:
    """stderr may be closed, or on the disk that is full."""
    with suppress(OSError, AttributeError, ValueError):
        sys.stderr.write("".join(each if each.isprintable() else " " for each in line) + "\n")
        sys.stderr.flush()
