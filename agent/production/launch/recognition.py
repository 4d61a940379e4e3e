"""Which job of a fleet a spark-submit line is. In doubt it is a new one, or none."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from agent.production.launch.given import GivenSettings
from agent.production.launch.member import Member, job_id, login
from agent.redact import redact
from agent.spark import marks
from agent.spark.names import SERVER, line_key, masked, masked_path
from sparkbasics.arguments import SubmitLine, is_job_file
from sparkbasics.locations import host_path
from sparkbasics.settings import queue_of

MOST_SOURCE_BYTES = 1024**2
_STREAM_SETTING = re.compile(r"spark\.(sql\.)?streaming\.")
_STREAM_CODE = re.compile(rb"\.readStream\b|\bStreamingContext\(")
_DRAWN_SUFFIX = re.compile(r"(?<=-)(?=[a-z]*\d+[a-z]|\d)[a-z0-9]{8}$")


def recognised(given: GivenSettings) -> Member | None:
    """Returns None for a line that starts no batch job, or that sparktune has already made."""
    line, settings = given.line, given.settings
    if line is None or not _is_batch_job(line) or {marks.RUN, marks.TRIAL} & settings.keys():
        return None
    main = [line.application, *line.values("--class")][-1]
    files = masked_path(line.application).rpartition("/")[2]
    known_as = tuple(map(redact, (*line.values("--class")[-1:], files, files.rpartition(".")[0])))
    key, user, queue = (
        line_key(main, " ".join(line.job_arguments)),
        _user(line, given),
        queue_of(settings),
    )
    if name := settings.get(marks.JOB):
        return Member(Member.named(name).id, redact(name), user, queue, known_as, key)
    name = redact(_DRAWN_SUFFIX.sub("*", masked(settings.get("spark.app.name", "")))) or known_as[0]
    path = host_path(line.application)
    place = masked_path(os.path.normpath(Path(path).absolute()) if path else line.application)
    return Member(
        job_id(name, key, name, user, queue, given.manager, redact(place)), name, user, queue, known_as, key
    )


def _is_batch_job(line: SubmitLine) -> bool:
    """A shell has a word such as `pyspark-shell-main` in the place of a file."""
    is_server = any(map(SERVER.search, line.values("--class"))) or line.has("--remote")
    if is_server or not is_job_file(line.application) or line.has("--supervise"):
        return False
    return not (any(map(_STREAM_SETTING.match, line.settings())) or _STREAM_CODE.search(_source(line)))


def _source(line: SubmitLine) -> bytes:
    with suppress(OSError):
        if line.language == "python" and (path := Path(host_path(line.application) or "")).is_file():
            with path.open("rb") as file:
                return file.read(MOST_SOURCE_BYTES)
    return b""


def _user(line: SubmitLine, given: GivenSettings) -> str:
    named = (
        *line.values("--proxy-user")[-1:],
        given.env.get("SPARK_USER"),
        given.env.get("HADOOP_USER_NAME"),
    )
    return next(filter(None, named), "") or login()
