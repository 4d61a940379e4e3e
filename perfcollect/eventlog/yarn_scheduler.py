"""The sizes of container that YARN's scheduler is set up to grant."""

from __future__ import annotations

import re
from dataclasses import dataclass

from perfcollect.eventlog.events import YarnScheduler
from sparkbasics.containers import Allocation
from sparkbasics.sizes import MIB, size_in_bytes


def allocation_of(scheduler: YarnScheduler) -> Allocation | None:
    """Returns how it rounds: the capacity scheduler to its minimum, the fair one to its own increment."""
    minimum = size_in_bytes(str(scheduler.minimum), "m")
    if minimum is None:
        return None
    written = str(scheduler.increment or scheduler.old_increment or 1024).replace(" ", "")
    increment = size_in_bytes(written, "m") if str(scheduler.kind).endswith("FairScheduler") else None
    return Allocation(minimum, max(increment or minimum, MIB))


@dataclass(frozen=True)
class YarnMaximums:
    """The most that YARN's configuration lets one container have."""

    container_bytes: int | None = None
    container_cores: int | None = None
    node_bytes: int | None = None
    node_cores: int | None = None
    """Unless the scheduler counts cores, a node may run containers with more."""

    @classmethod
    def of(cls, scheduler: YarnScheduler) -> YarnMaximums:
        """A node's memory is -1 where YARN is left to detect it."""

        def positive(value: object, unit: int) -> int | None:
            digits = re.fullmatch(r"\d{1,12}", str(value).strip())
            return (int(digits[0]) * unit or None) if digits else None

        return cls(
            positive(scheduler.maximum, MIB),
            positive(scheduler.maximum_cores, 1),
            positive(scheduler.node_memory, MIB),
            positive(scheduler.node_cores, 1),
        )
