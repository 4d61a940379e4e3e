"""What a fleet spent and saved, as one JSON document. Keys may be added, but none renamed or dropped."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from agent.errors import InputError
from agent.job.months import Totals
from agent.job.rule_results import RuleResults, failing_rules
from agent.job.savings import Saving
from agent.production.fleet.root import FleetRoot
from agent.production.fleet.summary import JobSummary, summary_of
from agent.wording import listing
from sparkbasics.locations import is_url

Document = dict[str, Any]

READERS = 32
SHARED_ERROR = 0.1
"""The correlation between two jobs' errors, since they run on one cluster on the same days."""
_COUNTS = ("runs", "failed", "caused", "rescued", "seconds", "cost", "core_seconds", "gb_seconds")


@dataclass(frozen=True, eq=False)
class _Job:
    id: str
    summary: JobSummary
    month: str | None

    @cached_property
    def months(self) -> dict[str, Totals]:
        wanted = (each for each in self.summary.months.items() if self.month in (None, each[0]))
        return {month: Totals.model_validate(totals) for month, totals in wanted}

    @cached_property
    def totals(self) -> Totals:
        first, *others = self.months.values() or [Totals()]
        return sum(others, first)


def statement(root: FleetRoot, month: str | None) -> Document:
    """Without a `month`, it covers all of them."""
    warnings: list[str] = []
    jobs = [job for job in _jobs(root, month, warnings) if month is None or job.months]
    is_reverted = root.switch.history.is_reverted
    currencies = sorted({job.summary.status["prices"]["currency"] for job in jobs}) or ["USD"]
    if len(currencies) > 1:
        warnings.append(
            f"The jobs are priced in {listing(currencies)}, and their costs are added as they are."
        )
    by_month = defaultdict(list)
    for job in jobs:
        for name, totals in job.months.items():
            by_month[name].append(totals)
    rows = sorted(
        (_row(job, is_reverted) for job in jobs), key=lambda row: (-(row["saved_cost"] or 0), -row["cost"])
    )
    code_saving = sum(row["code_saving"] for row in rows)
    return {
        "format": 1,
        "fleet": root.store.location,
        "month": month,
        "currency": currencies[0],
        "mode": "reverted" if is_reverted else "tuning",
        "totals": _figures([job.totals for job in jobs]) | {"code_saving": code_saving},
        "jobs": rows,
        "users": _grouped(jobs, lambda job: job.summary.user),
        "queues": _grouped(jobs, lambda job: job.summary.queue),
        "months": [{"name": name, **_figures(by_month[name])} for name in sorted(by_month)],
        "rules": list(_rules(jobs, failing_rules(root.latest_results))),
        "warnings": warnings,
    }


def _jobs(root: FleetRoot, month: str | None, warnings: list[str]) -> list[_Job]:
    def read(state: str) -> _Job | None:
        try:
            summary = summary_of(state)
        except InputError as error:
            warnings.append(f"A job is left out. {error}")
            return None
        return _Job(state.rpartition("/")[2], summary, month) if summary else None

    if not ((states := root.states()) or root.switch.length or root.policy):
        raise InputError(f"{root.store.location} holds no fleet. Give the --fleet that the jobs run with.")
    with ThreadPoolExecutor(READERS if is_url(root.location) else 1) as readers:
        return list(filter(None, readers.map(read, states)))


def _row(job: _Job, is_reverted: bool) -> Document:
    summary, cost = job.summary, job.totals.cost
    found = [msgspec.structs.asdict(each) | {"cost": each.share * cost} for each in summary.findings]
    own = {"id": job.id, "name": summary.name}
    own |= {"user": summary.user, "queue": summary.queue}
    stopped: Document = (
        {"mode": "reverted", "config": {}, "changes": [], "config_since": None} if is_reverted else {}
    )
    more = {"findings": found, "code_saving": summary.mended_share * cost}
    return own | summary.status | _figures([job.totals]) | more | stopped


def _grouped(jobs: Sequence[_Job], key: Callable[[_Job], str]) -> list[Document]:
    groups = defaultdict(list)
    for job in jobs:
        groups[key(job)].append(job.totals)
    return sorted(
        ({"name": name, **_figures(each)} for name, each in groups.items()), key=lambda row: -row["cost"]
    )


def _figures(of_jobs: Sequence[Totals]) -> Document:
    figures: Document = {"jobs": len(of_jobs)}
    figures |= {name: sum(getattr(each, name) for each in of_jobs) for name in _COUNTS}
    for name in ("saved_cost", "saved_seconds"):
        saving = _together([getattr(each, name) for each in of_jobs])
        figures |= {name: saving.if_clear, f"{name}_interval": saving.interval}
    return figures


def _together(savings: Sequence[Saving]) -> Saving:
    """Jobs' errors partly cancel, so the sum is surer than its parts."""

    def margin(margins: Sequence[float]) -> float:
        return math.sqrt((1 - SHARED_ERROR) * math.hypot(*margins) ** 2 + SHARED_ERROR * sum(margins) ** 2)

    return Saving(
        amount=sum(each.amount for each in savings),
        below=margin([each.below for each in savings]),
        above=margin([each.above for each in savings]),
    )


def _rules(jobs: Sequence[_Job], tried_less: frozenset[str]) -> Iterator[Document]:
    by_rule = defaultdict[str, RuleResults](RuleResults)
    for job in jobs:
        for rule, results in job.totals.rules.items():
            by_rule[rule] += results
    for rule, results in sorted(by_rule.items(), key=lambda pair: -pair[1].tried):
        predicted, realised = (
            1 - math.exp(total / results.compared) if results.compared else None
            for total in (results.predicted, results.realised)
        )
        counts = results.model_dump(include={"tried", "gained", "failed"})
        yield {
            "name": rule,
            **counts,
            "predicted": predicted,
            "realised": realised,
            "is_tried_less": rule in tried_less,
        }
