"""How much tasks slow each other down when more of them, or fewer, run at once.

On a cluster each task has a core, so its computing keeps its pace. Only what the log shows it to have waited
for can get slower: the network, a node's disks, or the storage behind the input.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agent.spark.model import constants
from agent.spark.model.executors import Size
from agent.spark.model.tasks import mappers_of
from agent.spark.run import LoggedRun
from perfcollect import Stage


class Waits(NamedTuple):
    """Shares of a stage's task time."""

    network: float
    disk: float
    other: float

    @classmethod
    def of(cls, run: LoggedRun, stage: Stage) -> Waits:
        whole = max(stage.task_seconds + stage.failed_seconds + stage.killed_seconds, stage.run_seconds)
        if not whole:
            return cls(0, 0, 0)
        network = min(stage.fetch_wait_seconds / whole, 1)
        disk = min(stage.shuffle_write_seconds / whole, 1 - network)
        rest = 1 - network - disk
        # No CPU time was logged before Spark 2.1.
        if run.profile.hides_cpu(stage) or not stage.cpu_seconds:
            return cls(network, disk, constants.USUAL_WAIT_SHARE * rest)
        return cls(network, disk, max(rest - (stage.cpu_seconds + stage.gc_seconds) / whole, 0))


@dataclass(frozen=True)
class Contention:
    run: LoggedRun
    size: Size

    def slowdown(self, stage: Stage, tasks: int) -> float:
        """Returns the time of the stage's tasks, were there so many, as a multiple of the logged one."""
        run, logged = self.run, Size.logged(self.run)
        before, after = max(min(stage.tasks, logged.slots), 1), max(min(tasks, self.size.slots), 1)
        if run.is_on_one_machine:
            computing = min((1 - Waits.of(run, stage).other) / constants.COMPUTING_FROM_SHARE, 1)
            return 1 + computing * (self._on_one_machine(after) / self._on_one_machine(before) - 1)
        old_hosts, new_hosts = self._hosts
        network = self._fetching(stage, self.size, new_hosts) / self._fetching(stage, logged, old_hosts)
        network *= (after / before) ** constants.SHUFFLE_WAIT_POWER
        disk = (max(after / new_hosts, 1) / max(before / old_hosts, 1)) ** constants.SHUFFLE_WAIT_POWER
        other = (after / before) ** constants.OTHER_WAIT_POWER
        waits = Waits.of(run, stage)
        return float(1 + waits.network * (network - 1) + waits.disk * (disk - 1) + waits.other * (other - 1))

    @cached_property
    def _hosts(self) -> tuple[float, float]:
        """As logged, and at this size. A host is taken to run as many tasks as it did, or one executor."""
        logged = Size.logged(self.run)
        hosts = min(len({each.host for each in self.run.profile.executor_history}), logged.executors)
        if hosts <= 1:
            hosts = logged.executors  # Published logs often have one made-up name for all hosts.
        return hosts, min(max(hosts * self.size.slots / logged.slots, 1), self.size.executors)

    def _fetching(self, stage: Stage, size: Size, hosts: float) -> float:
        """Returns a measure of what a task fetches: the share that is remote, and its requests for it."""
        requests = min(size.executors, mappers_of(self.run, stage) or size.executors)
        remote_share = 1 - 1 / max(hosts, 2)
        return remote_share * (
            stage.shuffle_read_bytes / (stage.tasks or 1) + requests * constants.REQUEST_BYTES
        )

    def _on_one_machine(self, running: int) -> float:
        """Threads share its caches and, for its first half minute, a JVM's compiler keeps a core busy too."""
        young = min(constants.COMPILING_SECONDS / self.run.seconds, 1)
        return 1 + (constants.LOCAL_CONTENTION + constants.COMPILER_CONTENTION * young) * math.log(running)
