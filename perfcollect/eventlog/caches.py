"""The running tally of persisted RDDs: which stages fill and read each, and how large its blocks are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from perfcollect.eventlog.events import Rdd
from perfcollect.eventlog.records import Cache

_BLOCK = re.compile(r"rdd_(\d{1,10})_(\d{1,10})")


@dataclass(slots=True)
class CacheTally:
    rdd: Rdd
    share: float = 0.0
    """Of its partitions, computed so far."""
    filler: int | None = None
    readers: list[int] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        return self.share > 0.999


class Caches:
    def __init__(self) -> None:
        self._tallies: dict[int, CacheTally] = {}
        self._block_bytes: defaultdict[int, dict[int, int]] = defaultdict(dict)

    def of(self, rdd: Rdd) -> CacheTally:
        return self._tallies.setdefault(rdd.rdd_id, CacheTally(rdd))

    def filled(self, rdd_id: int, stage: int, share: float) -> None:
        """A job such as take(1) computes only a share of the partitions."""
        tally = self._tallies[rdd_id]
        tally.share, tally.filler = tally.share + share, stage

    def block_stored(self, block_id: str, memory_bytes: int) -> None:
        if memory_bytes > 0 and (block := _BLOCK.fullmatch(block_id)):
            self._block_bytes[int(block[1])][int(block[2])] = memory_bytes

    def records(self) -> Iterator[Cache]:
        for rdd_id, tally in self._tallies.items():
            level, partitions = tally.rdd.storage_level, tally.rdd.number_of_partitions
            if level.use_memory and tally.filler is not None and tally.readers:
                # A block that never fitted was never measured.
                sizes = self._block_bytes[rdd_id].values()
                size = round(fmean(sizes) * max(partitions, len(sizes))) if sizes else None
                yield Cache(partitions, tally.filler, tuple(tally.readers), level.use_disk, size)
