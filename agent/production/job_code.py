"""Tells one version of a job's code from the next, before it runs."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from agent.production.launch.job import JobCommand
from sparkbasics.locations import host_path


def code_digest(job: JobCommand | None) -> str:
    """Returns a hash of its main file and its --py-files. It is empty if none of them is on this machine."""
    digests = []
    for path in _files(job):
        with suppress(OSError), path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest()[:12])
    return "".join(digests)


def code_changed_at(job: JobCommand | None) -> float:
    """Returns when any of those files was last written, in seconds since 1970."""
    return max((path.stat().st_mtime for path in _files(job)), default=0)


def _files(job: JobCommand | None) -> list[Path]:
    if not (job and (line := job.line)):
        return []
    locations = (line.application, *line.settings().get("spark.submit.pyFiles", "").split(","))
    paths = (Path(job.folder or "", host_path(location.strip()) or "") for location in locations)
    return list(filter(os.path.isfile, paths))
