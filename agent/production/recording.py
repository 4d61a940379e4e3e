"""The second step of a production run: how it went goes into the journal."""

from __future__ import annotations

from dataclasses import replace

from agent.errors import InputError
from agent.production.launch.messages import (
    RECORD_LATER,
    Receipt,
    Report,
)
from agent.production.logs import log_of, refuse_half_delivered
from agent.production.notices import command_for, notice
from agent.production.outcome import ended
from agent.redact import redact
from agent.state.journal import JobJournal
from agent.wording import duration

_UNPROVEN = (
    "Nothing shows that the driver succeeded, so the run counts as failed: it left no whole event log, and "
    "spark-submit printed no state for it. Check that nothing filters spark-submit's INFO lines."
)


def finish(state: str, report: Report) -> Receipt:
    return finish_in(JobJournal.existing(state), report)


def finish_in(journal: JobJournal, report: Report) -> Receipt:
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
            warnings=[f"{RECORD_LATER} {command_for('record', journal, '--run', start.id, *evidence)}"]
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
    notices = [notice("failed", run, run.config, run.failure)] if run.config else []
    return Receipt(f"Recorded run {run.id} as failed.", run.config, run.warnings, notices)
