"""Reads a log in one pass, and decodes only the events, and the fields of them, that a profile needs."""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from perfcollect.eventlog import events
from perfcollect.eventlog.application import ApplicationTally
from perfcollect.eventlog.deep_plans import flattened
from perfcollect.eventlog.denied import DeniedError
from perfcollect.eventlog.files import Log, logs_under
from perfcollect.eventlog.lines import lines
from perfcollect.eventlog.profile import Profile
from perfcollect.eventlog.web import shown
from sparkbasics.errors import FormatError

_Decode = Callable[[bytes], Any]
_Route = tuple[_Decode, Callable[[Any], None]]

_OPENING = b'{"Event":"'
_SQL = "org.apache.spark.sql.execution.ui.SparkListener"
_STREAM = "org.apache.spark.sql.streaming.StreamingQueryListener$"
_ANY_EVENT = msgspec.json.Decoder(events.AnyEvent).decode
_DAMAGE = (msgspec.MsgspecError, ValueError, LookupError, OverflowError, RecursionError)


@dataclass(frozen=True)
class UnreadableLog:
    source: str
    reason: str
    cure: str = ""
    """How to get the right to read it, where that is what is lacking."""

    @classmethod
    def of(cls, source: str, error: FormatError) -> UnreadableLog:
        return cls(source, str(error), error.cure if isinstance(error, DeniedError) else "")


def read_event_log(path: Path | str) -> Profile:
    """Read one application's log: a file, a folder or a zip, here, at a URL or on a History Server.

    Of several attempts, the last is read. A torn last line, as a running job leaves, is dropped.
    """
    with logs_under(path, is_log=True) as logs:
        if not logs:
            raise FormatError(
                f"{shown(path)} holds no event log. Name one application's log: a file, a folder or a zip."
            )
        profiles = [_read(logs[0])]
        for log in logs[1:]:
            profiles.append(_read(log))
            if profiles[-1].app_id != profiles[0].app_id or not profiles[-1].attempt_id:
                raise FormatError(
                    f"{shown(path)} holds {len(logs):,} event logs. Name one, such as {logs[0].path}."
                )
    last = max(profiles, key=_attempt_order)
    if len(profiles) == 1:
        return last
    warning = (
        f"The application has {len(profiles)} attempts here. This is the last, attempt {last.attempt_id}."
    )
    return replace(last, warnings=(*last.warnings, warning))


def read_event_logs(*sources: Path | str) -> Iterator[Profile | UnreadableLog]:
    """Every log in and below the sources, in the order of their names, with earlier attempts marked."""
    results: list[Profile | UnreadableLog] = []
    for source in sources:
        with logs_under(source) as logs:
            results += read_each(logs)
    marked = iter(mark_superseded(result for result in results if isinstance(result, Profile)))
    return (next(marked) if isinstance(result, Profile) else result for result in results)


def read_each(logs: Iterable[Log], *, only_opening: bool = False) -> Iterator[Profile | UnreadableLog]:
    """With `only_opening`, each is read as far as its start, which gives its name, user and settings."""
    for log in logs:
        try:
            yield _read(log, only_opening=only_opening)
        except FormatError as error:
            yield UnreadableLog.of(log.path, error)


def mark_superseded(profiles: Iterable[Profile]) -> list[Profile]:
    """An attempt that was followed by another did not succeed, whatever its own log says."""
    profiles = list(profiles)
    attempts = sorted((profile for profile in profiles if profile.attempt_id), key=_attempt_order)
    last = {profile.app_id: profile.attempt_id for profile in attempts if profile.app_id}
    for place, profile in enumerate(profiles):
        if profile.attempt_id and (final := last.get(profile.app_id or "")) not in (None, profile.attempt_id):
            failure = profile.failure or f"Attempt {profile.attempt_id} was followed by attempt {final}."
            profiles[place] = replace(profile, superseded=True, status="failed", failure=failure)
    return profiles


