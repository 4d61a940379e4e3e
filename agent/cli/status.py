"""`sparktune status`."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import Json
from agent.cli.printing import print_json, printable, warn
from agent.cli.states import WAIT, Fleet, JobName, State, chosen, root_of, states_meant
from agent.errors import InputError, StorageError
from agent.wording import listing


def status(
    state: State = None,
    fleet: Fleet = None,
    job: JobName = None,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="The month of a fleet's statement, in UTC [all].")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Write the report here, and not into the state."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say where the tuning of a job or a fleet stands, and what it has saved.

    \b
    Example:
      sparktune status --state /srv/tuning/etl
      sparktune status --fleet /srv/tuning --month 2026-12 --out statement/
    """
    if fleet is not None and job is None:
        _of_fleet(root_of(chosen(state, fleet)), month and _month(month), out, as_json)
        return
    if month:
        raise InputError("--month is for the statement of a whole fleet. Give it with --fleet alone.")
    first, *others = states = states_meant(state, fleet, job, WAIT)
    if others:
        ids = listing([each.rpartition("/")[2] for each in states[:5]])
        raise InputError(f"--job: {len(states):,} jobs have that name. Give one's id, such as {ids}.")
    _of_job(first, out, as_json)


def _of_job(state: str, out: Path | None, as_json: bool) -> None:
    from agent.production.launch.messages import named
    from agent.production.status import publish, status_of
    from agent.state.journal import JobJournal

    journal, report = JobJournal.existing(named(state)), None
    found = status_of(journal)
    try:
        report = publish(found, journal, out)
    except StorageError as error:
        found.warnings.append(f"{error} --out writes the report elsewhere.")
    warn(map(printable, found.warnings))
    if as_json:
        print_json(found.model_dump(mode="json") | {"report": report})
    else:
        print(*map(printable, found.lines()), sep="\n")
        if report:
            print(printable(f"Report:  {report}"))


def _of_fleet(location: str, month: str | None, out: Path | None, as_json: bool) -> None:
    import msgspec

    from agent.production.fleet.root import FleetRoot
    from agent.production.fleet.statement import statement
    from agent.report.kinds import refuse_other_report
    from agent.report.statement import text
    from agent.report.statement.files import write_statement
    from agent.storage.objects import open_store

    if out:
        refuse_other_report(out, "statement")
    root, report = FleetRoot(location), None
    found = statement(root, month)
    try:
        report = write_statement(found, open_store(str(out)) if out else root.store)
    except StorageError as error:
        if out:
            raise
        found["warnings"].append(f"{error} --out writes the statement elsewhere.")
    warn(map(printable, found["warnings"]))
    if as_json:
        # Python's own encoder takes seconds to indent thousands of jobs.
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(found | {"report": report})) + b"\n")
    else:
        print(*map(printable, (*text.lines(found), *(["", f"Report: {report}"] if report else []))), sep="\n")


def _month(text: str) -> str:
    if not (found := re.fullmatch(r"(\d{4})[-/.](0?[1-9]|1[0-2])", text.strip())):
        raise InputError(f"--month: {text} is not a month. Write it like 2026-12.")
    return f"{found[1]}-{int(found[2]):02}"
