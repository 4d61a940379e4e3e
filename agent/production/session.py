"""The first step of a production run, whoever launches it: its configuration is decided and recorded."""

from __future__ import annotations

import subprocess
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Any

from agent.config.input_size import total_bytes
from agent.config.study_file import StudyFile
from agent.errors import InputError
from agent.job.configs import fingerprint
from agent.job.day.decision import Decision, decide, decide_without_tuner
from agent.job.day.today import Today
from agent.job.events import Begun, Switched
from agent.job.history import History
from agent.job.policy import Policy
from agent.job.retry import raised_today
from agent.job.run import Start
from agent.priors.job_runs import read_job_runs
from agent.production.job_code import code_digest
from agent.production.launch.job import JobCommand
from agent.production.launch.messages import (
    FirstCallError,
    Report,
    Request,
    RunInstructions,
)
from agent.production.launch.study_text import asks_only_for_recommendations
from agent.production.launch.worker import fault
from agent.production.notices import command_for, notices_of
from agent.production.outcome import ended
from agent.production.own_settings import OTHER_JOB, OwnSettings, bearing_on_speed
from agent.production.own_values import unseen_options, values_to_restore
from agent.production.policy import policy_of, read_study_file, with_objective
from agent.redact import redact
from agent.search import render
from agent.spark import marks
from agent.state.journal import JobJournal
from agent.wording import listing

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


@dataclass(frozen=True)
class Terms:
    """What one run is decided under."""

    policy: Policy
    file: StudyFile | None = None
    warnings: Sequence[str] = ()
    is_in_doubt: bool = False
    """Whether the study or policy file could not be read."""
    is_stopped: bool = False
    avoided_rules: frozenset[str] = frozenset()
    claim_experiment: Callable[[], str] = str
    """Returns why there may be none today, or else nothing."""


def begin(request: Request) -> RunInstructions:
    journal = journal_for(request)
    return begin_under(_study(request, journal), request, journal)


def begin_under(terms: Terms, request: Request, journal: JobJournal) -> RunInstructions:
    file, policy, warnings = terms.file, with_flags(terms.policy, request), list(terms.warnings)
    own = OwnSettings(request.job) if request.job else None
    job_name = _job_name(own, journal.history, warnings)
    declared = declared_settings(own, file, policy, journal.history, job_name)
    is_untouched = terms.is_stopped or journal.history.is_reverted or policy.recommend_only
    raised = () if is_untouched else raised_today(journal.history.runs, declared, policy, request.retry_of)
    memory = {each.option: render(each.after or "") for each in raised}
    if request.earlier_log:
        _take_earlier_log(journal, request.earlier_log, policy, declared, warnings)
    if not (request.job or request.member or policy.space or journal.length):
        raise FirstCallError(_NO_SPACE)
    unseen = unseen_options(policy, journal.history, is_line_seen=bool(own and own.are_all_seen))
    policy = policy.model_copy(update={"unseen": unseen})
    if policy.space and unseen and journal.history.run_count:
        warnings.append(_NO_WAY_BACK.format(listing(unseen)))
    today = Today(
        now := time.time(),
        date.fromtimestamp(now),
        declared | bearing_on_speed(memory),
        journal.profile,
        _input_bytes(file, request, warnings),
        code_digest(request.job),
        request.obstacle,
        has_unreadable_files=journal.was_damaged or terms.is_in_doubt,
        is_stopped=terms.is_stopped,
        is_retry=bool(request.retry_of),
        avoided_rules=terms.avoided_rules,
        raised=tuple(memory),
    )
    more = {"job": job_name, "raised": raised, "retry_of": request.retry_of}
    plan = _begun(journal, replace(terms, policy=policy), today, more)
    warnings = [*journal.warnings, *warnings, *plan.warnings, *filter(None, [request.obstacle])]
    plan = replace(plan, warnings=warnings)
    if raised:
        note = f"{plan.note} So that it does not die of memory again: {listing([*map(str, raised)])}."
        plan = replace(
            plan, note=note, config={**memory, **plan.config}, last_good={**memory, **plan.last_good}
        )
    return _with_logging(plan, own, request, journal.history) if own else plan


def _begun(journal: JobJournal, terms: Terms, today: Today, more: Mapping[str, Any]) -> RunInstructions:
    """Decides and records it. If another run begins or a person steps in meanwhile, it decides again."""
    policy, claim = terms.policy, cache(terms.claim_experiment)
    for history in journal.attempts():
        decision = _decision(history, policy, today)
        if decision.plan.role == "experiment" and (why_not := claim()):
            decision = _decision(history, policy, replace(today, why_no_experiment=why_not))
        number = history.run_count + len(history.unfinished) + 1
        start = Start(
            id=f"{number}-{uuid.uuid4().hex[:8]}{marks.TUNED if decision.plan.config else ''}",
            time=today.now,
            declared=fingerprint(today.own),
            setup=decision.setup,
            input_bytes=today.input_bytes,
            code=today.code,
            **more,
            **decision.plan._asdict(),
        )
        notices = list(notices_of(journal, start, decision))
        changed = policy if policy != history.policy else None
        event = Begun(
            start=start, own=today.own, terms=changed, standing=decision.to_keep, pending=decision.pending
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
        role=start.role,
        config=start.config,
        note=start.note,
    )


def _decision(history: History, policy: Policy, today: Today) -> Decision:
    try:
        return decide(history, policy, today)
    except Exception as error:
        warning = f"{fault(error)} The job runs with its last good configuration."
        return decide_without_tuner(history, policy, today, warning)


def journal_for(request: Request) -> JobJournal:
    """A state that has gone, as with a lost mount, is not made afresh. A lost revert is put back."""
    journal = JobJournal(request.state)
    if request.is_state_known and not journal.length:
        raise InputError(
            f"{journal.store.location} holds no runs, though it once did. Bring it back, or start afresh "
            f"with `{command_for('revert', journal, '--resume')}`."
        )
    if journal.length < request.reverted_at and not journal.history.is_reverted:
        journal.append(Switched(kind="reverted", time=time.time()))
    return journal


def _study(request: Request, journal: JobJournal) -> Terms:
    file, policy, warnings = None, journal.history.policy, list[str]()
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
    return Terms(policy, file, warnings, is_in_doubt=bool(request.study and not file))


def with_flags(policy: Policy, request: Request) -> Policy:
    from_flags = {
        "platform": request.platform or policy.platform,
        "is_repartitioning_flag_given": request.allow_repartitioning,
    }
    return policy.model_copy(update=from_flags)


def _job_name(own: OwnSettings | None, history: History, warnings: list[str]) -> str:
    """Without a line to go by, it is taken for the same job as the last."""
    name = (redact(own.job_name) if own else "") or history.job
    if history.job not in ("", name):
        warnings.append(_ANOTHER_JOB.format(now=name, last=history.job))
    return name


def declared_settings(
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
