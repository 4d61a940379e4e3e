"""Turns a log's lines into a summary, parsing as little JSON as it can.

Most of a log's bytes are query plans, accumulators and events that we do not need. Searching the raw text
for a quoted key is safe, since inside a JSON string the quotes would be escaped.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path

from pydantic_core import from_json

from perfcollect.errors import FormatError
from perfcollect.eventlog import files
from perfcollect.eventlog.application import Application
from perfcollect.eventlog.summary import EventLog
from perfcollect.eventlog.tasks import Event

_Route = tuple[Callable[[str], Event], Callable[[Event], None]]

_KIND = re.compile(r'\s*\{\s*"Event"\s*:\s*"([^"]*)"')
_QUERY_ID = re.compile(r'"executionId"\s*:\s*(\d+)')
_JOIN = re.compile(r'"nodeName": ?"(\w*Join|CartesianProduct)')
_MODIFIED_CONFIGS = re.compile(r'"modifiedConfigs": ?(?=\{)')
_SQL = "org.apache.spark.sql.execution.ui."


def read_event_log(path: Path | str) -> EventLog:
    """Read a file or a rolling folder in a stream. A torn last line, as a running job leaves, is dropped."""
    application = Application()
    routes = _routes(application)
    parts = files.parts(Path(path))
    for part in parts:
        for number, line in files.lines(part):
            if line.isspace() or (part == parts[-1] and _is_torn(line)):
                continue
            try:
                if route := routes.get(_kind(line)):
                    parse, handle = route
                    handle(parse(line))
            except (
                ValueError,
                LookupError,
                TypeError,
                AttributeError,
                OverflowError,
                RecursionError,
            ) as error:
                raise FormatError(f"{part}, line {number}: {_explain(error)}.") from error
    if application.start is None:
        raise FormatError(
            f"{path} holds no application's start. Name a whole event log: for a rolling one, its folder."
        )
    return application.summary()


def _routes(application: Application) -> dict[str, _Route]:
    tasks, holdings = application.tasks, application.holdings
    return {
        "SparkListenerLogStart": (json.loads, application.log_started),
        "SparkListenerEnvironmentUpdate": (json.loads, application.environment_updated),
        "SparkListenerApplicationStart": (json.loads, application.started),
        "SparkListenerApplicationEnd": (json.loads, application.ended),
        "SparkListenerExecutorAdded": (json.loads, holdings.executor_added),
        "SparkListenerExecutorRemoved": (json.loads, holdings.executor_removed),
        "SparkListenerJobStart": (lambda _: {}, application.job_started),
        "SparkListenerJobEnd": (json.loads, application.job_ended),
        "SparkListenerStageCompleted": (json.loads, tasks.stage_ended),
        "SparkListenerStageExecutorMetrics": (json.loads, tasks.heap_sampled),
        "SparkListenerTaskEnd": (_parse_task, tasks.task_ended),
        f"{_SQL}SparkListenerSQLExecutionStart": (_parse_query, application.query_planned),
        f"{_SQL}SparkListenerSQLAdaptiveExecutionUpdate": (_parse_query, application.query_planned),
    }


def _kind(line: str) -> str:
    # Spark writes the kind first; a log that went through another tool may not.
    match = _KIND.match(line)
    return match[1] if match else str(json.loads(line)["Event"])


def _is_torn(line: str) -> bool:
    if line.endswith("\n"):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _parse_task(line: str) -> Event:
    """Leaves out the accumulators, which end the task's info and repeat its metrics at greater length."""
    start = line.find('"Accumulables":[')
    end = line.find(']},"Task ', start)
    if 0 < start < end:
        line = f'{line[:start]}"Accumulables":[{line[end:]}'
    # Tasks are most of a log, and this parser is faster than json's.
    event: Event = from_json(line, allow_inf_nan=False)
    return event


def _parse_query(line: str) -> Event:
    """Picks three facts from a plan, which can run to megabytes and nest deeper than Python can parse."""
    query, modified = _QUERY_ID.search(line), _MODIFIED_CONFIGS.search(line)
    if query is None:
        raise KeyError("executionId")
    return {
        "executionId": int(query[1]),
        "joins": _JOIN.findall(line),
        "modifiedConfigs": json.JSONDecoder().raw_decode(line, modified.end())[0] if modified else {},
    }


def _explain(error: Exception) -> str:
    if isinstance(error, FormatError):
        return str(error)
    problem = f"it lacks {error}" if isinstance(error, KeyError) else "it is damaged"
    return f"not an event as Spark writes them, one to a line: {problem}. Use an unedited copy of the log"
