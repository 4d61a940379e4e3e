"""What a stage's RDDs tell: where its data comes from, and what it does with it."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from perfcollect.eventlog.caches import Caches
from perfcollect.eventlog.events import Rdd
from perfcollect.eventlog.literals import label_without_literals, name_without_arguments, shortened

MAX_OPERATIONS = 20
MAX_CALL_SITE_CHARACTERS = 1000

_PYTHON = re.compile(r"(EvalPython(UDTF)?|InPandas|InArrow)$")
_SCOPE_NAME = re.compile(r'"name": ?"([^"]+)')
_PATH = re.compile(r"[^\s/]{0,300}/\S{1,700}")
_RDD_CLASS = re.compile(r"(?!MapPartitionsRDD|ShuffledRowRDD|FileScanRDD)[A-Z]\w*RDD\d?")


@dataclass(frozen=True, slots=True)
class Lineage:
    last_rdd: int | None = None
    partitions: int = 0
    shuffled_rdds: tuple[int, ...] = ()
    """Other stages' last RDDs, whose shuffle output it reads."""
    fills: tuple[int, ...] = ()
    cached_by: tuple[int, ...] = ()
    runs_python: bool = False
    operations: tuple[str, ...] = ()
    call_sites: tuple[str, ...] = ()
    """The last operation's first."""
    rdd_classes: tuple[str, ...] = ()
    source: str = ""


def trace(stage: int, rdds: Sequence[Rdd], caches: Caches) -> Lineage:
    """Spark lists the RDDs behind a full cache too, though the stage does not compute them."""
    if not rdds:
        return Lineage()
    by_id = {rdd.rdd_id: rdd for rdd in rdds}
    inner = {parent for rdd in rdds for parent in rdd.parent_ids}
    ends = [rdd for rdd in by_id if rdd not in inner] or [rdds[0].rdd_id]
    computed, shuffled, fills, cached_by = [], [], [], set()
    waiting, seen = list(ends), set(ends)
    while waiting:
        number = waiting.pop()
        if (rdd := by_id.get(number)) is None:
            shuffled.append(number)
            continue
        if rdd.storage_level.use_memory or rdd.storage_level.use_disk:
            cache = caches.of(rdd)
            if cache.filler is not None:
                cached_by.add(cache.filler)
            if cache.is_full:
                cache.readers.append(stage)
                continue
            fills.append(number)
        computed.append(rdd)
        waiting += (parent for parent in rdd.parent_ids if parent not in seen)
        seen.update(rdd.parent_ids)
    computed.sort(key=lambda rdd: rdd.rdd_id)
    call_sites = dict.fromkeys(rdd.callsite for rdd in reversed(computed))
    operations = tuple(dict.fromkeys(map(_operation, computed)))
    names = dict.fromkeys(rdd.name or "" for rdd in computed)
    return Lineage(
        last_rdd=ends[0],
        partitions=by_id[ends[0]].number_of_partitions,
        shuffled_rdds=tuple(shuffled),
        fills=tuple(fills),
        cached_by=tuple(sorted(cached_by)),
        runs_python="PythonRDD" in names or any(map(_PYTHON.search, operations)),
        operations=operations[:MAX_OPERATIONS],
        call_sites=tuple(call_site_label(site) for site in call_sites if site),
        rdd_classes=tuple(sys.intern(name) for name in names if _RDD_CLASS.fullmatch(name)),
        source=next((name for name in names if _PATH.fullmatch(name)), ""),
    )


@lru_cache(maxsize=1024)
def call_site_label(call_site: str) -> str:
    """Some platforms give a line of the job's code as the call site."""
    return label_without_literals(shortened(call_site, MAX_CALL_SITE_CHARACTERS))


def _operation(rdd: Rdd) -> str:
    return _operation_named(rdd.scope or "", rdd.name or "")


@lru_cache(maxsize=1024)
def _operation_named(scope: str, rdd_name: str) -> str:
    """A cached DataFrame's RDD has its whole plan as its name."""
    found = _SCOPE_NAME.search(scope)
    return sys.intern(shortened(name_without_arguments(found[1] if found else rdd_name), 100))
