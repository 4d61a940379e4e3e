"""`run`, `suggest` and `record`."""

from __future__ import annotations

import math
import os
import shlex
from contextlib import suppress
from typing import Annotated

import typer

from agent.cli.options import AllowRepartitioning, Json, Objective, OptionalStudyPath
from agent.cli.printing import print_json, printable, say, warn
from agent.cli.states import WAIT, Fleet, JobName, State, Wait, chosen, for_platform
from agent.errors import InputError

_STARTING_ENVIRONMENT = dict(os.environ)
"""The job gets this one, without what sparktune sets for itself."""
_NO_GLUE_CONF = (
    "On Glue a run's --conf replaces the job definition's, so nothing is tuned until you give that one as "
    "--glue-conf. Give '' if the definition has none."
)

# Text, since a script that failed to measure the input must not keep the job from running.
InputBytes = Annotated[
    str | None, typer.Option("--input-bytes", metavar="N", help="The size of this run's input, in bytes.")
]


def run(
    ctx: typer.Context,
    state: State = None,
    fleet: Fleet = None,
    study: OptionalStudyPath = None,
    objective: Objective = None,
    input_bytes: InputBytes = None,
    allow_repartitioning: AllowRepartitioning = False,
    wait: Wait = WAIT,
) -> None:
    """Run the job once, for real, with today's configuration, and learn from it.

    Its output and exit code are the job's own. Whatever fails on our side, the job still runs.

    \b
    Example:
      sparktune run --state /srv/tuning/etl -- --master yarn etl.py 2026-01-31
      sparktune run --fleet /srv/tuning policy.yaml -- spark-submit --master yarn etl.py 2026-01-31
    """
    from agent.production import launcher
    from agent.production.launch.messages import Request
    from agent.production.launch.process import exit_as

    words = ctx.meta["submit"]
    if study and study.suffix in (".py", ".jar"):
        raise InputError(f"{study} is a job, not a study file. Put -- before it.")
    if not (words or (study and fleet is None)):
        raise InputError("Say what to run: a study file or `-- job.py args`.")
    place = chosen(state, fleet)
    request = Request(
        place, wait, study, objective, _bytes(input_bytes), allow_repartitioning, fleet=fleet or ""
    )
    launch = launcher.run if fleet is None else launcher.run_in_fleet
    exit_as(launch(request, words, _STARTING_ENVIRONMENT))


def suggest(
    state: State = None,
    fleet: Fleet = None,
    job: JobName = None,
    study: OptionalStudyPath = None,
    log: Annotated[
        str | None, typer.Option("--log", metavar="LOG", help="An earlier event log, for the first call.")
    ] = None,
    objective: Objective = None,
    input_bytes: InputBytes = None,
    platform: Annotated[
        str | None,
        typer.Option(
            "--for",
            metavar="PLATFORM",
            help="Add its request to the JSON: "
            "emr, emr-serverless, glue, dataproc, databricks or spark-operator.",
        ),
    ] = None,
    glue_conf: Annotated[
        str | None,
        typer.Option(
            "--glue-conf",
            metavar="TEXT",
            help="For glue: the job definition's own --conf argument, or '' if it has none.",
        ),
    ] = None,
    allow_repartitioning: AllowRepartitioning = False,
    wait: Wait = WAIT,
    as_json: Json = False,
) -> None:
    """Print today's configuration, for a platform that launches the job itself.

    \b
    Example:
      sparktune suggest --state s3://bucket/tuning/etl --log yesterday.zstd --for emr-serverless
    """
    from agent.production import launcher, platforms
    from agent.production.launch.messages import Request
    from sparkbasics.arguments import overriding_flags

    platform = platform and platform.lower()
    if platform and platform not in platforms.SHAPES:
        raise InputError(f"--for: {platform} is none of {', '.join(platforms.SHAPES)}.")
    if glue_conf is not None and platform != "glue":
        raise InputError("--glue-conf goes with --for glue.")
    request = Request(
        chosen(state, fleet),
        wait,
        study,
        objective,
        _bytes(input_bytes),
        allow_repartitioning,
        earlier_log=log,
        platform=platform,
        obstacle=_NO_GLUE_CONF if platform == "glue" and glue_conf is None else "",
    )
    plan = launcher.suggest(for_platform(request, fleet, job))
    if not (as_json or platform):
        say(printable(f"Run {plan.run}: {plan.note}"))
        print(shlex.join(overriding_flags(plan.settings)))
        return
    document = {"run": plan.run, "config": plan.config, "conf": plan.settings, "role": plan.role}
    document |= {"note": plan.note, "warnings": plan.warnings}
    launch = platforms.Launch(plan.settings, plan.to_restore, glue_conf)
    print_json(document | ({"request": platforms.SHAPES[platform](launch)} if platform else {}))


def record(
    run_id: Annotated[str, typer.Option("--run", metavar="ID", help="As suggest gave it.")],
    state: State = None,
    fleet: Fleet = None,
    job: JobName = None,
    study: OptionalStudyPath = None,
    log: Annotated[
        str | None, typer.Option("--log", metavar="LOG", help="Its event log, or a folder that holds it.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="How long it ran.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="It failed.")] = False,
    input_bytes: InputBytes = None,
    wait: Wait = WAIT,
) -> None:
    """Say how a suggested run went. Recording a run twice counts once.

    The study file is needed only for its notify command.

    \b
    Example:
      sparktune record --state s3://bucket/tuning/etl --run 7-3fa85f64 --log s3://bucket/spark-logs/
    """
    from agent.production import launcher
    from agent.production.launch.messages import Report, Request

    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds: {seconds:g} is not a length of time. Give a number above 0.")
    if not (log or seconds or failed):
        raise InputError("Say how the run went: --log LOG, --seconds S or --failed.")
    failure = "It was recorded as failed." if failed else ""
    report = Report(run_id.strip(), seconds, failure, input_bytes=_bytes(input_bytes), log=log)
    request = for_platform(Request(chosen(state, fleet), wait, study), fleet, job)
    print(printable(launcher.record(request, report)))


def _bytes(text: str | None) -> int | None:
    if text is None:
        return None
    with suppress(ValueError):
        if 0 <= float(text) < 1e21:
            return round(float(text))
    with suppress(OSError):
        warn([printable(f"--input-bytes: {text[:40]!r} is not a number of bytes, so it is left out.")])
    return None
