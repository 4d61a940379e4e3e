"""The flags that say which job's state is meant: its own place, or its fleet's and its name."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from agent.errors import InputError

if TYPE_CHECKING:
    from agent.production.launch.messages import Request

WAIT = 20.0
_TOGETHER = "Here --fleet and --job go together, like --fleet /srv/tuning --job sales."

State = Annotated[
    str | None,
    typer.Option("--state", metavar="STATE", help="A folder or a URL that holds this job's journal."),
]
Fleet = Annotated[
    str | None,
    typer.Option("--fleet", metavar="ROOT", help="In place of --state: one folder or URL for all jobs."),
]
JobName = Annotated[str | None, typer.Option("--job", metavar="NAME", help="One job of the fleet.")]
Wait = Annotated[
    float, typer.Option(min=0.1, max=86400, metavar="SECONDS", help="The longest to wait for the state [20].")
]


def chosen(state: str | None, fleet: str | None) -> str:
    """Returns whichever was given. It may be empty, as after an unset shell variable."""
    if (state is None) == (fleet is None):
        raise InputError("Give either --state for one job, or --fleet for many.")
    return state or fleet or ""


def root_of(fleet: str) -> str:
    if not fleet.strip():
        raise InputError("--fleet is empty. Give the folder or URL that the jobs run with.")
    return fleet


def for_platform(request: Request, fleet: str | None, job: str | None) -> Request:
    """Without a spark-submit line, a job is known only by its name."""
    from agent.production.launch.member import Member

    if (fleet is None) != (not job):
        raise InputError(_TOGETHER)
    if not (fleet and fleet.strip() and job):
        return request
    return replace(request, fleet=fleet).in_fleet_as(Member.named(job))


def states_meant(state: str | None, fleet: str | None, job: str | None, wait: float) -> list[str]:
    """Several jobs of a fleet may share a name."""
    from agent.production import controls

    place = chosen(state, fleet)
    if (fleet is None) != (job is None):
        raise InputError(_TOGETHER)
    return [place] if job is None else controls.states_named(root_of(place), job, wait)
