"""What a run did to the machines, from perf, psutil, /proc and Spark's event log."""

from perfcollect.cluster import ClusterCollector, Shell
from perfcollect.collector import Collector, Finding, Usage, Watch
from perfcollect.counts import RATES, Counts
from perfcollect.errors import FormatError, NoCountsError
from perfcollect.eventlog.files import find_event_logs, is_event_log
from perfcollect.eventlog.reader import read_event_log
from perfcollect.eventlog.summary import LOG_METRICS, EventLog
from perfcollect.local import LocalCollector
from perfcollect.perf_output import PerfOutput, read_perf

__all__ = [
    "LOG_METRICS",
    "RATES",
    "ClusterCollector",
    "Collector",
    "Counts",
    "EventLog",
    "Finding",
    "FormatError",
    "LocalCollector",
    "NoCountsError",
    "PerfOutput",
    "Shell",
    "Usage",
    "Watch",
    "find_event_logs",
    "is_event_log",
    "read_event_log",
    "read_perf",
]
