"""What the launcher has its worker do. The imports happen there, so a broken install cannot stop the job."""

from __future__ import annotations

from collections.abc import Mapping

from agent.production.launch.messages import Receipt, Report, Request, RunInstructions
from agent.units import Value


def begin(request: Request) -> RunInstructions:
    from agent.production import session
    from agent.production.fleet import steps

    return steps.begin(request) if request.member else session.begin(request)


def finish(request: Request, report: Report) -> Receipt:
    from agent.production import recording
    from agent.production.fleet import steps

    return steps.finish(request, report) if request.member else recording.finish(request.state, report)


def summarise(state: str) -> None:
    from agent.production.fleet import summary

    summary.refreshed(state)


def switch_fleet(root: str, is_reverted: bool) -> int:
    from agent.production.fleet.root import FleetRoot

    return FleetRoot(root).switch_to(is_reverted=is_reverted)


def count_jobs(root: str) -> int:
    from agent.production.fleet.root import FleetRoot

    return len(FleetRoot(root).states())


def states_named(root: str, name: str) -> list[str]:
    from agent.production.fleet import summary

    return summary.states_named(root, name)


def revert(state: str) -> None:
    from agent.production import by_hand

    by_hand.revert(state)


def resume(state: str) -> str:
    from agent.production import by_hand

    return by_hand.resume(state)


def approve(state: str, change: str) -> Mapping[str, Value]:
    from agent.production import by_hand

    return by_hand.approve(state, change)
