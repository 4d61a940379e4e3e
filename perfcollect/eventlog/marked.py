"""Finds one run's log among a History Server's many, by a property that the run was launched with."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice

from perfcollect.errors import FormatError
from perfcollect.eventlog.files import logs_under
from perfcollect.eventlog.lines import lines
from perfcollect.eventlog.sources import file_system, is_url, local_path, modified_at, readable

MOST_OPENED = 500
OPENING_EVENTS = 50
CLOCK_SKEW = 600


def find_marked_log(folder: str, name: str, value: str, since: float) -> str | None:
    """Only the start of a log is read, and only of those that were written after `since`, newest first."""
    mark = re.compile(rf'"{re.escape(name)}"\s*:\s*"{re.escape(value)}"'.encode())
    url = folder.rstrip("/") if is_url(folder) else f"file://{local_path(folder)}"
    with readable(folder):
        files, path = file_system(url, use_listings_cache=False)
        entries = [(modified_at(entry), entry["name"].rstrip("/")) for entry in files.ls(path, detail=True)]
    # An object store knows no time for a rolling log's folder, but applications' ids rise.
    recent = sorted(((time or since, entry) for time, entry in entries), reverse=True)[:MOST_OPENED]
    for time, entry in recent:
        source = f"{folder.rstrip('/')}/{entry.rpartition('/')[2]}"
        if time >= since - CLOCK_SKEW and (found := _marked(source, mark)):
            return found
    return None


def _marked(source: str, mark: re.Pattern[bytes]) -> str | None:
    with suppress(FormatError), logs_under(source) as logs:
        for log in logs:
            opening = islice(lines(log.parts[0]), OPENING_EVENTS) if log.parts else ()
            if any(mark.search(line) for _, line in opening):
                return log.parts[0].archive or log.path
    return None
