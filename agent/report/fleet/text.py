"""The ranking in a few lines, and the sentences that the page shares with them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from agent.report.phrases import aligned, cost_change, shortened_name, time_change
from agent.spark.cost import Prices
from agent.wording import count, number, percent
from perfcollect.eventlog.denied import count_denied
from sparkbasics.engines import PLUGINS

Record = Mapping[str, Any]

MOST_JOBS, MOST_SLOWER, MOST_HELD = 10, 3, 3
LONG_PERIOD_DAYS = 62


def headline(fleet: Record, prices: Prices) -> str:
    totals, worthwhile = fleet["totals"], sum(job["total_saving"] > 0 for job in fleet["jobs"])
    if not fleet["jobs"]:
        return "No batch job ended in this period"
    if not worthwhile:
        return "No change of settings or code is predicted to make a job noticeably cheaper"
    how = "Tuning" if not totals["code_saving"] else "Tuning and mending" if totals["saving"] else "Mending"
    return (
        f"{how} {count(worthwhile, 'job')} is predicted to save {prices.money(totals['total_saving'])}, "
        f"{percent(totals['total_saving'] / totals['cost'])} of the cost"
    )


def period(fleet: Record) -> str:
    return " to ".join(dict.fromkeys(fleet[end][:10] for end in ("from", "to"))) if fleet["from"] else ""


def scope(fleet: Record, prices: Prices) -> str:
    totals = fleet["totals"]
    runs, jobs = count(totals["runs"], "run"), count(len(fleet["jobs"]), "batch job")
    sentence = f"{runs} of {jobs}, {period(fleet)}, cost {prices.money(totals['cost'])}."
    if totals["total_saving"]:
        cost, saving = (prices.money(totals[f"{name}_a_month"]) for name in ("cost", "total_saving"))
        sentence += f" At that rate a month costs {cost}, of which {saving} could be saved."
    if totals["saved"]:
        tuned = count(sum(bool(job["saved"]) for job in fleet["jobs"]), "job")
        sentence += f" Tuning has already saved {prices.money(totals['saved'])} on {tuned}."
    days = (datetime.fromisoformat(fleet["to"]) - datetime.fromisoformat(fleet["from"])).days
    if days > LONG_PERIOD_DAYS:
        sentence += (
            f" The other figures are sums over those {days:,} days; --since 30d gives the last month's."
        )
    return sentence


def cost_basis(fleet: Record, prices: Prices) -> str:
    by_machine = sum(job["bill"] == "machines" for job in fleet["jobs"])
    machines = (
        f" For {count(by_machine, 'job')} they count whole machines (see --bill)." if by_machine else ""
    )
    return f"Costs are at {prices.source}.{machines}"


def waste(found: Record, prices: Prices) -> str:
    whose = f", which is charged to {found['charged_to']}" if found["charged_to"] else ""
    return f"{found['what']} {found['cure']} That would save {prices.money(found['cost'])}{whose}."


def title(job: Record) -> str:
    return f"{job['name']} ({job['about']})" if job["about"] else str(job["name"])


def changes(job: Record) -> str:
    """Returns each under the flag that sets it on the job's line, where one does."""
    flags = " ".join(
        f"{each['flag']} {each['after']}" if each["flag"] else f"{each['option']}={each['after']}"
        for each in job["changes"]
    )
    return ", with ".join(filter(None, (job["cluster_change"], flags)))


def prediction(job: Record) -> str:
    if not changes(job) and _is_held_back(job):
        return "The changes that would make it cheaper are held, since they could change its output."
    if not changes(job):
        return "No change of settings is predicted to make it noticeably cheaper."
    if job["cost_ratio"] is None:
        return "No run succeeded. What should let it finish:"
    return (
        f"Predicted: {cost_change(job['cost_ratio'])} and {time_change(job['time_ratio'])}, on its largest "
        f"run with today's settings, {job['application']}. The saving is on the "
        f"{count(job['runs_as_today'], 'run')} that succeeded with those settings."
    )


def slowdown(found: Record) -> str:
    cause = " ".join(found["changes"]) or "Its logs show no change of Spark, settings or queries then."
    return f"{number(found['ratio'], 2)} times as slow for its input since {found['since'][:10]}. {cause}"


def about_engines(fleet: Record, prices: Prices) -> str:
    jobs = [job for job in fleet["jobs"] if job["engine"] and job["engine"]["saving"]]
    if not jobs:
        return ""
    best = max(jobs, key=lambda job: job["engine"]["saving"])
    saving, name = sum(job["engine"]["saving"] for job in jobs), PLUGINS[best["engine"]["name"]].name
    return (
        f"Apart from that, {name}, a native engine, is predicted to save {prices.money(saving)} on "
        f"{count(len(jobs), 'job')}, most on {shortened_name(title(best))}. "
        f"To try it, add --engine {best['engine']['name']} to sparktune tune."
    )


def skipped(log: Record) -> str:
    return str(log["reason"]) if log["source"] in log["reason"] else f"{log['source']}: {log['reason']}"


def denied(fleet: Record) -> str:
    cures = {log["source"]: log["cure"] for log in fleet["skipped"] if log["cure"]}
    return count_denied(cures) if cures else ""


def lines(fleet: Record, prices: Prices) -> Iterator[str]:
    jobs, totals = fleet["jobs"], fleet["totals"]
    yield f"{headline(fleet, prices)}."
    if closed := denied(fleet):
        yield closed
    if jobs:
        yield scope(fleet, prices)
        yield cost_basis(fleet, prices)
        yield ""
        yield from _table(jobs[:MOST_JOBS])
        if len(jobs) > MOST_JOBS:
            yield f"and {len(jobs) - MOST_JOBS:,} more"
    notes = []
    if lost := totals["failed_cost"] + totals["retry_cost"]:
        failed = f"{count(totals['failed'], 'run')} failed. " if totals["failed"] else ""
        notes.append(f"{failed}Failures and retries cost {prices.money(lost)}.")
    slower = sorted((job for job in jobs if job["slowdown"]), key=lambda job: -job["cost"])
    notes += [f"{shortened_name(title(job))}: {slowdown(job['slowdown'])}" for job in slower[:MOST_SLOWER]]
    held = sorted(filter(_is_held_back, jobs), key=lambda job: -job["cost"])
    notes += [f"{shortened_name(title(job))}: {job['held']['note']}" for job in held[:MOST_HELD]]
    notes += filter(None, [about_engines(fleet, prices)])
    if others := fleet["others"]:
        kinds = ", ".join(sorted({other["kind"] for other in others}))
        runs = count(sum(other["runs"] for other in others), "application")
        notes.append(
            f"Listed apart, without advice: {runs} ({kinds}), of {prices.money(totals['others_cost'])}."
        )
    if notes:
        yield from ("", *notes)


def _is_held_back(job: Record) -> bool:
    return bool(job["held"] and job["held"]["changes"])


def _table(jobs: list[Record]) -> Iterator[str]:
    rows = [["Job", "Runs", "Cost", "Saving", "Change"]]
    for job in jobs:
        figures = f"{job['runs']:,}", number(job["cost"]), number(job["total_saving"])
        kinds = dict.fromkeys(each["kind"] for each in job["waste"] if not each["charged_to"])
        parts = [changes(job).replace("spark.", ""), f"mend {', '.join(kinds)}" if kinds else ""]
        rows.append([shortened_name(title(job)), *figures, "; ".join(filter(None, parts))])
    return aligned(rows)
