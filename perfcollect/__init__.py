"""What a run did to the machines, from perf, psutil, /proc and Spark's event log."""

from importlib import import_module
from typing import TYPE_CHECKING

from perfcollect.collector import Collector, CounterSupport, Usage, Watch
from perfcollect.counts import RATES, Counts
from perfcollect.errors import NoCountsError
from perfcollect.eventlog.files import find_event_logs, is_event_log
from perfcollect.eventlog.listing import StoredLog, list_event_logs
from perfcollect.eventlog.profile import LOG_METRICS, Profile
from perfcollect.eventlog.reader import UnreadableLog, mark_superseded, read_event_log, read_event_logs
from perfcollect.eventlog.records import (
    Cache,
    Call,
    Executor,
    Job,
    Operator,
    Query,
    SaveMode,
    Stage,
    TaskGroup,
    Wave,
)
from perfcollect.eventlog.sessions import read_run
from sparkbasics.containers import container_bytes, container_cores
from sparkbasics.errors import FormatError
from sparkbasics.sizes import size_in_bytes

if TYPE_CHECKING:
    from perfcollect.cluster import ClusterCollector, Shell
    from perfcollect.local import LocalCollector
    from perfcollect.perf_output import PerfOutput, read_perf
else:
    # Reading an event log need not wait for psutil and the like to load.
    _MODULES = {
        "ClusterCollector": "cluster",
        "Shell": "cluster",
        "LocalCollector": "local",
        "PerfOutput": "perf_output",
        "read_perf": "perf_output",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'perfcollect' has no attribute {name!r}")
        return getattr(import_module(f"perfcollect.{_MODULES[name]}"), name)


# Their names in version 0.1.
EventLog = Profile
Finding = CounterSupport

__all__ = [
    "LOG_METRICS",
    "RATES",
    "Cache",
    "Call",
    "ClusterCollector",
    "Collector",
    "CounterSupport",
    "Counts",
    "EventLog",
    "Executor",
    "Finding",
    "FormatError",
    "Job",
    "LocalCollector",
    "NoCountsError",
    "Operator",
    "PerfOutput",
    "Profile",
    "Query",
    "SaveMode",
    "Shell",
    "Stage",
    "StoredLog",
    "TaskGroup",
    "UnreadableLog",
    "Usage",
    "Watch",
    "Wave",
    "container_bytes",
    "container_cores",
    "find_event_logs",
    "is_event_log",
    "list_event_logs",
    "mark_superseded",
    "read_event_log",
    "read_event_logs",
    "read_perf",
    "read_run",
    "size_in_bytes",
]
