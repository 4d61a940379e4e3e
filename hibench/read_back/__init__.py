"""Has Spark read back what a run wrote, on the target and with the job's own flags."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from hibench.workloads import RunRequest, SubmitWorkload
from sparkbasics.arguments import SubmitLine
from sparkbasics.settings import in_cluster

_PROGRAM = Path(__file__).with_name("fingerprint.py")


@dataclass(frozen=True)
class Source:
    """Files, or else the first of some tables that exists."""

    rows: Sequence[int]
    """How many it may hold, if it holds only what the run wrote."""
    path: str = ""
    format: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[str] = ()
    counts_rows: bool = False
    """Whether it is worth a shuffle to learn how many rows differ."""


@dataclass(frozen=True)
class Fingerprint:
    columns: Mapping[str, Sequence[int]] = field(default_factory=dict)
    problem: str = ""
    """Why there are none. It is not yet redacted."""
    buckets: Sequence[int] = ()


def read_back(
    workload: SubmitWorkload, request: RunRequest, sources: Sequence[Source], settings: Mapping[str, str]
) -> list[Fingerprint]:
    """Returns one for each source. `settings` are for the session, and stay off the command line."""
    host, stem = workload.target.host, f"{workload.target.folder}/{request.run_id}"
    program, asked, answered = f"{stem}.py", f"{stem}-request.json", f"{stem}-answer.json"
    document = json.dumps({"settings": settings, "sources": [asdict(source) for source in sources]})
    host.upload(_PROGRAM, program)
    host.output(f"printf %s {shlex.quote(document)} >{shlex.quote(asked)}", "ask for the output to be read")

    flags = tuple(flag for flag in workload.line.flags if flag.name != "--class")
    on_host = _driver_on_host(workload.settings() | dict(request.settings))
    request = replace(request, settings={**request.settings, **on_host})
    outcome = workload.submit(SubmitLine(flags, program, (asked, answered)), request)
    answer = host.run(f"cat {shlex.quote(answered)}")
    if answer.exit_code:
        return [Fingerprint(problem=outcome.reason or "Spark gave no answer")] * len(sources)
    return [Fingerprint(**each) for each in json.loads(answer.stdout)]


def _driver_on_host(settings: Mapping[str, str]) -> dict[str, str]:
    """The answer is a file of the driver's. Pods can seldom reach a driver outside their cluster."""
    if not in_cluster(settings):
        return {}
    master = {"spark.master": "local[*]"} if settings["spark.master"].startswith("k8s") else {}
    return {"spark.submit.deployMode": "client", **master}
