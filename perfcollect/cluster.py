"""Counts whole machines, all at once, for the time of a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from perfcollect.collector import Collector, CounterSupport, Usage, Watch
from perfcollect.counts import Counts, pooled_rates
from perfcollect.node_scripts import Snapshot, start_script, stop_script
from perfcollect.perf_output import parse_perf
from perfcollect.probe import diagnose, probe_script, shortfalls
from perfcollect.unknowns import known, ratio

SCRIPT_SECONDS = 30
MOST_AT_ONCE = 64


class Output(Protocol):
    @property
    def stdout(self) -> str: ...


class Shell(Protocol):
    """Runs a POSIX shell script on one machine, and raises if it cannot reach it."""

    def run(self, script: str, timeout: float, /) -> Output: ...


@dataclass(frozen=True)
class _Node:
    boot_id: str
    counts: Counts
    busy_share: float | None

    @property
    def values(self) -> dict[str, float]:
        return self.counts.metrics | known(cpu_seconds=self.counts.cpu_seconds, busy_share=self.busy_share)


class ClusterCollector(Collector):
    """Uses `perf stat -a` where it is allowed, and /proc for all else. Other tenants' work is counted too.

    Left alone, perf ends `grace` seconds after a run's timeout.
    """

    def __init__(self, workers: Mapping[str, Shell], *, grace: float = 120) -> None:
        super().__init__()
        self._workers = dict(workers)
        self._grace = grace
        self._support: dict[str, CounterSupport] = {}

    @contextmanager
    def watch(self, run_id: str, timeout: float) -> Iterator[Watch]:
        watch = Watch()
        start, stop = start_script(run_id, timeout + self._grace), stop_script(run_id)
        before: dict[str, str] = {}
        lost: dict[str, str] = {}
        try:
            before, lost = self._on_each(self._workers, start)
            yield watch
        finally:
            after, lost_later = self._on_each(self._workers.keys() - lost.keys(), stop)
            watch.usage = self._usage(before, after, lost | lost_later)

    def stop(self, run_id: str) -> None:
        self._on_each(self._workers, stop_script(run_id))

    def probe(self) -> list[CounterSupport]:
        lost = self._probe(self._workers)
        fix = "Runs go on without its counters. Check its name, and that you can log in to it."
        return [
            CounterSupport(name, (), f"nothing can be measured: {lost[name]}.", fix)
            if name in lost
            else self._support[name]
            for name in self._workers
        ]

    def _probe(self, names: Iterable[str]) -> dict[str, str]:
        outputs, lost = self._on_each(names, probe_script(whole_machine=True))
        self._support |= {name: diagnose(name, text, whole_machine=True) for name, text in outputs.items()}
        return lost

    def _on_each(self, names: Iterable[str], script: str) -> tuple[dict[str, str], dict[str, str]]:
        """What each worker printed, and why each of the others did not answer."""
        with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
            calls = {
                name: pool.submit(self._workers[name].run, script, SCRIPT_SECONDS) for name in sorted(names)
            }
            # Waiting here, Ctrl-C lets the scripts finish. Or a stop could overtake the start of a perf.
            errors = {name: error for name, call in calls.items() if (error := call.exception())}
        outputs = {name: call.result().stdout for name, call in calls.items() if name not in errors}
        return outputs, {name: (str(error) or repr(error)).rstrip(".") for name, error in errors.items()}

    def _usage(self, before: dict[str, str], after: dict[str, str], lost: dict[str, str]) -> Usage:
        nodes = {}
        for name in sorted(before.keys() & after.keys()):
            if node := _measure(before[name], after[name]):
                nodes[name] = node
            else:
                lost[name] = "it has no /proc/stat, or it restarted during the run"
        self._probe(nodes.keys() - self._support.keys())
        warnings = [f"No counters from {name}: {why}." for name, why in lost.items()]
        warnings += self._unsaid(shortfalls(self._support.values()))

        # Two names for one machine, or two containers on it, see the same counts.
        by_boot: dict[str, Counts] = {}
        for name, node in nodes.items():
            key = node.boot_id or name
            by_boot[key] = by_boot.get(key, Counts()).filled_from(node.counts)
        machines = by_boot.values()
        # A sum that lacks a worker would make the run look cheap.
        is_complete = nodes and len(nodes) == len(self._workers)
        cpu_seconds = sum(counts.cpu_seconds or 0 for counts in machines)
        return Usage(
            metrics=pooled_rates(machines),
            totals={"cpu_seconds": cpu_seconds} if is_complete else {},
            nodes={name: node.values for name, node in nodes.items()},
            warnings=tuple(warnings),
        )


def _measure(before: str, after: str) -> _Node | None:
    start, end = Snapshot.parse(before), Snapshot.parse(after)
    if start is None or end is None or start.boot_id != end.boot_id:
        return None
    accounted = end.since(start)
    # Over a whole machine, perf's clock also runs while a CPU idles.
    counts = replace(parse_perf(after).counts, cpu_seconds=None).filled_from(accounted)
    return _Node(end.boot_id, counts, ratio(accounted.cpu_seconds, end.total_seconds - start.total_seconds))
