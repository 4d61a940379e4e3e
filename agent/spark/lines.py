"""The sparktune lines that would prove a job's advice, made from its log."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from agent.spark import options
from perfcollect import Profile
from sparkbasics.arguments import conf_flags

_MODE, _IN_DRIVER = "spark.submit.deployMode", "spark.kubernetes.submitInDriver"
# Spark or we set these, and of JVM options a stored profile has only the collector.
_NOT_THE_USERS = re.compile(
    r"spark\.(sparktune\..*|kubernetes\.(submitInDriver|resource\.type)|.*JavaOptions)"
)


def submit_arguments(profile: Profile) -> tuple[str, ...]:
    """The job's own arguments are left out: the log has them unquoted, and any may be a secret."""
    settings = {n: v for n, v in profile.properties.items() if n not in profile.ineffective_settings}
    settings |= profile.launch_settings or {}
    words = ["--master", master] if (master := settings.pop(options.MASTER.name, "")) else []
    # Inside its pod, a driver of Kubernetes' cluster mode is started in client mode.
    if settings.pop(_MODE, "") == "cluster" or settings.get(_IN_DRIVER) == "true":
        words += ["--deploy-mode", "cluster"]
    words += conf_flags({n: v for n, v in sorted(settings.items()) if not _NOT_THE_USERS.fullmatch(n)})
    main = profile.main or "JOB"
    if re.fullmatch(r"[^-].*\.(py|jar|[Rr])", main):
        return (*words, main)
    return (
        (*words, "--class", main, profile.jar or "JOB.jar") if profile.jar or "." in main else (*words, "JOB")
    )


def proving_command(name: str, job_id: str, arguments: Sequence[str]) -> str:
    folder = "-".join((*re.findall(r"[a-z0-9]+", name.lower()[:40]), job_id))
    return shlex.join(
        ["sparktune", "run", "--state", f"state/{folder}", "--objective", "cost", "--", *arguments]
    )


def trying_command(engine: str, arguments: Sequence[str]) -> str:
    return shlex.join(["sparktune", "tune", "--engine", engine, "--budget", "8", "--", *arguments])
