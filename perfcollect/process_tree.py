"""Follows a process and its descendants with psutil."""

from __future__ import annotations

import re
import signal
import threading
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
    That misses children of a parent that ignores SIGCHLD, as PySpark's daemon does, and those left running.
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

    @property
    def unaccounted_seconds(self) -> float:
        """Once the first process has ended: the CPU time that is missing from its account."""
        discarding = self._discarding()
        return self._discarded_seconds + sum(
            sample.cpu_seconds
            for process, sample in self._last.items()
            if process.pid != self._pid and (sample.parent in discarding or process.is_running())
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
        discarding = self._discarding()
        gone = (sample for process, sample in self._last.items() if process not in now)
        self._discarded_seconds += sum(sample.cpu_seconds for sample in gone if sample.parent in discarding)
        self._last = now
        self.peak_bytes = max(self.peak_bytes, sum(sample.resident_bytes for sample in now.values()))

    def _discarding(self) -> set[int]:
        return {process.pid for process, sample in self._last.items() if sample.discards_children}


def _ignores_sigchld(pid: int) -> bool:
    if not psutil.LINUX:
        return False
    mask = re.search(rb"^SigIgn:\s*(\w+)", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE)
    return mask is not None and bool(int(mask[1], 16) >> (signal.SIGCHLD - 1) & 1)
