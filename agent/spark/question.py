"""What the user asks about: settings, a larger input, or another cluster."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from agent.errors import InputError
from agent.spark.cluster_layouts import Layout, layout_on
from agent.spark.growth import MOST_GROWTH
from agent.spark.input_size import input_bytes
from agent.spark.model import StageModel
from agent.units import SIZE
from agent.wording import listing

INPUT, NODES, MACHINE = "input", "nodes", "machine"
OWN_KEYS = (INPUT, NODES, MACHINE)
_AMOUNT = r"(\d{1,9}(?:[.,]\d{1,2})?) ?"


@dataclass(frozen=True)
class Question:
    settings: Mapping[str, str]
    growth: float = 1
    layout: Layout | None = None

    @classmethod
    def of(cls, asked: Mapping[str, str], model: StageModel) -> Question:
        settings = {name: value for name, value in asked.items() if name not in OWN_KEYS}
        growth = _growth(asked[INPUT], model) if INPUT in asked else 1
        is_about_cluster = NODES in asked or MACHINE in asked
        return cls(settings, growth, _layout(asked, model) if is_about_cluster else None)


def _growth(text: str, model: StageModel) -> float:
    typed = text.lower().replace(",", ".")
    if found := re.fullmatch(rf"{_AMOUNT}x", typed):
        growth = float(found[1])
    elif found := re.fullmatch(rf"([+-]){_AMOUNT}%", typed):
        growth = 1 + float(found[1] + found[2]) / 100
    elif re.fullmatch(rf"{_AMOUNT}[kmgtp]i?b?", typed) and (size := SIZE.amount(typed)):
        if not (logged := input_bytes(model.run.profile)):
            raise InputError(f"--what-if {INPUT}: the log does not show its input's size. Write it like 2x.")
        growth = size / logged
    else:
        raise InputError(f"--what-if {INPUT}: {text} is no amount of input. Write it like 2x, +50% or 3t.")
    if not 1 / MOST_GROWTH <= growth <= MOST_GROWTH:
        raise InputError(f"--what-if {INPUT}: keep within {MOST_GROWTH:,} times of the logged input.")
    return growth


def _layout(asked: Mapping[str, str], model: StageModel) -> Layout:
    today, offered = model.billing.cluster, model.prices.machines
    if not (today and today.nodes):
        raise InputError(
            f"--what-if {NODES} and {MACHINE} are for a job that pays for worker machines. "
            "Add --bill machines if it does, or else ask about spark.executor.instances."
        )
    machine = offered.named(asked[MACHINE]) if MACHINE in asked else today.machine
    if machine is None:
        known = f"It has {listing([each.name for each in offered.types])}." if offered.types else "Give one."
        raise InputError(f"--what-if {MACHINE}: {asked[MACHINE]} is not in the --machines file. {known}")
    nodes = asked.get(NODES, str(max(round(today.nodes * today.machine.cores / machine.cores), 1)))
    if not re.fullmatch(r"0*[1-9]\d{0,4}", nodes):
        raise InputError(f"--what-if {NODES}: {nodes} is not a count from 1 to 99,999.")
    cluster = replace(today, machine=machine, nodes=int(nodes))
    if (layout := layout_on(model, cluster)) is None:
        raise InputError(
            f"--what-if: {cluster} cannot hold this job's driver and an executor. Ask about more."
        )
    return layout
