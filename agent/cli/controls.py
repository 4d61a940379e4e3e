"""`approve`, `revert` and `drop-in`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.printing import printable, warn
from agent.cli.states import WAIT, Fleet, JobName, State, Wait, chosen, root_of, states_meant
from agent.errors import InputError
from agent.wording import count


def approve(
    change: Annotated[str, typer.Argument(metavar="CHANGE", help="Its id, as status or notify gave it.")],
    state: State = None,
    fleet: Fleet = None,
    job: JobName = None,
    wait: Wait = WAIT,
) -> None:
    """Let the change that awaits approval become the current configuration.

    \b
    Example:
      sparktune approve --state /srv/tuning/etl 5d41402abc
    """
    from agent.production import controls
    from agent.units import as_settings

    first, *others = states_meant(state, fleet, job, wait)
    if others:
        raise InputError("--job: several jobs have that name. Give the id that `sparktune status` prints.")
    config = as_settings(controls.approve(first, change, wait))
    print("Approved. From the next run on:", *(printable(f"  {n}={v}") for n, v in config.items()), sep="\n")


def revert(
    state: State = None,
    fleet: Fleet = None,
    job: JobName = None,
    resume: Annotated[bool, typer.Option("--resume", help="Tune again, from where it stood.")] = False,
    wait: Wait = WAIT,
) -> None:
    """Go back to your own settings, and stay there until --resume.

    With --fleet and no --job, that holds for every job, new ones too.

    \b
    Example:
      sparktune revert --state /srv/tuning/etl
      sparktune revert --fleet /srv/tuning
    """
    from agent.production import controls

    if fleet is not None and job is None:
        _switch_fleet(root_of(chosen(state, fleet)), resume, wait)
        return
    states = states_meant(state, fleet, job, wait)
    for each in states:
        if resume:
            print(controls.resume(each, wait))
        else:
            controls.revert(each, wait)
    if not resume:
        jobs = f"each of the {len(states):,} jobs of that name" if len(states) > 1 else "the job"
        print(f"From the next run on, {jobs} has your own settings. --resume tunes it again.")


def drop_in(
    fleet: Annotated[str, typer.Option("--fleet", metavar="ROOT", help="One folder or URL for all jobs.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the new program.")],
    policy: Annotated[Path | None, typer.Argument(metavar="[POLICY.yaml]", help="The policy file.")] = None,
    real: Annotated[
        Path | None,
        typer.Option("--spark-submit", metavar="PATH", help="Spark's own [from SPARK_HOME or PATH]."),
    ] = None,
) -> None:
    """Write a spark-submit that tunes every job of a fleet, so that no job's line changes.

    \b
    Example:
      sparktune drop-in --fleet /srv/tuning policy.yaml --out /opt/sparktune/bin
    """
    from agent.production.fleet.drop_in import write_drop_in
    from agent.production.fleet.policy import FleetPolicy

    if policy:
        FleetPolicy.read(policy)
    program, spark = write_drop_in(out, root_of(fleet), policy, real)
    print(
        printable(f"{program} now starts {spark} through sparktune. Put it first wherever jobs are started:")
    )
    print(printable(f'  export PATH={shlex.quote(str(program.parent))}:"$PATH"'))


def _switch_fleet(root: str, resume: bool, wait: float) -> None:
    from agent.production import controls

    if resume:
        controls.resume_fleet(root, wait)
        print("Tuning resumes with each job's next run. A job that was reverted by itself stays so.")
        return
    if not (jobs := controls.revert_fleet(root, wait)):
        warn([printable("That fleet has no job yet. Check that --fleet is the one that the jobs run with.")])
    print(f"From its next run on, every job has your own settings: {count(jobs, 'job')}, and any new one.")
    print("--resume tunes them again.")
