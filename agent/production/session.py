"""The two steps that every production run takes through the journal, whoever launches it."""

from __future__ import annotations

import shlex
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date

from agent.config.input_size import total_bytes
from agent.config.study_file import StudyFile
from agent.errors import InputError
from agent.job.configs import fingerprint
from agent.job.day.decision import Decision, decide, decide_without_tuner
from agent.job.day.today import Today
from agent.job.events import Begun, Switched
from agent.job.history import History
from agent.job.policy import Policy
from agent.job.run import Start
from agent.priors.job_runs import read_job_runs
from agent.production.job_code import code_digest
from agent.production.launch.job import JobCommand
from agent.production.launch.messages import (
    RECORD_LATER,
    FirstCallError,
    Notice,
    Receipt,
    Report,
    Request,
    RunInstructions,
)
from agent.production.launch.study_text import asks_only_for_recommendations
from agent.production.launch.worker import fault
from agent.production.logs import log_of, refuse_half_delivered
from agent.production.outcome import ended
from agent.production.own_settings import OTHER_JOB, OwnSettings, bearing_on_speed
from agent.production.own_values import unseen_options, values_to_restore
from agent.production.policy import policy_of, read_study_file, with_objective
from agent.redact import redact
from agent.search import Config
from agent.state.journal import JobJournal
from agent.wording import duration, listing

_NO_SPACE = "The first call needs a study file with a space, or an earlier event log as --log."
_NO_LOG = (
    "The job writes no event log that can be read here. Set spark.eventLog.enabled and spark.eventLog.dir, "
    "to a place that the driver and this machine both reach."
)
_NO_WAY_BACK = "Not tuned, since a patch could not restore your own value: {}. Give it as the `default`."
_ANOTHER_JOB = (
    "The last run in this state was of {last}, so {now} is tuned on its own. Give each job its own --state. "
    "If they are one job, give it a lasting name with --conf spark.sparktune.job=NAME."
)
_UNPROVEN = (
    "Nothing shows that the driver succeeded, so the run counts as failed: it left no whole event log, and "
    "spark-submit printed no state for it. Check that nothing filters spark-submit's INFO lines."
)


def begin(request: Request) -> RunInstructions:
    journal, warnings = _journal(request), list[str]()
    file, policy = _study(request, journal, warnings)
    own = OwnSettings(request.job) if request.job else None
    job_name = _job_name(own, journal.history, warnings)
    declared = _declared(own, file, policy, journal.history, job_name)
    if request.earlier_log:
        _take_earlier_log(journal, request.earlier_log, policy, declared, warnings)
    if not (request.job or policy.space or journal.length):
        raise FirstCallError(_NO_SPACE)
    unseen = unseen_options(policy, journal.history, is_line_seen=bool(own and own.are_all_seen))
    policy = policy.model_copy(update={"unseen": unseen})
    if policy.space and unseen and journal.history.run_count:
        warnings.append(_NO_WAY_BACK.format(listing(unseen)))
    today = Today(
        time.time(),
        date.today(),
        declared,
        journal.profile,
        _input_bytes(file, request, warnings),
        code_digest(request.job),
        request.obstacle,
        has_unreadable_files=journal.was_damaged or bool(request.study and not file),
    )
    plan = _begun(journal, policy, today, job_name)
    warnings = [*journal.warnings, *warnings, *plan.warnings, *filter(None, [request.obstacle])]
    plan = replace(plan, warnings=warnings)
    return _with_logging(plan, own, request, journal.history) if own else plan


