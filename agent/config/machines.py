"""The machines file: the types that the user can rent, and what they pay for each."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from agent.config.fields import Bytes, Price, Seconds
from agent.config.sections import Section, mistake, validated
from agent.config.yaml_file import read_yaml
from agent.spark.cost import LIST_PRICES, USUAL_USABLE_SHARE, Machines, Prices
from agent.spark.machines import Machine

MOST_TYPES = 50
_EXAMPLES = "examples/machines has files to start from."


class MachineSection(Section):
    cores: Annotated[int, Field(ge=1, le=1024)]
    memory: Bytes
    for_spark: Bytes | None = None
    hour: Annotated[Price, Field(gt=0)]

    @model_validator(mode="after")
    def _within_its_memory(self) -> Self:
        if (self.for_spark or 0) > self.memory:
            raise mistake("for_spark", "is more than the machine's memory. Lower it.")
        return self


class MachinesFile(Section):
    machines: Annotated[dict[str, MachineSection], Field(min_length=1, max_length=MOST_TYPES)]
    currency: Annotated[str, Field(min_length=1, max_length=12)] = LIST_PRICES.currency
    node: str = ""
    driver: str = ""
    nodes: Annotated[int, Field(ge=1, le=99_999)] | None = None
    autoscaling: bool | None = None
    node_start: Seconds = Machines.start_seconds

    @model_validator(mode="after")
    def _listed_types(self) -> Self:
        listed = {name.lower() for name in self.machines}
        for key, name in (("node", self.node), ("driver", self.driver)):
            if name and name.lower() not in listed:
                raise mistake(key, f"{name} is not among the machines. Add it there.")
        return self


def with_machines(prices: Prices, path: Path) -> Prices:
    """Returns them with the file's machines and currency. Unless told otherwise, machines are then billed."""
    tree, source = read_yaml(path, _EXAMPLES)
    if not isinstance(tree, dict):
        raise source.error((), f"a machines file is `key: value` lines. {_EXAMPLES}")
    file = validated(MachinesFile, tree, source, path.parent)
    types = tuple(
        Machine(
            name,
            each.cores,
            each.memory,
            each.for_spark or round(USUAL_USABLE_SHARE * each.memory),
            each.hour,
        )
        for name, each in file.machines.items()
    )
    if (prices.core_hour, prices.gb_hour) == (LIST_PRICES.core_hour, LIST_PRICES.gb_hour):
        # What the file does not list is priced like what it does.
        at_list = sum(3600 * prices.per_second(each.cores, each.memory_bytes) for each in types)
        scale = sum(each.hour for each in types) / at_list
        prices = Prices(scale * prices.core_hour, scale * prices.gb_hour, file.currency, prices.bill)
    elif prices.currency.upper() != file.currency.upper():
        raise source.error(
            ("currency",), f"is {file.currency}, and the other prices are in {prices.currency}. Use one."
        )
    machines = Machines(types, file.node, file.driver, file.nodes, file.autoscaling, file.node_start)
    return replace(prices, bill=prices.bill or "machines", machines=machines)
