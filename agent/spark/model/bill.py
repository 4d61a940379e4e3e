"""What a replayed run would cost, in containers or in machines."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

from agent.spark import options
from agent.spark.cost import Prices
from agent.spark.machines import Cluster, Demand, Machine, NodesHeld
from agent.spark.model.executors import Size
from agent.spark.model.replay import Schedule
from agent.spark.option import Settings
from agent.spark.run import LoggedRun
from sparkbasics.containers import container_bytes, container_cores, held_beside_executors, is_in_container


@dataclass(frozen=True, eq=False)
class Billing:
    run: LoggedRun
    prices: Prices

    @cached_property
    def cost(self) -> float | None:
        """Of the logged run."""
        return self.prices.of_run(self.run.profile)

    @cached_property
    def held(self) -> NodesHeld:
        return NodesHeld.of(self.run.profile)

    @cached_property
    def cluster(self) -> Cluster | None:
        """That of the logged run, if the job pays for machines."""
        return (
            self.prices.cluster(self.held) if self.prices.bills_machines(self.run.profile.platform) else None
        )

    def cluster_under(self, settings: Settings) -> Cluster | None:
        """Returns the fewest of today's nodes that hold these executors. No setting by itself removes one."""
        if not (today := self.cluster) or self.run.manager == "local":
            return today
        needed = self._nodes_for(self.demand_under(settings), today)
        if needed == self._nodes_for(self.held.demand, today):
            needed = today.nodes
        if not self.run.is_resizable:
            return replace(today, nodes=max(needed, today.nodes))
        is_switched = settings.differs(options.DYNAMIC, self.run.settings)
        autoscales = settings.is_on(options.DYNAMIC) if is_switched else today.autoscales
        return replace(today, nodes=needed, autoscales=autoscales)

    def demand_under(self, settings: Settings) -> Demand:
        size = Size.under(self.run, settings)
        return Demand.of(self.run.profile, settings.given, size.executors, size.cores)

    def room_on(self, machine: Machine) -> tuple[float, float]:
        """Returns the cores and bytes that a node gives to containers: no less than the run got from one."""
        today, demand = self.cluster, self.held.demand
        if self.held.platform.sizes_executors:
            return max(
                machine.cores, demand.executor_cores if today and machine == today.machine else 0
            ), math.inf
        if not (today and today.nodes and machine == today.machine):
            return machine.cores, machine.usable_bytes
        each = math.ceil(demand.executors / today.nodes)
        usable = self.held.node_bytes or max(machine.usable_bytes, each * demand.executor_bytes)
        return max(machine.cores, each * demand.executor_cores), usable

    def of_replay(self, schedule: Schedule, settings: Settings, cluster: Cluster | None) -> float:
        given, size, profile = settings.given, Size.under(self.run, settings), self.run.profile
        if cluster:
            return cluster.cost(
                schedule.seconds, schedule.slot_seconds / (size.slots * schedule.seconds or 1)
            )
        driver_cores, driver = held_beside_executors(given, profile.allocation)
        if self.run.manager == "local":
            return schedule.seconds * self.prices.per_second(size.cores, driver)
        cores = container_cores(given, "executor", size.cores / size.executors)
        executor = self.prices.per_second(cores, container_bytes(given, "executor", profile.allocation))
        starts = size.executors * len(profile.executor_history) / (profile.executors or 1)
        executor_seconds = schedule.slot_seconds * size.executors / size.slots
        executor_seconds += starts * profile.container_start_seconds
        driver_seconds = schedule.seconds + is_in_container(given, "driver") * profile.container_start_seconds
        return executor_seconds * executor + driver_seconds * self.prices.per_second(driver_cores, driver)

    def _nodes_for(self, demand: Demand, cluster: Cluster) -> int:
        return demand.nodes(*self.room_on(cluster.machine))
