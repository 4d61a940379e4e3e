"""What a run costs: the containers or the machines that it held, used or not."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

from agent.spark.machines import Cluster, Machine, NodesHeld
from agent.wording import number
from perfcollect import Profile
from perfcollect.eventlog.platform import Platform
from sparkbasics.sizes import GIB

Bill = Literal["containers", "machines"]

USUAL_BYTES_PER_CORE, USUAL_USABLE_SHARE = 4 * GIB, 0.75
"""Of a machine that nobody has described."""


@dataclass(frozen=True)
class Machines:
    """What the user says of them."""

    types: tuple[Machine, ...] = ()
    node: str = ""
    driver: str = ""
    """The types in use, where the log does not name them."""
    nodes: int | None = None
    autoscales: bool | None = None
    start_seconds: float = 180
    """From asking for a node until it can run an executor."""

    def named(self, name: str) -> Machine | None:
        return next((each for each in self.types if each.name.lower() == name.lower()), None)


@dataclass(frozen=True)
class Prices:
    """The defaults are about a public cloud's on-demand prices."""

    core_hour: float = 0.04
    gb_hour: float = 0.005
    currency: str = "USD"
    bill: Bill | None = None
    """None leaves it to each log."""
    machines: Machines = Machines()

    def money(self, amount: float) -> str:
        return f"{number(amount)} {self.currency}"

    @property
    def source(self) -> str:
        """Whose prices a cost is in."""
        if self.machines.types and self.bill != "containers":
            return "your machines' prices"
        is_default = replace(self, bill=None) == LIST_PRICES
        whose = "sparktune's default prices" if is_default else "your prices"
        return f"{whose}, {self.money(self.core_hour)} a core-hour and {self.money(self.gb_hour)} a GB-hour"

    def of(self, core_seconds: float, gb_seconds: float) -> float:
        return (core_seconds * self.core_hour + gb_seconds * self.gb_hour) / 3600

    def per_second(self, cores: float, memory_bytes: float) -> float:
        return self.of(cores, memory_bytes / GIB)

    def of_run(self, run: Profile) -> float | None:
        if run.core_seconds is None or run.gb_seconds is None:
            return None
        if self.bills_machines(run.platform):
            return self.of_nodes(NodesHeld.of(run))
        return self.of(run.core_seconds, run.gb_seconds)

    def of_nodes(self, held: NodesHeld) -> float:
        return self.cluster(held).cost(held.seconds, held.held_share)

    def bills_machines(self, platform: Platform) -> bool:
        return self.bill == "machines" if self.bill else platform.is_own_cluster

    def cluster(self, held: NodesHeld) -> Cluster:
        """Returns the one that the run was on. The user's word goes before the log's."""
        said, platform = self.machines, held.platform
        machine = self._machine(platform.node_type or said.node, held)
        nodes = held.hosts
        if not nodes or held.node_bytes:
            # YARN may put more cores on a node than it has, but not more memory.
            cores = math.inf if held.node_bytes else machine.cores
            nodes = max(nodes, held.demand.nodes(cores, held.node_bytes or machine.usable_bytes))
        driver_type = platform.driver_type or said.driver
        return Cluster(
            machine,
            max(nodes, platform.workers or said.nodes or 0),
            said.named(driver_type) or machine,
            platform.autoscales if said.autoscales is None else said.autoscales,
        )

    def _machine(self, name: str, held: NodesHeld) -> Machine:
        """One of no listed type is priced by its cores and memory, of which a heap says nothing."""
        if machine := self.machines.named(name):
            return machine
        cores = max(held.node_cores, 1)
        if not name:
            least = held.node_bytes or 0
            fitting = [m for m in self.machines.types if m.cores == cores and m.memory_bytes >= least]
            if fitting and (held.node_bytes or len(fitting) == 1):
                return min(fitting, key=lambda machine: machine.memory_bytes)
        size = (
            round(held.node_bytes / USUAL_USABLE_SHARE) if held.node_bytes else cores * USUAL_BYTES_PER_CORE
        )
        usable = held.node_bytes or round(USUAL_USABLE_SHARE * size)
        return Machine(name, cores, size, usable, 3600 * self.per_second(cores, size))


LIST_PRICES = Prices()
