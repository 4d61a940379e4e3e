"""One module per strategy, loaded when it is asked for."""

from __future__ import annotations

from difflib import get_close_matches
from importlib import import_module

from agent.errors import InputError
from agent.search.strategies.base import Strategy

_CLASSES = {
    "gil++": "gil_plus_plus.GilPlusPlus",
    "gil+": "gil_plus.GilPlus",
    "gil": "gil.Gil",
    "rs": "rs.Rs",
    "nn": "nn.Nn",
    "dac": "dac.Dac",
    "bo": "bo.Bo",
}
STRATEGIES = tuple(_CLASSES)


def find_strategy(name: str) -> type[Strategy]:
    if name not in _CLASSES:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name.lower(), STRATEGIES, n=1))
        raise InputError(f"strategy: {name!r} is not one of {', '.join(STRATEGIES)}.{hint}")
    module, _, attribute = _CLASSES[name].partition(".")
    found: type[Strategy] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found
