"""Runs a shell script as one trial, and says how it ended."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress

from hibench.errors import TargetError
from hibench.hosts import Ending, Job
from hibench.spark.failures import explain, failed_quietly
from hibench.workloads.base import Outcome, Request, Target

POLL_SECONDS = 2


def supervise(
    target: Target,
    request: Request,
    script: str,
    *,
    env: Mapping[str, str],
    cleanup: str = "",
    hopeless: Callable[[str], str | None] = lambda log: None,
    on_start: Callable[[int], None] | None = None,
) -> Outcome:
    """`hopeless` reads the latest output, and ends the run by giving a reason or by raising.

    `cleanup` runs on the host if the run is cut short, even after we have gone.
    """
    job = Job(target.host, target.folder, request.run_id)
    try:
        pid = job.start(_wrapped(script, request.wrapper), deadline=request.timeout, env=env, cleanup=cleanup)
        if on_start:
            on_start(pid)
        reason = None
        while (progress := job.poll(POLL_SECONDS)).ending is None:
            if reason := hopeless(progress.log):
                job.stop()
    finally:
        # Out of reach, the job ends by its deadline; that must hide neither a result nor the first error.
        with suppress(TargetError):
            job.remove()
    if reason:
        return Outcome("failed", progress.ending.seconds, reason, progress.log)
    return _judge(progress.ending, progress.log, request.timeout)


def _wrapped(script: str, wrapper: tuple[str, ...]) -> str:
    if not wrapper:
        return script
    # perf exits 0 if its child dies by a signal, so a shell between them turns that into an exit code.
    return "exec " + shlex.join([*wrapper, "sh", "-c", 'sh -c "$1"; exit $?', "sh", script])


def _judge(ending: Ending, log: str, timeout: float) -> Outcome:
    if ending.cause == "deadline":
        return Outcome(
            "timeout", ending.seconds, f"Stopped after {round(timeout, 1):g} s, its time limit.", log
        )
    if ending.cause == "stopped":
        raise TargetError("Another process stopped the run. Check that this study runs only once.")
    if ending.exit_code == 0 and not failed_quietly(log):
        return Outcome("ok", ending.seconds, log=log)
    return Outcome("failed", ending.seconds, explain(log, ending.exit_code), log)
