"""Machines: their types, those that a run held, and how many it takes to hold some executors."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from agent.wording import count, memory
from perfcollect import Executor, Profile
from perfcollect.eventlog.platform import Platform
from sparkbasics.containers import (
    application_master,
    container_bytes,
    held_beside_executors,
    is_in_container,
    is_in_pod,
)


@dataclass(frozen=True)
class Machine:
    name: str
    """Empty where neither the log nor the user names it."""
    cores: int
    memory_bytes: int
    usable_bytes: int
    """What is left for Spark's containers."""
    hour: float
    """Its price, with the platform's own charge."""

    def __str__(self) -> str:
        return self.name or f"{count(self.cores, 'core')} and {memory(self.memory_bytes)}"


@dataclass(frozen=True)
class Cluster:
    machine: Machine
    nodes: int
    """The most, if it autoscales. The driver's is not among them."""
    driver: Machine
    autoscales: bool = False

    def cost(self, seconds: float, held_share: float) -> float:
        """Its executors were there for `held_share` of the time. Only autoscaling pays less for that."""
        nodes = self.nodes * (min(held_share, 1) if self.autoscales else 1)
        return (nodes * self.machine.hour + self.driver.hour) * seconds / 3600

    def __str__(self) -> str:
        return f"{'up to ' * self.autoscales}{count(self.nodes, 'node')} of {self.machine}"


def cluster_record(cluster: Cluster | None) -> dict[str, object] | None:
    """Returns it as commands give it in JSON."""
    if cluster is None:
        return None
    machine = cluster.machine
    return {
        "nodes": cluster.nodes,
        "machine": machine.name or None,
        "cores": machine.cores,
        "memory_bytes": machine.memory_bytes,
        "autoscales": cluster.autoscales,
    }


@dataclass(frozen=True)
class Demand:
    """The containers that the nodes must hold at one time."""

    executors: int
    executor_cores: float
    executor_bytes: float
    beside_bytes: float
    """The driver's, or its application master's, if that runs among the executors."""

    @classmethod
    def of(cls, profile: Profile, settings: Mapping[str, str], executors: int, cores: float) -> Demand:
        is_among_them = is_in_container(settings, "driver") or application_master(settings)
        beside = held_beside_executors(settings, profile.allocation)[1] if is_among_them else 0
        size = container_bytes(settings, "executor", profile.allocation)
        return cls(executors, cores / (executors or 1), size, beside)

    def nodes(self, cores: float, usable_bytes: float) -> int:
        """Returns how many nodes of that size it takes."""
        each = self.executors_per_node(cores, usable_bytes)
        return (
            math.ceil((self.executors + self.displaced(cores, usable_bytes)) / each) if self.executors else 0
        )

    def executors_per_node(self, cores: float, usable_bytes: float) -> int:
        return max(int(min(cores / (self.executor_cores or 1), usable_bytes / self.executor_bytes) + 1e-9), 1)

    def displaced(self, cores: float, usable_bytes: float) -> int:
        """Returns how many executors make way for the driver on its node."""
        spare = max(usable_bytes - self.executors_per_node(cores, usable_bytes) * self.executor_bytes, 0)
        return math.ceil(max(self.beside_bytes - spare, 0) / self.executor_bytes)


@dataclass(frozen=True)
class NodesHeld:
    """What a log shows of a run's machines. It has no price."""

    platform: Platform
    demand: Demand
    hosts: int
    """The most at one time. It is 0 on Kubernetes, where a pod does not name its node."""
    node_cores: int
    node_bytes: int | None
    """Both are what one node offers to containers. Only YARN's configuration has its memory."""
    seconds: float
    held_share: float

    @classmethod
    def of(cls, profile: Profile) -> NodesHeld:
        executors = [each for each in profile.executor_history if each.id != "driver"]
        seconds = profile.held_so_far.seconds if profile.held_so_far else profile.seconds or 0
        most = profile.executors if executors else 0
        hosts = 0 if is_in_pod(profile.settings, "executor") else _most_hosts(executors)
        # Elsewhere these may be no more than Hadoop's defaults on the machine that submitted the job.
        yarn = profile.yarn_maximums if profile.platform.name in ("EMR", "Dataproc") else None
        held = sum(max(min(each.removed or seconds, seconds) - each.added, 0) for each in executors)
        return cls(
            profile.platform,
            Demand.of(profile, profile.settings, most, profile.cores),
            hosts,
            (yarn and yarn.node_cores) or math.ceil(profile.cores / (hosts or most or 1)),
            yarn.node_bytes if yarn else None,
            max(seconds, 0),
            held / (most * seconds) if most and seconds > 0 else 1,
        )


def _most_hosts(executors: list[Executor]) -> int:
    moves = [(each.added, 1, each.host or each.id) for each in executors]
    moves += [(each.removed, -1, each.host or each.id) for each in executors if each.removed is not None]
    running, busy, most = Counter[str](), 0, 0
    for _, step, host in sorted(moves):
        was_busy = running[host] > 0
        running[host] += step
        busy += (running[host] > 0) - was_busy
        most = max(most, busy)
    return most