def _begun(journal: JobJournal, policy: Policy, today: Today, job_name: str) -> RunInstructions:
    """Decides and records it. If another run begins or a person steps in meanwhile, it decides again."""
    for history in journal.attempts():
        try:
            decision = decide(history, policy, today)
        except Exception as error:
            warning = f"{fault(error)} The job runs with its last good configuration."
            decision = decide_without_tuner(history, policy, today, warning)
        number = history.run_count + len(history.unfinished) + 1
        start = Start(
            id=f"{number}-{uuid.uuid4().hex[:8]}",
            time=today.now,
            declared=fingerprint(today.own),
            setup=decision.setup,
            input_bytes=today.input_bytes,
            code=today.code,
            job=job_name,
            **decision.plan._asdict(),
        )
        notices = list(_notices(journal, start, decision))
        terms = policy if policy != history.policy else None
        event = Begun(
            start=start, own=today.own, terms=terms, standing=decision.to_keep, pending=decision.pending
        )
        if journal.try_append(event):
            break
    return RunInstructions(
        run=start.id,
        number=number,
        last_good=decision.last_good,
        to_restore=values_to_restore(policy, history),
        reverted_at=journal.length if history.is_reverted else 0,
        warnings=decision.warnings,
        notices=notices,
        **decision.plan._asdict(),
    )


def finish(state: str, report: Report) -> Receipt:
    journal = JobJournal.existing(state)
    if not (start := journal.history.unfinished.get(report.run)):
        if all(run.id != report.run for run in journal.history.runs):
            where = journal.store.location
            raise InputError(
                f"--run: {where} has no run {redact(report.run)} to record. Give the id that suggest printed."
            )
        return Receipt(f"Run {report.run} is already recorded.")
    profile, warnings = log_of(report, start.time)
    if profile and report.log and not report.failure:
        refuse_half_delivered(profile, [run.steps for run in journal.history.recent if run.steps])
    is_end_unknown = not (report.failure or (profile and profile.ended))
    if is_end_unknown and report.launched and report.launched.is_detached:
        folder = report.launched.log_folder
        evidence = ("--log", redact(folder)) if folder else ("--seconds", "S")
        return Receipt(
            warnings=[f"{RECORD_LATER} {_command('record', journal, '--run', start.id, *evidence)}"]
        )
    if is_end_unknown and report.lacks_proof:
        report, warnings = replace(report, failure=_UNPROVEN), [*warnings, _UNPROVEN]

    for history in journal.attempts():
        if start.id not in history.unfinished:
            return Receipt(f"Run {start.id} is already recorded.")
        event = ended(start, report, profile, history.policy, history.runs, journal.length + 1)
        run = event.run.model_copy(update={"warnings": (*warnings, *event.run.warnings)})
        if journal.try_append(event.model_copy(update={"run": run})):
            break
    if run.worked:
        return Receipt(f"Recorded run {run.id}: {duration(run.seconds or 0)}.", warnings=run.warnings)
    notices = [_notice("failed", run, run.config, run.failure)] if run.config else []
    return Receipt(f"Recorded run {run.id} as failed.", run.config, run.warnings, notices)


def _journal(request: Request) -> JobJournal:
    """A state that has gone, as with a lost mount, is not made afresh. A lost revert is put back."""
    journal = JobJournal(request.state)
    if request.is_state_known and not journal.length:
        raise InputError(
            f"{journal.store.location} holds no runs, though it once did. Bring it back, or start afresh "
            f"with `{_command('revert', journal, '--resume')}`."
        )
    if journal.length < request.reverted_at and not journal.history.is_reverted:
        journal.append(Switched(kind="reverted", time=time.time()))
    return journal


def _study(request: Request, journal: JobJournal, warnings: list[str]) -> tuple[StudyFile | None, Policy]:
    file, policy = None, journal.history.policy
    try:
        if request.study:
            read = read_study_file(request.study, has_job=request.is_job_in_study)
            file, policy = read, policy_of(read)
        policy = with_objective(policy, request.objective)
    except InputError as error:
        if not journal.length:
            raise FirstCallError(str(error)) from None
        warnings.append(f"{error} Until that is mended, the last good study file holds.")
        if asks_only_for_recommendations(request.study):
            policy = policy.model_copy(update={"recommend_only": True})
    from_flags = {
        "platform": request.platform or policy.platform,
        "is_repartitioning_flag_given": request.allow_repartitioning,
    }
    return file, policy.model_copy(update=from_flags)


def _job_name(own: OwnSettings | None, history: History, warnings: list[str]) -> str:
    """Without a line to go by, it is taken for the same job as the last."""
    name = (redact(own.job_name) if own else "") or history.job
    if history.job not in ("", name):
        warnings.append(_ANOTHER_JOB.format(now=name, last=history.job))
    return name


