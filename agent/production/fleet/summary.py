"""A job's part of the statement. It is kept beside its journal, since working it out takes a tuner's fit."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import msgspec

from agent.errors import InputError, StorageError
from agent.job.events import Begun
from agent.job.history import History
from agent.production.fleet.root import FleetRoot
from agent.production.launch.member import Member, slug
from agent.production.status import status_of
from agent.spark.account import Account
from agent.spark.findings import findings
from agent.spark.guide import stage_model
from agent.spark.identity import is_generic
from agent.spark.packing import unpack
from agent.state.journal import JobJournal, event_name
from agent.storage.objects import open_store

SUMMARY = "summary.json"
LAYOUT = 1
"""Goes up when the fields change, so that each summary is worked out afresh."""
RUNS_LISTED = 5


class OpenFinding(msgspec.Struct):
    kind: str
    what: str
    cure: str
    where: str
    share: float
    """Of a run's cost."""


class JobSummary(msgspec.Struct):
    layout: int
    events: int
    """How many the journal had."""
    name: str
    user: str
    queue: str
    name_on_line: str
    status: dict[str, Any]
    months: dict[str, dict[str, Any]]
    """Each month's `Totals`."""
    findings: list[OpenFinding]
    mended_share: float


def summary_of(state: str) -> JobSummary | None:
    """Returns the kept one unless a run has ended, or a person stepped in, since. None without a run."""
    store = open_store(state)
    with suppress(msgspec.DecodeError):
        kept = msgspec.json.decode(store.read(SUMMARY) or b"", type=JobSummary)
        following = store.read(event_name(kept.events + 1))
        is_running = following and _is_begun(following) and store.read(event_name(kept.events + 2)) is None
        if kept.layout == LAYOUT and (following is None or is_running):
            return kept
    return refreshed(state)


def refreshed(state: str) -> JobSummary | None:
    journal = JobJournal(state)
    history = journal.history
    if (member := history.policy.member) is None:
        return None
    status = status_of(journal)
    name_in_log = next(filter(None, (run.name_in_log for run in reversed(history.runs))), "")
    found, mended_share = _open_findings(journal, history)
    summary = JobSummary(
        LAYOUT,
        journal.length,
        member.name if member.is_named or is_generic(name_in_log) else name_in_log,
        member.user,
        member.queue,
        member.name,
        status.model_copy(update={"history": status.history[-RUNS_LISTED:]}).model_dump(mode="json"),
        {month: totals.model_dump() for month, totals in history.months().items()},
        found,
        mended_share,
    )
    # Whoever reads the statement may have no right to write.
    with suppress(StorageError):
        journal.store.replace(SUMMARY, msgspec.json.encode(summary))
    return summary


def states_named(root: str, name: str) -> list[str]:
    """Returns those of the job with this id, or of all jobs with this name."""
    fleet = FleetRoot(root)
    states = {state.rpartition("/")[2]: state for state in fleet.states()}
    if name in states:
        return [states[name]]
    alike = [state for job_id, state in states.items() if job_id.rpartition("-")[0] == slug(name)]
    for among in (alike, states.values()):
        summaries = ((state, summary_of(state)) for state in among)
        if named := [state for state, each in summaries if each and name in (each.name, each.name_on_line)]:
            return named
    raise InputError(
        f"--job: {fleet.store.location} has no job {Member.named(name).name}. `sparktune status` lists them."
    )


def _is_begun(event: bytes) -> bool:
    with suppress(ValueError):
        return Begun.model_validate_json(event).kind == "begun"
    return False


def _open_findings(journal: JobJournal, history: History) -> tuple[list[OpenFinding], float]:
    """Returns those of the latest whole log, and the share of its cost that mending them all would save."""
    latest = next((run.profile_event for run in reversed(history.runs) if run.profile_event), None)
    if not (latest and unpack(packed := journal.profile(latest))):
        return [], 0
    model = stage_model(packed, history.policy.prices)
    if not (cost := model.billing.cost):
        return [], 0
    waste = findings(model, Account(model.run, model.prices))
    found = [
        OpenFinding(each.kind, each.what, each.cure, each.where, (each.cost or 0) / cost)
        for each in waste.found
    ]
    return found, (waste.together.cost or 0) / cost
