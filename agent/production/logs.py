"""The event log of one production run."""

from __future__ import annotations

from contextlib import suppress

from agent.errors import InputError
from agent.production.launch.messages import Report
from agent.redact import redact
from agent.spark import marks
from perfcollect import FormatError, Profile, read_event_log
from perfcollect.eventlog.marked import find_marked_log


def log_of(report: Report, since: float) -> tuple[Profile | None, list[str]]:
    """With warnings. A log that the user named must be read, since they can name it again."""
    if report.log:
        return _named(report.log, report.run, since), []
    if not (folder := report.launched and report.launched.log_folder):
        return None, []
    try:
        if path := find_marked_log(folder, marks.RUN, report.run, since):
            return read_event_log(path), []
    except FormatError as error:
        return None, [f"The run's event log was not read. {redact(str(error))}"]
    missing = (
        f"The run left no event log in {redact(folder)}. If that is not a folder of this machine, write it "
        "as a URL. If the job's code sets spark.eventLog.dir, move that to its spark-submit line."
    )
    return None, [] if report.failure else [missing]


def _named(source: str, run: str, since: float) -> Profile:
    """One application's log, or a folder of many among which the run's is marked."""
    marked = None
    with suppress(FormatError):
        marked = None if source.lower().startswith("http") else find_marked_log(source, marks.RUN, run, since)
    try:
        profile = read_event_log(marked if marked and not _is_part(marked) else source)
    except FormatError as error:
        raise InputError(f"--log: {redact(str(error))}") from None
    if (theirs := profile.properties.get(marks.RUN, run)) != run:
        raise InputError(
            f"--log: {redact(source)} is the log of run {redact(theirs)}. Give that of run {run}."
        )
    return profile


def _is_part(path: str) -> bool:
    return path.rpartition("/")[2].startswith("events_")
