"""`sparktune fleet`."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from agent.cli.goal import Bill, CoreHour, Currency, GbHour, MachinesFile, MaxSlowdown, goal_of, prices_of
from agent.cli.options import AllowRepartitioning, Json, Out
from agent.cli.printing import print_json, printable, say, warn
from agent.cli.states import root_of
from agent.errors import InputError
from agent.wording import count

if TYPE_CHECKING:
    from agent.fleet.scan import Scan

Item = TypeVar("Item")

MOST_WARNINGS = 3
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


def fleet(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="Folders of event logs, URLs of such, or History Servers."),
    ],
    since: Annotated[
        str | None, typer.Option(metavar="AGE", help="Only runs that ended since, like 30d or 2026-01-31.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="AGE", help="Only runs that ended before, in the same forms.")
    ] = None,
    start_fleet: Annotated[
        str | None,
        typer.Option(
            "--start", metavar="ROOT", help="Tell `run --fleet ROOT` where each job's past logs are."
        ),
    ] = None,
    max_slowdown: MaxSlowdown = "5%",
    core_hour: CoreHour = None,
    gb_hour: GbHour = None,
    currency: Currency = None,
    bill: Bill = None,
    machines: MachinesFile = None,
    master: Annotated[str | None, typer.Option(metavar="URL", help="Read the logs as a Spark job.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, metavar="N", help="Processes to use here [one a core].")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where what was read is kept [~/.cache/sparktune].")
    ] = None,
    allow_repartitioning: AllowRepartitioning = False,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Rank recurring jobs by what tuning would save, from their event logs. No job is run.

    \b
    Example:
      sparktune fleet /var/log/spark --out fleet/
      sparktune fleet http://history.example.com:18080 s3://logs/spark --since 30d --json
    """
    from agent.fleet.cache import open_cache
    from agent.fleet.ranking import rank
    from agent.fleet.scan import scan
    from agent.fleet.workers import Workers
    from agent.report.fleet import text

    goal = goal_of("cost", max_slowdown, prices_of(core_hour, gb_hour, currency, bill, machines))
    start = None if since is None else _moment("--since", since)
    end = None if until is None else _moment("--until", until)
    if end is not None and end <= (start or 0):
        raise InputError("--until must be later than --since. A date stands for its first moment.")
    if out:
        from agent.report.fleet.page import REPORT, write_fleet
        from agent.report.kinds import owning_report

    with owning_report(out, "fleet") if out else nullcontext():
        with open_cache(cache or _usual_cache()) as known, Workers(workers) as pool:
            found = scan(sources, start, known, pool, _track, master)
            document = rank(
                found, (start, end), goal, known, pool, _track, allow_repartitioning=allow_repartitioning
            )
        if start_fleet is not None:
            _note_past_logs(found, (start, end), root_of(start_fleet))
        if out:
            write_fleet(document, goal.prices, out)
    skipped = document["skipped"]
    warn(printable(f"skipped: {text.skipped(each)}") for each in skipped[:MOST_WARNINGS])
    if len(skipped) > MOST_WARNINGS:
        warn([f"{len(skipped) - MOST_WARNINGS:,} more skipped. --json and --out list them all."])
    if as_json:
        print_json(document)
        return
    ending = f"Report: {out / REPORT}" if out else "--out DIR writes each job's trend, advice and reasons."
    print("\n".join(map(printable, (*text.lines(document, goal.prices), "", ending))))


def _note_past_logs(found: Scan, period: tuple[float | None, float | None], location: str) -> None:
    from agent.fleet.jobs import jobs_in
    from agent.fleet.past_logs import logs_by_line
    from agent.production.fleet.root import FleetRoot, PastLogs

    root, by_line = FleetRoot(location), logs_by_line(jobs_in(found, *period)[0])
    for key, logs in by_line.items():
        root.note_past_logs(key, PastLogs(names=tuple(logs.names), sources=tuple(logs.sources)))
    say(
        printable(
            f"{root.store.location} now knows the past logs of {count(len(by_line), 'spark-submit line')}."
        )
    )


def _moment(flag: str, text: str) -> float:
    if age := re.fullmatch(r"(\d{1,5}) ?([hdw])", text.strip().lower()):
        return max(time.time() - int(age[1]) * _SECONDS[age[2]], 0)
    with suppress(ValueError):
        date = datetime.fromisoformat(text.strip())
        return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp(), 0)
    raise InputError(
        f"{flag}: {text} is neither an age nor a date. Write it like 12h, 30d, 4w or 2026-01-31."
    )


def _usual_cache() -> Path | None:
    from agent.fleet.cache import usual_folder

    if (folder := usual_folder()) is None:
        warn(["Your cache folder cannot be written, so the next scan reads everything again. See --cache."])
    return folder


def _track(items: Iterable[Item], total: int, doing: str, noun: str) -> Iterable[Item]:
    description = f"{doing} {count(total, noun)}"
    if not sys.stderr.isatty():
        say(description)
        return items
    from rich.console import Console
    from rich.progress import track

    return track(
        items, description, total, console=Console(stderr=True), transient=True, refresh_per_second=4
    )
