"""The flags that say what advice is for, and at which prices."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from agent.errors import InputError

if TYPE_CHECKING:
    from agent.spark.choosing import Goal
    from agent.spark.cost import Prices

MaxSlowdown = Annotated[str, typer.Option(metavar="P%", help="What a cheaper run may lose in time.")]
CoreHour = Annotated[
    float | None, typer.Option(min=0, max=1e9, metavar="PRICE", help="Of a core for an hour [0.04].")
]
GbHour = Annotated[
    float | None, typer.Option(min=0, max=1e9, metavar="PRICE", help="Of a GB for an hour [0.005].")
]
Currency = Annotated[str | None, typer.Option(metavar="NAME", help="That of the prices [USD].")]
Bill = Annotated[
    str | None,
    typer.Option(metavar="WHAT", help="containers or machines: what the job pays for [by its log]."),
]
MachinesFile = Annotated[
    Path | None, typer.Option("--machines", metavar="FILE", help="Your machine types and their prices.")
]


def goal_of(objective: str, max_slowdown: str, prices: Prices) -> Goal:
    from agent.spark.choosing import Goal

    if objective.lower() not in ("time", "cost"):
        raise InputError(f"--objective: {objective} is neither time nor cost.")
    return Goal(objective.lower(), share_of("--max-slowdown", max_slowdown), prices)


def share_of(flag: str, percentage: str) -> float:
    """Returns 0.1 for `10%`."""
    if not (found := re.fullmatch(r"(\d{1,4}(?:[.,]\d{1,2})?) ?%|0", percentage.strip())):
        raise InputError(f"{flag}: {percentage} is not a percentage. Write it like 10%.")
    return float((found[1] or "0").replace(",", ".")) / 100


def prices_of(
    core_hour: float | None,
    gb_hour: float | None,
    currency: str | None,
    bill: str | None,
    machines: Path | None,
) -> Prices:
    from agent.spark.cost import LIST_PRICES, Prices

    prices = Prices(
        LIST_PRICES.core_hour if core_hour is None else core_hour,
        LIST_PRICES.gb_hour if gb_hour is None else gb_hour,
        currency or LIST_PRICES.currency,
        _billed(bill),
    )
    if not prices.core_hour + prices.gb_hour > 0:
        raise InputError("--core-hour and --gb-hour: give at least one a price above 0.")
    if machines is None:
        return prices
    from agent.config.machines import with_machines

    return with_machines(prices, machines)


def _billed(text: str | None) -> Literal["containers", "machines"] | None:
    match text and text.lower():
        case None:
            return None
        case "containers" | "container":
            return "containers"
        case "machines" | "machine":
            return "machines"
    raise InputError(f"--bill: {text} is neither containers nor machines.")
