"""What a column's name says about the objective that it holds."""

from __future__ import annotations

import re

from agent.search import Direction
from agent.study.records import Objective

TIME = Objective(name="time", unit="s", direction="minimize")
THROUGHPUT = Objective(name="throughput", unit="B/s", direction="maximize")

_NAMES = {
    "time": r"(?:(?:run|wall|elapsed|execution|exec|total) ?)?time|seconds|secs|duration|elapsed|latency",
    "throughput": r"throughput",
    "cpu": r"cpu(?: time)?",
    "cost": r"cost|price",
}
_UNIT = r"(?: (?:s|ms|secs?|seconds|min|minutes|usd|eur|(?:bytes|[kmg]?b) s))?"


def kind_of(column: str) -> str | None:
    """`Run time (s)` holds a time."""
    words = " ".join(re.findall(r"[a-z]+", column.lower()))
    return next((kind for kind, names in _NAMES.items() if re.fullmatch(f"(?:{names}){_UNIT}", words)), None)


def usual_direction(column: str) -> Direction | None:
    kind = kind_of(column)
    return None if kind is None else "maximize" if kind == "throughput" else "minimize"
