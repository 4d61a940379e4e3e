"""`sparktune compare`."""

from __future__ import annotations

from typing import Annotated

import typer

from agent.cli.goal import Bill, CoreHour, Currency, GbHour, MachinesFile, prices_of, share_of
from agent.cli.options import Json, Out
from agent.cli.printing import print_json, printable, say, warn
from agent.errors import InputError


def compare(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="The event log of one run.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="That of another run of the job.")],
    fail_over: Annotated[
        str | None,
        typer.Option(metavar="P%", help="Exit 1 if AFTER is this much slower, growth of its tables aside."),
    ] = None,
    core_hour: CoreHour = None,
    gb_hour: GbHour = None,
    currency: Currency = None,
    bill: Bill = None,
    machines: MachinesFile = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Say why one run of a job took longer than another, from their event logs.

    \b
    Example:
      sparktune compare before.log after.log
      sparktune compare before.log after.log --fail-over 20% --out comparison/
    """
    from agent.priors.job_runs import read_one_run
    from agent.redact import redact
    from agent.report.comparison.text import Report
    from agent.spark import comparison

    limit = None if fail_over is None else share_of("--fail-over", fail_over)
    prices = prices_of(core_hour, gb_hour, currency, bill, machines)
    runs, unread = [], []
    for source in (before, after):
        run, warnings = read_one_run(source)
        if not (run.ended or run.stages):
            raise InputError(
                f"{redact(source)} has neither a stage nor an end, so there is nothing to compare."
            )
        runs.append(run)
        unread += warnings
    report = Report(comparison.compare(runs[0], runs[1], prices), prices, limit, unread)
    ending = []
    if out:
        from agent.report.comparison.page import write_comparison

        ending.append(f"Report: {write_comparison(report, out)}")
    warn(map(printable, report.warnings))
    if as_json:
        print_json(report.document())
        if report.verdict:
            say(printable(report.verdict))
    else:
        print("\n".join(map(printable, (*report.lines(), *ending))))
    if report.fails:
        raise typer.Exit(1)
