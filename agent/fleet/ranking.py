"""The answer to a scan: one JSON document, from which the CSV, the page and the text are made."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from agent.fleet.advice import Demands, JobAdvice, advise_all
from agent.fleet.cache import Cache
from agent.fleet.jobs import RecurringJob, jobs_in
from agent.fleet.realised import already_saved
from agent.fleet.scan import Scan, Skipped, Track
from agent.fleet.slowdown import find_slowdown
from agent.fleet.summary import RunSummary
from agent.fleet.waste import JobWaste, charge_small_files
from agent.fleet.workers import Workers
from agent.spark.choosing import Goal
from agent.spark.cost import Prices
from agent.spark.early_end import early_end_warning
from agent.spark.lines import proving_command, trying_command
from agent.spark.machines import cluster_record
from agent.wording import count

Document = dict[str, Any]

SUMMED = (
    "runs",
    "failed",
    "cost",
    "used",
    "saving",
    "code_saving",
    "total_saving",
    "failed_cost",
    "retry_cost",
)
RATES = ("cost", "saving", "code_saving", "total_saving")
DAY_SECONDS, MONTH_DAYS = 86400, 30
MOST_EARLY_ENDS = 3
NO_END = "The log has no end: the application still runs, or its driver was killed."


def rank(
    scan: Scan,
    period: tuple[float | None, float | None],
    goal: Goal,
    cache: Cache,
    workers: Workers,
    track: Track,
    *,
    allow_repartitioning: bool = False,
) -> Document:
    """Keys may be added, but none renamed or dropped."""
    found, copies = jobs_in(scan, *period)
    batch = [job for job in found if job.identity.kind == "batch"]
    ended = [job for job in batch if job.ended]
    demands = [Demands.of(job, goal, allow_repartitioning) for job in ended]
    advice, prices = advise_all(demands, cache, workers, track), goal.prices
    names = Counter(job.name for job in ended)
    waste = [
        JobWaste.of(job.name, each, _cost(prices, job.as_today))
        for job, each in zip(ended, advice, strict=True)
    ]
    charge_small_files(waste)
    jobs = [
        _job(job, each, prices, names[job.name] > 1, cache) for job, each in zip(ended, waste, strict=True)
    ]
    jobs.sort(key=lambda job: (-job["total_saving"], -job["cost"], job["name"], job["id"]))
    others = [_other(job, prices) for job in found if job.identity.kind != "batch"]
    others.sort(key=lambda other: (-other["cost"], other["name"]))
    endless = [each for job in batch for each in job.applications if not each.last.has_end]
    skipped = sorted((*scan.skipped, *copies, *(Skipped.of(each.source, NO_END) for each in endless)))
    runs = [each.last for job in found for each in job.applications]
    first = min((run.started for run in runs), default=0)
    last = max((run.started + run.seconds for run in runs), default=0)
    # Daily runs over n days span little more than n - 1 of them.
    months = math.ceil((last - first + 1) / DAY_SECONDS) / MONTH_DAYS
    for job in jobs:
        job |= {f"{name}_a_month": job[name] / months for name in RATES}
    return {
        "from": _moment(first) if runs else None,
        "to": _moment(last) if runs else None,
        "currency": prices.currency,
        "totals": _sums(jobs)
        | {
            "others_cost": sum(other["cost"] for other in others),
            "unfinished": len(endless),
            "unfinished_cost": _cost(prices, (run for each in endless for run in each.attempts)),
        },
        "jobs": jobs,
        "users": _grouped(jobs, "user"),
        "queues": _grouped(jobs, "queue"),
        "others": others,
        "skipped": [each._asdict() for each in skipped],
    }


def _sums(jobs: Sequence[Document]) -> Document:
    sums = {
        name: sum(job[name] for job in jobs) for name in (*SUMMED, *(f"{each}_a_month" for each in RATES))
    }
    return sums | {"saved": sum(job["saved"] or 0 for job in jobs)}


def _grouped(jobs: Sequence[Document], key: str) -> list[Document]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job[key]].append(job)
    rows = ({"name": name, "jobs": len(its_jobs), **_sums(its_jobs)} for name, its_jobs in groups.items())
    return sorted(rows, key=lambda row: (-row["cost"], row["name"]))


def _job(job: RecurringJob, waste: JobWaste, prices: Prices, shares_name: bool, cache: Cache) -> Document:
    attempts = [run for each in job.ended for run in each.attempts]
    failed = [run for each in job.ended for run in (each.earlier if each.last.succeeded else each.attempts)]
    latest, slowdown = (job.succeeded or attempts)[-1], find_slowdown(job.succeeded)
    advice, can_prove = waste.advice, job.succeeded and not job.ended[-1].last.is_tuned_in_production
    saved = already_saved(job, prices)
    cost_ratio = min(advice.cost_ratio or 1, 1)
    saving = waste.cost * (1 - cost_ratio)
    # Mended code leaves the settings less to save.
    overlap = saving * min(advice.mended_share, waste.saving / (waste.cost or 1))
    return {
        "id": job.id,
        "name": job.name,
        "about": latest.about if shares_name else "",
        "user": job.identity.user,
        "queue": latest.queue,
        "runs": len(job.ended),
        "failed": sum(not each.last.succeeded for each in job.ended),
        "cost": _cost(prices, attempts),
        "used": sum(run.cost_of_what_was_used(prices) for run in attempts),
        "saving": saving,
        "code_saving": waste.saving,
        "total_saving": saving + waste.saving - overlap,
        "saved": saved and saved.if_clear,
        "saved_interval": saved and saved.interval,
        "failed_cost": _cost(prices, failed),
        "retry_cost": sum(_cost(prices, [run]) * run.retried_share for run in job.succeeded),
        "changes": [asdict(change) for change in advice.changes],
        "bill": "machines" if prices.bills_machines(latest.nodes.platform) else "containers",
        "cluster": cluster_record(advice.cluster),
        "cluster_change": advice.cluster_change,
        "application": advice.application,
        "runs_as_today": len(job.as_today),
        "cost_ratio": advice.cost_ratio,
        "time_ratio": advice.time_ratio,
        "command": proving_command(job.name, job.id, advice.arguments) if can_prove else None,
        "slowdown": slowdown
        and {
            "since": _moment(slowdown.first.started),
            "application": slowdown.first.application,
            "ratio": slowdown.ratio,
            "changes": slowdown.causes(cache),
        },
        "findings": [f"{each.what} {each.cure}" for each in waste.found],
        "waste": [asdict(each) for each in sorted(waste.found, key=lambda each: -each.cost)],
        "engine": _engine(advice, waste.cost),
        "held": advice.held and asdict(advice.held),
        "warnings": [*_warnings(job, prices), *advice.warnings],
        "history": [
            {
                "application": each.last.application,
                "started": _moment(each.last.started),
                "seconds": each.last.seconds,
                "input_bytes": each.last.input_bytes,
                "cost": _cost(prices, each.attempts),
                "succeeded": each.last.succeeded,
            }
            for each in job.ended
        ],
    }


def _engine(advice: JobAdvice, cost: float) -> Document | None:
    """Its saving is in no total, since only a run can show that the output stays."""
    if not (engine := advice.engine):
        return None
    if not (engine.is_likely and engine.speedup):
        return asdict(engine) | {"saving": None, "command": None}
    command = trying_command(engine.name, advice.arguments)
    return asdict(engine) | {"saving": cost * (1 - 1 / engine.speedup), "command": command}


def _warnings(job: RecurringJob, prices: Prices) -> Iterator[str]:
    latest = job.ended[-1].last
    if job.succeeded and not latest.succeeded:
        yield f"Its latest run, {latest.application}, failed: {latest.failure}"
    for run in job.stopped_early[-MOST_EARLY_ENDS:]:
        yield early_end_warning(run.application, run.steps, job.usual_steps)
    if endless := [each for each in job.applications if not each.last.has_end]:
        cost = prices.money(_cost(prices, (run for each in endless for run in each.attempts)))
        yield f"Not counted: {count(len(endless), 'run')} with no end in the log, of at least {cost}."
    if unknown := sum(not each.last.core_seconds for each in job.ended):
        yield f"The cost leaves out {count(unknown, 'run')} with no executor in the log."
    if latest.is_tuned_in_production:
        yield "sparktune already tunes it in production: `sparktune status` says how far that has got."


def _other(job: RecurringJob, prices: Prices) -> Document:
    return {
        "name": job.name,
        "kind": job.identity.kind,
        "user": job.identity.user,
        "runs": len(job.applications),
        "cost": _cost(prices, (run for each in job.applications for run in each.attempts)),
    }


def _cost(prices: Prices, runs: Iterable[RunSummary]) -> float:
    return sum((run.cost(prices) for run in runs), 0.0)


def _moment(seconds: float) -> str:
    # A damaged log may end after the last year that Python has.
    return datetime.fromtimestamp(min(seconds, 2e11), UTC).isoformat(timespec="seconds")