def _attempt_order(profile: Profile) -> tuple[int, float]:
    attempt = profile.attempt_id or ""
    return int(attempt[:18]) if attempt.isdecimal() else 0, profile.started or 0


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Nearly all that we allocate stays, and the collector's passes over it can take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def _read(log: Log, *, only_opening: bool = False) -> Profile:
    if log.problem:
        raise log.problem
    application = ApplicationTally()
    routes = _routes(application)
    for part in log.parts[: 1 if only_opening else None]:
        for number, line in lines(part):
            if only_opening and application.start:
                break
            if not line.endswith(b"\n") and part is log.parts[-1] and _is_torn(line):
                continue
            try:
                # Spark writes the kind first; a log that went through another tool may not.
                is_usual = line.startswith(_OPENING)
                if route := routes.get(line[10 : line.find(b'"', 10)] if is_usual else _kind(line)):
                    decode, handle = route
                    handle(_decoded(decode, line))
            except _DAMAGE as error:
                raise FormatError(f"{part.path}, line {number}: {_explain(error)}.") from error
    if application.start is None:
        lack = f"lacks its part {log.missing_parts[0]} and so " if log.missing_parts else ""
        raise FormatError(
            f"{log.path} {lack}holds no application's start. "
            "Name a whole event log: for a rolling one, its folder with all parts."
        )
    try:
        return application.profile(application.start, log.path, log.missing_parts)
    except _DAMAGE as error:
        raise FormatError(f"{log.path}: {_explain(error)}.") from error


def _routes(application: ApplicationTally) -> dict[bytes, _Route]:
    work, stages, executors = application.activity, application.stages, application.executors
    routes: dict[str, tuple[type, Callable[[Any], None]]] = {
        "SparkListenerLogStart": (events.LogStart, application.log_started),
        "DBCEventLoggingListenerMetadata": (events.LogStart, application.log_started),
        "SparkListenerEnvironmentUpdate": (events.EnvironmentUpdate, application.environment_updated),
        "SparkListenerApplicationStart": (events.ApplicationStart, application.started),
        "SparkListenerApplicationEnd": (events.ApplicationEnd, application.ended),
        "SparkListenerResourceProfileAdded": (events.ResourceProfileAdded, executors.profile_added),
        "SparkListenerExecutorAdded": (events.ExecutorAdded, executors.added),
        "SparkListenerExecutorRemoved": (events.ExecutorRemoved, executors.removed),
        "SparkListenerBlockManagerAdded": (events.BlockManagerAdded, executors.block_manager_added),
        "SparkListenerBlockUpdated": (events.BlockUpdated, application.block_updated),
        "SparkListenerStageExecutorMetrics": (events.StageExecutorMetrics, executors.stage_sampled),
        "SparkListenerJobStart": (events.JobStart, work.job_started),
        "SparkListenerJobEnd": (events.JobEnd, work.job_ended),
        "SparkListenerStageSubmitted": (events.StageEvent, stages.submitted),
        "SparkListenerStageCompleted": (events.StageEvent, stages.completed),
        "SparkListenerTaskEnd": (events.TaskEnd, stages.task_ended),
        f"{_SQL}SQLExecutionStart": (events.QueryStarted, work.query_started),
        f"{_SQL}SQLAdaptiveExecutionUpdate": (events.QueryPlanned, work.query_replanned),
        f"{_SQL}SQLExecutionEnd": (events.QueryEnd, work.query_ended),
        f"{_SQL}DriverAccumUpdates": (events.DriverAccumUpdates, work.accumulators.driver_updated),
        f"{_STREAM}QueryStartedEvent": (events.StreamEvent, work.stream_started),
        f"{_STREAM}QueryProgressEvent": (events.StreamProgress, work.stream_progressed),
        f"{_STREAM}QueryTerminatedEvent": (events.StreamEvent, work.stream_ended),
    }
    return {
        kind.encode(): (msgspec.json.Decoder(shape, strict=False).decode, handle)
        for kind, (shape, handle) in routes.items()
    }


def _kind(line: bytes) -> bytes:
    kind: str = _decoded(_ANY_EVENT, line).event
    return kind.encode()


def _decoded(decode: _Decode, line: bytes) -> Any:
    try:
        return decode(line)
    except RecursionError:
        return decode(flattened(line))
    except (msgspec.DecodeError, UnicodeDecodeError):
        # Spark cuts long texts, at times in the middle of a character. Python's own parser puts up with that.
        event = json.loads(line.decode(errors="replace"))
        return decode(json.dumps(event, ensure_ascii=False).encode(errors="replace"))


def _is_torn(line: bytes) -> bool:
    try:
        json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return True
    return False


def _explain(error: Exception) -> str:
    if isinstance(error, FormatError):
        return str(error)
    problem = str(error).replace("`", "'") if isinstance(error, msgspec.ValidationError) else "it is damaged"
    return f"not an event as Spark writes them, one to a line: {problem}. Use an unedited copy of the log"
