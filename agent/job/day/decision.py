"""Today's configuration. `decide` has the last word, and its note says which rule gave it.

A day is a control run of the user's own settings, an experiment, or a run of the `best` configuration so far.
Once that has gained again after its first run, it is also the `current` one, which `status` reports.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent.job import failures
from agent.job.configs import changes_from, without
from agent.job.day.evidence import Evidence
from agent.job.day.today import Today
from agent.job.day.tuning import LEAST_SLOWDOWN, Tuning, tuning_of
from agent.job.history import History
from agent.job.policy import Policy
from agent.job.run import Expectation, Role, Run
from agent.search import Config

RUNS_BEFORE_SECOND_CONTROL = 5
REVERTED = "Your own settings, until `sparktune revert --resume`."


class Plan(NamedTuple):
    role: Role
    config: Config
    note: str
    expected: Expectation | None = None


@dataclass(frozen=True)
class Decision:
    plan: Plan
    setup: str
    current: Config
    """The changes that count as in force."""
    pending: Config | None
    """What would replace it, if a person approved."""
    to_keep: Config
    """What the history is to keep as current, since a revert or a hold only suspends that."""
    last_good: Config
    """What to run on a day when the state cannot be read."""
    warnings: Sequence[str] = ()


def decide(history: History, policy: Policy, today: Today) -> Decision:
    """Returns what today's run gets. The first rule that has a plan decides."""
    tuning = tuning_of(Evidence.of(history, policy, today))
    evidence, best = tuning.evidence, _best_allowed(history, tuning)
    plan = (
        _when_tuning_is_off(history, evidence)
        or _as_a_retry(evidence)
        or _until_own_settings_are_known(evidence)
        or _after_failure(tuning, best)
        or _after_unknown_settings(evidence.runs)
        or _while_too_little_is_at_stake(evidence, best)
        or _without_experiment(history, tuning, best)
        or _second_control(evidence.runs, best)
        or _from_tuner(tuning, best)
    )
    awaits_approval = tuning.best and tuning.best != best and not _is_paused(history, policy)
    held = [evidence.held.note] if evidence.held and not history.is_reverted else []
    current, pending = _current(history, tuning, best), tuning.best if awaits_approval else None
    return _decision(history, evidence, plan, current, pending, [*tuning.warnings(), *held])


def decide_without_tuner(history: History, policy: Policy, today: Today, warning: str) -> Decision:
    """Returns the last good configuration, for when `decide` itself fails."""
    evidence = Evidence.of(history, policy, today)
    current = history.current(evidence.setup).config
    if _is_paused(history, policy) or not evidence.hold.allows(current):
        current = {}
    went_well = bool(evidence.runs) and evidence.runs[-1].worked
    last_good = _last_good(evidence, current) if went_well else {}
    plan = _when_tuning_is_off(history, evidence) or _standing(last_good)
    return _decision(history, evidence, plan, current, history.pending, [warning])


def _when_tuning_is_off(history: History, evidence: Evidence) -> Plan | None:
    if history.is_reverted or evidence.today.is_stopped:
        return Plan("control", {}, REVERTED)
    if evidence.today.obstacle:
        return Plan("control", {}, f"Your own settings. {evidence.today.obstacle}")
    if evidence.policy.recommend_only:
        return _control("since the study only asks for recommendations")
    return None


def _as_a_retry(evidence: Evidence) -> Plan | None:
    return _control("as a retry") if evidence.today.is_retry else None


def _while_too_little_is_at_stake(evidence: Evidence, best: Config) -> Plan | None:
    least, money = evidence.policy.least_saving, evidence.policy.prices.money
    if best or not least or (saving := evidence.saving_a_month) is None or saving >= least:
        return None
    return _control(
        f"since tuning would save {money(saving)} a month, and the policy asks for {money(least)}"
    )


def _until_own_settings_are_known(evidence: Evidence) -> Plan | None:
    if not evidence.working_configs:
        has_run_before = any(run.worked and run.role != "earlier" for run in evidence.every_run)
        return _control(f"to measure them: {'they have changed' if has_run_before else 'this is the start'}")
    return _control("until an event log shows what is safe to change") if evidence.unread_code else None


def _after_failure(tuning: Tuning, best: Config) -> Plan | None:
    runs, last_good = tuning.evidence.runs, _last_good(tuning.evidence, best)
    if runs[-1].worked:
        return None
    # If the user's own settings fail too, the cause lies elsewhere.
    own_failed = any(run.has_own_settings for run in failures.latest_failures(runs))
    config = last_good if own_failed else failures.fallback(runs, [last_good, {}])
    if not config:
        return _control("since the last run failed")
    return _standing(tuning.sized_for_today(config), "The last run failed.")


