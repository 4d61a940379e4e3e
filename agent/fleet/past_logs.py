"""The few logs of each job that `sparktune run --fleet` should start from."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from agent.fleet.jobs import Application, RecurringJob
from sparkbasics.locations import is_url

LATEST = 8


class LineLogs(NamedTuple):
    names: list[str]
    sources: list[str]


def logs_by_line(jobs: Sequence[RecurringJob]) -> dict[str, LineLogs]:
    """Returns them by the key of the line. A job may have several lines, and a line several jobs."""
    found = defaultdict[str, LineLogs](lambda: LineLogs([], []))
    for job in (job for job in jobs if job.identity.kind in ("batch", "streaming")):
        by_line = defaultdict(list)
        for each in job.applications:
            by_line[each.last.line_key].append(each)
        for key, applications in by_line.items():
            found[key].names.append(job.name)
            found[key].sources.extend(map(_from_anywhere, _telling(applications)))
    return {key: logs for key, logs in found.items() if key}


def _telling(applications: Sequence[Application]) -> list[str]:
    largest = max(applications, key=lambda each: each.last.input_bytes or 0)
    smallest = min(applications, key=lambda each: each.last.input_bytes or math.inf)
    highest = max(applications, key=lambda each: each.last.peak_heap_bytes)
    return list(dict.fromkeys(each.source for each in (largest, smallest, highest, *applications[-LATEST:])))


def _from_anywhere(source: str) -> str:
    return source if is_url(source) else os.path.realpath(source)
