"""Follows a process and its descendants with psutil."""

from __future__ import annotations

import re
import signal
import threading
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class _Sample:
    parent: int
    cpu_seconds: float
    """Its own, and that of the children it has waited for."""
    resident_bytes: int
    discards_children: bool


class ProcessTree:
    """Finds peak memory, and the CPU time that never reaches the first process's own account.

    The kernel adds a child's time to its parent's when the parent waits for it, however short its life.
    That misses the children of a parent that ignores SIGCHLD, as PySpark's daemon does.
    """

    def __init__(self, pid: int) -> None:
        self.peak_bytes = 0
        self._pid = pid
        self._last: dict[psutil.Process, _Sample] = {}
        self._discarded_seconds = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    @property
    def sampled_seconds(self) -> float:
        """The whole tree's CPU time when it was last seen."""
        return self._discarded_seconds + sum(sample.cpu_seconds for sample in self._last.values())

    def discarded_seconds(self, left_running: Container[int]) -> float:
        """Once the job has ended: the CPU time of the processes that nobody waited for."""
        return self._discarded_seconds + self._seconds_lost_with(
            sample for process, sample in self._last.items() if process.pid not in left_running
        )

    def _follow(self) -> None:
        with suppress(psutil.Error):
            root = psutil.Process(self._pid)
            while root.status() != psutil.STATUS_ZOMBIE:
                self._sample([root, *root.children(recursive=True)])
                if self._stopping.wait(SAMPLE_SECONDS):
                    return

    def _sample(self, processes: list[psutil.Process]) -> None:
        now = {}
        for process in processes:
            with suppress(psutil.Error, OSError), process.oneshot():
                times = process.cpu_times()
                seconds = times.user + times.system + times.children_user + times.children_system
                resident = process.memory_info().rss
                now[process] = _Sample(process.ppid(), seconds, resident, _ignores_sigchld(process.pid))
        if processes[0] not in now:
            return
        gone = (sample for process, sample in self._last.items() if process not in now)
        self._discarded_seconds += self._seconds_lost_with(gone)
        self._last = now
        self.peak_bytes = max(self.peak_bytes, sum(sample.resident_bytes for sample in now.values()))

    def _seconds_lost_with(self, gone: Iterable[_Sample]) -> float:
        discarding = {process.pid for process, sample in self._last.items() if sample.discards_children}
        return sum(sample.cpu_seconds for sample in gone if sample.parent in discarding)


def _ignores_sigchld(pid: int) -> bool:
    if not psutil.LINUX:
        return False
    mask = re.search(rb"^SigIgn:\s*(\w+)", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE)
    return mask is not None and bool(int(mask[1], 16) >> (signal.SIGCHLD - 1) & 1)