def _after_unknown_settings(runs: Sequence[Run]) -> Plan | None:
    """A platform may derive settings from ours, so each deviation calls for one control run only."""
    deviation = runs[-1].deviation
    first = next(place for place, run in enumerate(runs) if run.deviation == deviation)
    if not deviation or any(run.has_own_settings for run in runs[first:]):
        return None
    return _control("since the last event log shows that they may have changed")


def _without_experiment(history: History, tuning: Tuning, best: Config) -> Plan | None:
    evidence, today = tuning.evidence, tuning.evidence.today
    if today.has_unreadable_files:
        why = "No experiment, to be safe."
    elif today.why_no_experiment:
        why = today.why_no_experiment
    elif evidence.policy.is_quiet(today.day):
        why = "No experiment on a quiet day."
    elif evidence.allowed_slowdown < LEAST_SLOWDOWN:
        why = "No experiment, since your own settings leave no room within the deadline or max_slowdown."
    elif history.is_experimenting(today.now):
        why = "No experiment while another has not reported."
    else:
        return None
    return _best_for_today(tuning, best, why)


def _second_control(runs: Sequence[Run], best: Config) -> Plan | None:
    """No saving can be told from one control run, and the tuner may experiment for weeks before the next."""
    controls = sum(bool(run.outcomes) and run.has_own_settings for run in runs)
    is_due = best and controls == 1 and len(runs) >= RUNS_BEFORE_SECOND_CONTROL
    return _control("as a control run") if is_due else None


def _from_tuner(tuning: Tuning, best: Config) -> Plan:
    """The tuner proposes no experiment on an unusually large input, or while they have lost too much."""
    role, config = tuning.propose(experiment=True)
    if role == "baseline":
        return _control("as a control run")
    if role == "search":
        otherwise = tuning.sized_for_today(best)
        experiment = tuning.sized_for_today(tuning.without_idle_changes(config, best))
        if experiment and experiment != otherwise:
            expected = tuning.expectation(experiment, otherwise)
            changes = (f"{each}. {each.reason}".strip() for each in tuning.explain(experiment, otherwise))
            return Plan("experiment", experiment, f"An experiment. {' '.join(changes)}", expected)
    return _best_for_today(tuning, best)


def _best_for_today(tuning: Tuning, best: Config, why: str = "") -> Plan:
    """On an unusual input the tuner may prefer other settings that have worked. Those would need approval."""
    _, config = tuning.propose(experiment=False)
    if config and tuning.evidence.policy.require_approval:
        config = best
    return _standing(tuning.sized_for_today(config), why)


def _best_allowed(history: History, tuning: Tuning) -> Config:
    """Returns what runs between experiments. Going back to the user's own settings needs no approval."""
    policy = tuning.evidence.policy
    if _is_paused(history, policy):
        return {}
    return _current_so_far(history, tuning) if policy.require_approval and tuning.best else tuning.best


def _current(history: History, tuning: Tuning, best: Config) -> Config:
    """One run may have been lucky, so a change is in force only once it has gained again."""
    before = _current_so_far(history, tuning)
    return best if tuning.evidence.has_gained_again(changes_from(before, best)) else before


def _current_so_far(history: History, tuning: Tuning) -> Config:
    """Returns what was last put in force, unless it has since failed or been ruled out."""
    config = history.current(tuning.evidence.setup).config
    has_failed = any(run.config == config for run in tuning.evidence.blamed)
    return config if tuning.guard.allows(config) and not has_failed else {}


def _last_good(evidence: Evidence, current: Config) -> Config:
    """The current configuration may not have run yet, if the tuner has dropped changes that did nothing."""
    if evidence.unread_code:
        return {}
    worked = [run for run in evidence.runs if run.worked and evidence.hold.allows(run.config)]
    if current and all(run.config != current for run in worked):
        current = next((run.config for run in reversed(worked) if run.role == "standing"), {})
    # It may date from when those options were tuned.
    return without(current, evidence.policy.unseen)


def _decision(
    history: History,
    evidence: Evidence,
    plan: Plan,
    current: Config,
    pending: Config | None,
    warnings: Sequence[str],
) -> Decision:
    before = history.current(evidence.setup).config
    # An approval outlasts a hold, which the next log may lift.
    is_approval_held = evidence.policy.require_approval and not evidence.hold.allows(before)
    to_keep = before if history.is_reverted or is_approval_held else current
    last_good = {} if evidence.today.is_stopped else _last_good(evidence, current)
    return Decision(plan, evidence.setup, current, pending, to_keep, last_good, warnings)


def _is_paused(history: History, policy: Policy) -> bool:
    return history.is_reverted or policy.recommend_only


def _control(why: str) -> Plan:
    return Plan("control", {}, f"Your own settings, {why}.")


def _standing(config: Config, why: str = "") -> Plan:
    what = "The best configuration so far." if config else "Your own settings, which nothing has beaten."
    return Plan("standing", config, f"{what} {why}".strip())