def _declared(
    own: OwnSettings | None, file: StudyFile | None, policy: Policy, history: History, job_name: str
) -> dict[str, str]:
    """Returns the user's own settings. A space's `default` is how they state a value that we cannot see."""
    if not (own or file):
        return history.own
    space = policy.space or {}
    declared = own.declared(space) if own else bearing_on_speed(file.fixed if file else {})
    declared |= {
        f"default of {name}": str(spec["default"]) for name, spec in space.items() if "default" in spec
    }
    is_first_job = history.first_job in ("", job_name)
    return declared if is_first_job else declared | {OTHER_JOB: job_name}


def _take_earlier_log(
    journal: JobJournal, log: str, policy: Policy, own: dict[str, str], warnings: list[str]
) -> None:
    """It says what to tune. Its time is no baseline, since the job may have changed since."""
    if any(run.profile_event for run in journal.history.runs):
        return
    try:
        profiles = [run for run in read_job_runs([log])[0] if run.status == "succeeded"]
        if not profiles:
            raise InputError(f"--log: {redact(log)} holds no run that succeeded. Give one that did.")
    except InputError as error:
        if not journal.length:
            raise FirstCallError(str(error)) from None
        warnings.append(str(error))
        return
    profile, declared = max(profiles, key=lambda run: run.started or 0), fingerprint(own)
    start = Start(id="earlier", time=profile.started or 0, role="earlier", declared=declared, setup=declared)
    for history in journal.attempts():
        if journal.try_append(
            ended(start, Report(start.id), profile, policy, history.runs, journal.length + 1)
        ):
            return


def _input_bytes(file: StudyFile | None, request: Request, warnings: list[str]) -> int | None:
    if request.input_bytes is not None or not (file and (line := file.workload.input_size)):
        return request.input_bytes
    command = JobCommand(folder=str(file.folder)).filled(line, 0)
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            command, shell=True, cwd=file.folder, capture_output=True, check=True, timeout=request.wait / 2
        )
        if size := total_bytes(done.stdout.decode(errors="replace")):
            return size
    warnings.append("workload.input_size failed, took too long or printed no number of bytes.")
    return None


def _with_logging(
    plan: RunInstructions, own: OwnSettings, request: Request, history: History
) -> RunInstructions:
    """A spark-submit that runs in a container cannot see our folder, and Spark then refuses to start."""
    suspects = [run for run in history.recent if run.left_no_log and not run.worked]
    is_ours_in_doubt = suspects and not any(run.profile_event for run in history.runs)
    has_failed_for_it = is_ours_in_doubt and (len(suspects) > 2 or suspects[-1] is history.recent[-1])
    longest = max((run.seconds for run in history.recent if run.seconds), default=None)
    place = own.log_place(None if has_failed_for_it else request.scratch, longest)
    lacks_log = not (place.folder or history.policy.space)
    return replace(
        plan,
        logging=place.settings,
        log_folder=place.folder,
        is_in_cluster=own.is_in_cluster,
        is_detached=own.is_detached,
        warnings=[*plan.warnings, _NO_LOG] if lacks_log else plan.warnings,
    )


def _notices(journal: JobJournal, start: Start, decision: Decision) -> Iterator[Notice]:
    before, after, pending = (
        journal.history.current(decision.setup).config,
        decision.to_keep,
        decision.pending,
    )
    if after != before:
        note = "The configuration has changed." if after else "Your own settings are back."
        yield _notice("promoted" if after else "rolled-back", start, after, note) | {"before": before}
    if pending and pending != journal.history.pending:
        note = f"To put it in force, run: {_command('approve', journal, fingerprint(pending))}"
        yield _notice("awaits-approval", start, pending, note) | {"change": fingerprint(pending)}


def _command(name: str, journal: JobJournal, *words: str) -> str:
    return shlex.join(["sparktune", name, "--state", journal.store.location, *words])


def _notice(event: str, start: Start, config: Config, note: str) -> Notice:
    return {"format": 1, "event": event, "run": start.id, "config": config, "note": note}
