"""The few facts about a run that a scan keeps in memory. They hold no secret, and no price."""

from __future__ import annotations

import zlib
from collections import Counter
from dataclasses import replace
from functools import lru_cache

import msgspec

from agent.fleet.cache import digest
from agent.redact import redact
from agent.spark import marks, options
from agent.spark.comparison.tables import TableRead, largest_reads, reads_by_stage
from agent.spark.cost import Prices
from agent.spark.dataflow import Dependence, dataflow_of
from agent.spark.early_end import hides_its_end
from agent.spark.identity import Identity, line_key_of
from agent.spark.input_size import input_bytes
from agent.spark.machines import NodesHeld
from agent.spark.model import MODELLED
from agent.spark.option import Settings, Version
from agent.spark.packing import without_secrets
from agent.spark.presets import AUTO_RANGES
from agent.spark.rescue import rescue
from agent.spark.run import LoggedRun
from perfcollect import Profile
from perfcollect.eventlog.profile import Held
from sparkbasics.containers import cores_per_task, off_heap_bytes
from sparkbasics.failures import root_cause
from sparkbasics.settings import queue_of

_TUNED = [
    o
    for o in options.OPTIONS.values()
    if (o in AUTO_RANGES or o in MODELLED) and o not in options.JAVA_OPTIONS
]


class RunSummary(msgspec.Struct, frozen=True, array_like=True):
    """One attempt at an application. Without an end, its time and what it held are as far as its log goes."""

    identity: Identity
    name: str
    about: str
    """What tells it from another job of the same name."""
    application: str
    attempt: int
    started: float
    seconds: float
    has_end: bool
    succeeded: bool
    failure: str
    core_seconds: float
    gb_seconds: float
    busy_share: float
    retried_share: float
    """Of the core time held: in any task, and in tasks that failed or were killed."""
    heap_share: float
    """The peak over the size of the heap in which tasks ran. 1 where the log has no peak."""
    input_bytes: int | None
    spilled_bytes: int
    reads: tuple[TableRead, ...]
    peak_heap_bytes: int
    driver_peak_heap_bytes: int
    was_short_of_memory: bool
    settings: dict[str, str]
    tuning: int
    """A checksum of the settings that advice depends on, however they were spelt."""
    is_tuned_in_production: bool
    profile: str
    """Its key in the cache. Only a batch run with an end has one."""
    dependences: tuple[Dependence, ...]
    steps: int
    hides_its_end: bool
    nodes: NodesHeld
    queue: str
    line_key: str
    has_tuned_settings: bool

    def cost(self, prices: Prices) -> float:
        if self.core_seconds and prices.bills_machines(self.nodes.platform):
            return prices.of_nodes(self.nodes)
        return prices.of(self.core_seconds, self.gb_seconds)

    def cost_of_what_was_used(self, prices: Prices) -> float:
        return min(
            prices.of(self.core_seconds * self.busy_share, self.gb_seconds * self.heap_share),
            self.cost(prices),
        )


def summarise(profile: Profile) -> tuple[RunSummary, bytes]:
    """With the profile to store, if advice may need it."""
    clean = without_secrets(replace(profile, source=""))
    run, identity = LoggedRun(clean), Identity.of(profile, clean)
    stored = zlib.compress(msgspec.json.encode(clean), 1) if clean.ended and identity.kind == "batch" else b""
    held = clean.held_so_far or Held(clean.seconds or 0, clean.core_seconds or 0, clean.gb_seconds or 0)
    # What one second of a task takes of all that was held.
    task_cores = cores_per_task(clean.settings, run.cores_per_executor)
    share = task_cores / held.core_seconds if held.core_seconds > 0 else 0
    attempt, dataflow = clean.attempt_id or "", dataflow_of(clean)
    went_wrong = clean.status != "succeeded" or clean.sums.failed_tasks > 0
    settings = {name: value for name, value in clean.settings.items() if _is_compared(name, run)}
    summary = RunSummary(
        identity=identity,
        name=(clean.name or "")[:300],
        about=_about(clean)[:200],
        application=clean.app_id or "",
        attempt=int(attempt[:18]) if attempt.isdecimal() else 0,
        started=clean.started or 0,
        seconds=max(held.seconds, 0),
        has_end=clean.ended,
        succeeded=clean.status == "succeeded",
        failure=(root_cause(clean.failure) or clean.failure[:200]) if clean.failure else "",
        core_seconds=max(held.core_seconds, 0),
        gb_seconds=max(held.gb_seconds, 0),
        busy_share=min(share * clean.sums.task_duration_ms / 1000, 1),
        retried_share=min(share * sum(s.failed_seconds + s.killed_seconds for s in clean.stages), 1),
        heap_share=_used_share_of_memory(run),
        input_bytes=input_bytes(clean),
        spilled_bytes=clean.sums.disk_spilled_bytes,
        reads=largest_reads(reads_by_stage(clean).values()),
        peak_heap_bytes=run.peak_heap_bytes or 0,
        driver_peak_heap_bytes=clean.driver_peak_heap_bytes or 0,
        was_short_of_memory=run.is_short_of_heap or (went_wrong and any(rescue(run))),
        settings=settings,
        tuning=_tuning(frozenset(settings.items()), run.settings.version),
        is_tuned_in_production=marks.RUN in clean.properties,
        profile=digest(stored) if stored else "",
        dependences=dataflow.dependences,
        steps=len(dataflow.steps),
        hides_its_end=hides_its_end(clean),
        nodes=NodesHeld.of(clean),
        queue=redact(queue_of(profile.properties))[:200],
        line_key=line_key_of(profile),
        has_tuned_settings=clean.properties.get(marks.RUN, "").endswith(marks.TUNED),
    )
    return summary, stored


def restore(stored: bytes) -> Profile:
    return Profile.from_json(zlib.decompress(stored))


def _is_compared(name: str, run: LoggedRun) -> bool:
    """A cluster's address may change from day to day, but local[N] is a size."""
    if name == options.MASTER.name:
        return run.manager == "local"
    return not name.startswith(marks.PREFIX)


@lru_cache(maxsize=1024)
def _tuning(given: frozenset[tuple[str, str]], version: Version | None) -> int:
    settings = Settings(dict(given), version)
    texts = {option: (settings.text(option) or "").strip().lower() for option in _TUNED}
    return zlib.crc32(ascii([option.amount(text) or text for option, text in texts.items()]).encode())


def _about(profile: Profile) -> str:
    for kind, verb in (("Write", "writes"), ("Scan", "reads")):
        operators = (op for query in profile.queries for op in query.operators if op.kind == kind)
        if tables := Counter(operator.table for operator in operators if operator.table):
            return f"{verb} {tables.most_common(1)[0][0]}"
    return profile.slowest_stages[0].name if profile.slowest_stages else ""


def _used_share_of_memory(run: LoggedRun) -> float:
    """No peak shows what is used off the heap, so that counts as used."""
    off_heap, heap = off_heap_bytes(run.settings.given), max(run.settings.amount(run.heap), 1)
    return (min(run.peak_heap_bytes or heap, heap) + off_heap) / (heap + off_heap)
