"""The statement in a few lines, and the sentences that the page shares with them."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agent.report.history.status import NOT_CLEAR
from agent.report.phrases import aligned, shortened_name
from agent.wording import count, number, percent

Record = Mapping[str, Any]

MOST_JOBS, MOST_PENDING = 10, 5


def money(statement: Record, amount: float) -> str:
    return f"{number(amount)} {statement['currency']}"


def period(statement: Record) -> str:
    months = [each["name"] for each in statement["months"]] or [statement["month"] or "any month"]
    return " to ".join(dict.fromkeys((months[0], months[-1])))


def headline(statement: Record) -> str:
    totals = statement["totals"]
    if not totals["runs"]:
        return f"No run is recorded for {period(statement)}"
    if (saved := totals["saved_cost"]) is None:
        return f"The saving {NOT_CLEAR}"
    if not saved:
        return "No run has had tuned settings yet"
    share = percent(abs(saved) / (totals["cost"] + saved))
    verb = "saved" if saved > 0 else "cost"
    return f"Tuning {verb} {money(statement, abs(saved))}, {share} of the untuned bill"


def scope(statement: Record) -> str:
    totals = statement["totals"]
    runs, jobs = count(totals["runs"], "run"), count(totals["jobs"], "job")
    sentence = f"{runs} of {jobs}, {period(statement)}, cost {money(statement, totals['cost'])}."
    if totals["saved_cost"]:
        ends = f"{interval(totals)} {statement['currency']}"
        sentence += f" The saving is net of experiments and failures; its 90% interval is {ends}."
    return sentence


def saved(row: Record) -> str:
    return "not clear" if row["saved_cost"] is None else number(row["saved_cost"])


def interval(row: Record) -> str:
    return " to ".join(map(number, row["saved_cost_interval"])) if row["saved_cost"] else ""


def failures(statement: Record) -> str:
    totals = statement["totals"]
    if not totals["failed"]:
        return "No run failed."
    return (
        f"{count(totals['failed'], 'run')} failed, {totals['caused']:,} of them through settings of ours. "
        f"A retry finished {totals['rescued']:,}."
    )


def pending(statement: Record) -> list[Record]:
    return [job for job in statement["jobs"] if job["pending"]]


def approval(statement: Record, job: Record) -> str:
    return command(statement, "approve", "--job", job["id"], job["pending"]["change"])


def command(statement: Record, name: str, *words: str) -> str:
    return shlex.join(["sparktune", name, "--fleet", statement["fleet"], *words])


def open_findings(statement: Record) -> list[tuple[Record, Record]]:
    """Returns each with its job, the dearest first."""
    found = [(job, finding) for job in statement["jobs"] for finding in job["findings"]]
    return sorted(found, key=lambda pair: -pair[1]["cost"])


def settings(changes: Sequence[Record]) -> str:
    return ", ".join(
        f"{each['option'].removeprefix('spark.')} {each['before'] or 'unset'} -> {each['after']}"
        for each in changes
    )


def lines(statement: Record) -> Iterator[str]:
    jobs, waiting = statement["jobs"], pending(statement)
    if statement["mode"] == "reverted":
        yield f"Reverted: every job has its own settings, until `{command(statement, 'revert', '--resume')}`."
    yield f"{headline(statement)}."
    if not jobs:
        return
    yield from (scope(statement), failures(statement), "")
    rows = [
        [
            shortened_name(job["name"]),
            f"{job['runs']:,}",
            number(job["cost"]),
            saved(job),
            settings(job["changes"]),
        ]
        for job in jobs[:MOST_JOBS]
    ]
    yield from aligned([["Job", "Runs", "Cost", "Saved", "In force"], *rows])
    if len(jobs) > MOST_JOBS:
        yield f"and {len(jobs) - MOST_JOBS:,} more"
    if waiting:
        yield from ("", f"{count(len(waiting), 'change')} to approve:")
        yield from (f"  {approval(statement, job)}" for job in waiting[:MOST_PENDING])
    if code_saving := statement["totals"]["code_saving"]:
        found = count(len(open_findings(statement)), "finding")
        yield from ("", f"Mending {found} in the jobs' code would save {money(statement, code_saving)} more.")
