"""`revert` and `approve`, which wait for the state only so long."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from agent.errors import InputError
from agent.production import calls
from agent.production.launch.fallback import Fallback
from agent.production.launch.messages import named
from agent.production.launch.worker import Answer, Worker
from agent.units import Value

_ONLY_HERE = (
    "Runs on this machine have your own settings from now on. Other machines do not know of the revert until "
    "the state is back and a job has run here, or you repeat this command."
)


def revert(state: str, wait: float) -> None:
    """This machine heeds it at once, whether or not the state can be reached."""
    fallback = Fallback(named(state))
    if not fallback.knows_the_state:
        _call(calls.revert, state, wait=wait)
        return
    fallback.revert()
    try:
        _call(calls.revert, state, wait=wait)
    except InputError as error:
        raise InputError(f"{error} {_ONLY_HERE}") from None


def revert_fleet(root: str, wait: float) -> int:
    """Returns how many jobs it has."""
    fallback = Fallback(root)
    fallback.revert()
    try:
        fallback.revert(_call(calls.switch_fleet, root, True, wait=wait))
    except InputError as error:
        raise InputError(f"{error} {_ONLY_HERE}") from None
    return _call(calls.count_jobs, root, wait=wait)


def resume(state: str, wait: float) -> str:
    return _call(calls.resume, named(state), wait=wait)


def resume_fleet(root: str, wait: float) -> None:
    _call(calls.switch_fleet, root, False, wait=wait)
    Fallback(root).resume()


def approve(state: str, change: str, wait: float) -> Mapping[str, Value]:
    return _call(calls.approve, named(state), change, wait=wait)


def states_named(root: str, name: str, wait: float) -> list[str]:
    return _call(calls.states_named, root, name, wait=wait)


def _call(function: Callable[..., Answer], *arguments: object, wait: float) -> Answer:
    with Worker() as worker:
        return worker.call(function, *arguments, seconds=wait)
