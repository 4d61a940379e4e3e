"""The two steps of a run in a fleet, which has a say in each beside the job's own history."""

from __future__ import annotations

import time
import zlib
from dataclasses import replace
from functools import partial

from agent.errors import InputError
from agent.job.baseline import Baseline
from agent.job.retry import why_no_retry
from agent.job.rule_results import failing_rules, result_of
from agent.production import recording, session
from agent.production.fleet.past import Past, PastRun
from agent.production.fleet.policy import NOBODY, FleetPolicy
from agent.production.fleet.root import FleetRoot
from agent.production.launch.member import Member
from agent.production.launch.messages import Receipt, Report, Request, RunInstructions
from agent.production.launch.study_text import asks_only_for_recommendations
from agent.production.own_settings import OwnSettings
from agent.production.policy import with_objective
from agent.spark.names import masked
from agent.state.journal import JobJournal
from agent.wording import count

PAST_SHARE_OF_WAIT = 0.4
TURNS, TURN_SECONDS = 5, 7 * 86400
"""Jobs take turns at a rule that keeps failing, so that the rule can come back."""


def begin(request: Request) -> RunInstructions:
    member, root, began = request.member, FleetRoot(request.fleet), time.monotonic()
    assert member, "Only a job that was recognised is in a fleet."
    reverted_at = root.reverted_at(request.fleet_reverted_at)
    fleet_policy, warnings = _policy(root, request)
    left_out = RunInstructions(is_left_out=True, warnings=warnings, fleet_reverted_at=reverted_at)
    journal = session.journal_for(request)
    noted = None if journal.length or not member.line_key else root.past_logs(member.line_key)
    names = [*(run.name_in_log for run in journal.history.runs[-1:]), *(noted.names if noted else ())]
    if fleet_policy.for_job(member, names) is None or any(
        run.is_streaming for run in journal.history.recent[-1:]
    ):
        return left_out
    own = OwnSettings(request.job) if request.job and not journal.length else None
    past = own and Past(member, own, began + PAST_SHARE_OF_WAIT * request.wait)
    runs = _past_runs(past, noted.sources if noted else fleet_policy.logs) if past else []
    policy = fleet_policy.for_job(member, [*names, *(masked(run.profile.name or "") for run in runs[-1:])])
    if policy is None or any(run.profile.is_streaming for run in runs):
        return left_out
    policy = session.with_flags(with_objective(policy, request.objective), request)
    if past:
        past.take(runs, journal, policy, session.declared_settings(own, None, policy, journal.history, ""))
    terms = session.Terms(
        policy,
        warnings=warnings,
        is_in_doubt=bool(warnings),
        is_stopped=bool(reverted_at),
        avoided_rules=_avoided_rules(root, member),
        claim_experiment=partial(_claim_experiment, root, fleet_policy.experiments_a_day),
    )
    return replace(session.begin_under(terms, request, journal), fleet_reverted_at=reverted_at)


def finish(request: Request, report: Report) -> Receipt:
    journal, root = JobJournal.existing(request.state), FleetRoot(request.fleet)
    was_open = report.run in journal.history.unfinished
    receipt, history = recording.finish_in(journal, report), journal.history
    run = next((run for run in history.recent if run.id == report.run), None)
    if not (was_open and run):
        return receipt
    if run.expected and (result := result_of(run, Baseline(history.runs, history.policy.objective))):
        root.note_result(run.expected.rules, result)
    if run.worked or not report.launched or history.is_reverted or root.switch.history.is_reverted:
        return receipt
    if (why_not := why_no_retry(run, history.runs, history.policy)) is None:
        warning = f"Run {run.id} died of memory, and is started again."
        return replace(receipt, is_to_be_retried=True, warnings=[*receipt.warnings, warning])
    warnings = [f"Run {run.id} died of memory. It is not started again, since {why_not}."] if why_not else []
    return replace(receipt, warnings=[*receipt.warnings, *warnings])


def _policy(root: FleetRoot, request: Request) -> tuple[FleetPolicy, list[str]]:
    """With a warning if the file is wrong. No job may be tuned that it might leave out."""
    if request.study is None:
        if root.policy is NOBODY:
            return NOBODY, ["The fleet's stored policy is damaged, so no job is tuned. Give the policy file."]
        return root.policy or FleetPolicy(), []
    try:
        policy = FleetPolicy.read(request.study)
    except InputError as error:
        if root.policy is None or asks_only_for_recommendations(request.study):
            return NOBODY, [f"{error} Until that is mended, jobs run with their own settings."]
        return root.policy, [f"{error} Until that is mended, the last good policy holds."]
    root.keep(policy)
    return policy, []


def _past_runs(past: Past, sources: tuple[str, ...]) -> list[PastRun]:
    """Unless it is told where they are, it looks where the job logs."""
    if sources:
        return past.runs_in(sources, is_where_spark_wrote_them=False)
    folder = past.own.log_place(None, None).folder
    return past.runs_in([folder], is_where_spark_wrote_them=True) if folder else []


def _avoided_rules(root: FleetRoot, member: Member) -> frozenset[str]:
    its_turn = (zlib.crc32(member.id.encode()) + int(time.time() // TURN_SECONDS)) % TURNS == 0
    return frozenset() if its_turn else failing_rules(root.latest_results)


def _claim_experiment(root: FleetRoot, most: int | None) -> str:
    if most is None or root.claim_experiment(most):
        return ""
    return f"No experiment, since the fleet has had its {count(most, 'experiment')} today."
