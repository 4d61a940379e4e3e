"""`sparktune advise`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import typer

from agent.cli.goal import Bill, CoreHour, Currency, GbHour, MachinesFile, MaxSlowdown, goal_of, prices_of
from agent.cli.options import AllowRepartitioning, Json, Out
from agent.cli.printing import print_json, printable, warn
from agent.errors import InputError


def advise(
    logs: Annotated[
        list[str],
        typer.Argument(metavar="LOG...", help="Event logs of one job: files, folders, zips or URLs."),
    ],
    objective: Annotated[str, typer.Option(metavar="O", help="time or cost.")] = "time",
    what_if: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Predict a setting, input=2x or nodes=N. May repeat."),
    ] = None,
    max_slowdown: MaxSlowdown = "5%",
    core_hour: CoreHour = None,
    gb_hour: GbHour = None,
    currency: Currency = None,
    bill: Bill = None,
    machines: MachinesFile = None,
    allow_repartitioning: AllowRepartitioning = False,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Say what would help a job, and by how much, from its event log. Nothing is run.

    \b
    Example:
      sparktune advise /var/log/spark/application_1713000000000_0001.zstd
      sparktune advise logs/ --what-if spark.executor.instances=20 --json
    """
    from agent.priors.job_runs import read_job_runs
    from agent.report.advice import text
    from agent.spark import advice as adviser
    from agent.spark.dataflow import dataflow_of
    from agent.spark.early_end import status_note
    from agent.spark.holds import Hold

    goal = goal_of(objective, max_slowdown, prices_of(core_hour, gb_hour, currency, bill, machines))
    asked = dict(map(_setting, what_if or ()))
    runs, warnings = read_job_runs(logs)
    advice = adviser.advise(runs, goal, asked, hold=Hold() if allow_repartitioning else None)
    profile = advice.run.profile
    if (note := status_note(profile)) and len(runs) == 1 and not dataflow_of(profile).writes:
        warnings.append(f"The run wrote nothing. {note} Check its exit code.")
    advice = replace(advice, warnings=(*warnings, *advice.warnings))
    if out:
        from agent.report.advice.page import REPORT, write_advice

        write_advice(advice, out)
    warn(map(printable, advice.warnings))
    if as_json:
        print_json(text.document(advice))
        return
    lead = [f"Report: {out / REPORT}"] if out else []
    room = text.MOST_LINES - len(advice.warnings) - len(lead)
    print("\n".join(map(printable, (*lead, *text.lines(advice, room)))))


def _setting(given: str) -> tuple[str, str]:
    from agent.redact import is_secret, redact
    from agent.spark.options import OPTIONS, find
    from agent.spark.question import OWN_KEYS

    name, _, value = (part.strip() for part in given.partition("="))
    if not name or not value or is_secret(name, value):
        raise InputError(
            f"--what-if {redact(given)}: write an option and a value, like spark.executor.memory=4g."
        )
    if name.lower() in OWN_KEYS:
        return name.lower(), value
    option = find(name)
    spellings = (name.lower(), f"spark.{name.lower()}")
    if (meant := next((known for known in OPTIONS if known.lower() in spellings), name)) != name:
        raise InputError(f"--what-if: Spark has no option {name}. Did you mean {meant}?")
    if problem := option.why_refused(value):
        raise InputError(f"--what-if {name}: {problem}")
    return name, value
