"""For a job that pays for machines: executors that fill a cluster's nodes, and the cheapest such cluster."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from agent.spark import options
from agent.spark.choosing import LEAST_GAIN, Goal, acceptable
from agent.spark.machines import Cluster, Machine
from agent.spark.model import StageModel
from agent.spark.model.memory import UNCOMPRESSED_FROM
from agent.spark.model.overhead import EXECUTOR
from agent.spark.rules import Suggestion, with_executors
from agent.spark.rules.executors import given_back_when_idle
from agent.spark.rules.fitting import kept_overhead
from agent.units import SIZE
from sparkbasics.containers import container_bytes
from sparkbasics.sizes import GIB, MIB

SHARES_OF_TODAYS_CORES = (1, 0.85, 0.7, 0.6, 0.5, 0.35, 0.25, 0.1)
SHARES_FOR_A_CACHE = (1.25, 1.5, 2, 3, 4, 6, 8)
"""More cores than today's are tried only where the cache does not fit."""
HEAP_STEP = 64 * MIB


@dataclass(frozen=True)
class Layout:
    cluster: Cluster
    settings: Mapping[str, str]
    """Those that put the executors on it. Some platforms make them without being told."""


def cheapest_layout(
    model: StageModel, goal: Goal, changes: Mapping[str, str], allows: Callable[[Suggestion], bool]
) -> Layout | None:
    """Returns the one that is noticeably cheaper than today's cluster with these changes, if any is."""
    today = acceptable(model.predict(changes), model, goal) if changes else model.billing.cost
    costs = []
    for layout in _candidates(model):
        if allows(Suggestion(layout.settings, "", saves_money=True)):
            predicted = model.predict({**changes, **layout.settings}, cluster=layout.cluster)
            costs.append((acceptable(predicted, model, goal) or math.inf, layout))
    least = min((cost for cost, _ in costs), default=math.inf)
    if not today or least > (1 - LEAST_GAIN) * today:
        return None
    # The candidates come with the smallest change first, and one that does about as well wins.
    return next(layout for cost, layout in costs if cost <= least + LEAST_GAIN / 2 * today)


def layout_on(model: StageModel, cluster: Cluster) -> Layout | None:
    """Returns it with today's executors on today's machines, and otherwise with executors that fill them."""
    run, billing = model.run, model.billing
    is_todays = billing.cluster and cluster.machine == billing.cluster.machine
    if (shape := {} if is_todays else _filling(model, cluster.machine)) is None:
        return None
    demand, room = billing.demand_under(run.settings.changed(shape)), billing.room_on(cluster.machine)
    executors = cluster.nodes * demand.executors_per_node(*room) - demand.displaced(*room)
    if executors < 1:
        return None
    settings = with_executors(model, executors) | shape
    if options.TOTAL_CORES.name in settings:
        settings[options.TOTAL_CORES.name] = str(round(executors * demand.executor_cores))
    return Layout(cluster, model.effective(settings))


def _candidates(model: StageModel) -> Iterator[Layout]:
    today = model.billing.cluster
    if not (today and today.nodes) or model.run.manager == "local":
        return
    # Two prices compare only if both are the user's.
    offered = model.prices.machines.types
    others = [each for each in offered if today.machine in offered and not _is_outdone(each, offered)]
    overflows = model.cache.most_fullness(model.cache.logged) > 1
    shares = (*SHARES_OF_TODAYS_CORES, *(SHARES_FOR_A_CACHE if overflows else ()))
    for machine in dict.fromkeys((today.machine, *others)):
        as_many_cores = today.nodes * today.machine.cores / machine.cores
        for nodes in dict.fromkeys(math.ceil(share * as_many_cores) for share in shares):
            cluster = replace(today, machine=machine, nodes=nodes)
            if cluster != today and (layout := layout_on(model, cluster)):
                yield layout
    if settings := given_back_when_idle(model):
        yield Layout(replace(today, autoscales=True), settings)


def _is_outdone(machine: Machine, offered: tuple[Machine, ...]) -> bool:
    alike = (other for other in offered if other.cores == machine.cores)
    return any(other.hour < machine.hour and other.usable_bytes >= machine.usable_bytes for other in alike)


def _filling(model: StageModel, machine: Machine) -> dict[str, str] | None:
    """Returns the size of executors that use all of such a node, with about as many cores as today's."""
    run, today = model.run, model.billing.cluster
    if today and run.profile.platform.sizes_executors:
        heap = run.settings.amount(options.EXECUTOR_HEAP) * machine.memory_bytes / today.machine.memory_bytes
        return _sized(machine.cores, heap)
    divisors = [cores for cores in range(machine.cores, 0, -1) if machine.cores % cores == 0]
    cores = min(divisors, key=lambda cores: abs(math.log(cores / run.cores_per_executor)))
    room = machine.usable_bytes // (machine.cores // cores)
    for heap in range(min(room, UNCOMPRESSED_FROM - GIB) // HEAP_STEP * HEAP_STEP, 0, -HEAP_STEP):
        sized = _sized(cores, heap)
        if overhead := kept_overhead(run, EXECUTOR, sized):
            sized[EXECUTOR.overhead.name] = overhead
        if container_bytes(run.settings.changed(sized).given, "executor", run.profile.allocation) <= room:
            return sized
    return None


def _sized(cores: int, heap: float) -> dict[str, str]:
    whole_heap = SIZE.value(float(max(heap // MIB, 1) * MIB))
    return {options.EXECUTOR_CORES.name: str(cores), options.EXECUTOR_HEAP.name: str(whole_heap)}
