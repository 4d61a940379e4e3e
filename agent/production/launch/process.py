"""Runs the job so that whoever started us cannot tell the difference: same files, signals and exit status."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from agent.production.launch.orphans import OrphanGuard
from agent.production.launch.relay import Relay

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_FORWARDED = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_WITHOUT_CORE_DUMP = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)


@dataclass(frozen=True)
class Exit:
    code: int
    """Negative where a signal ended the job."""
    seconds: float
    was_stopped: bool
    """By a signal that was sent to us."""
    output: str = ""
    """The end of the streams that were to be read."""


def run_job(
    command: Sequence[str],
    env: Mapping[str, str],
    folder: str | None,
    *,
    is_shell: bool,
    guard: OrphanGuard,
    streams_to_read: Sequence[int] = (),
) -> Exit:
    job: subprocess.Popen[bytes] | None = None
    received: list[int] = []

    def forward(number: int, _: object) -> None:
        received.append(number)
        if job and not (number in _FROM_KEYBOARD and _is_in_foreground()):
            _send(job, number, is_shell)

    relays = _relays(streams_to_read)
    inlets = {stream: relay.inlet for stream, relay in relays.items()}
    readers = list(dict.fromkeys(relays.values()))
    heeded = [number for number in _FORWARDED if signal.getsignal(number) is not signal.SIG_IGN]
    before = {number: signal.signal(number, forward) for number in heeded}
    began = time.monotonic()
    try:
        started = subprocess.Popen(
            command,
            env=env,
            cwd=folder,
            close_fds=False,
            stdout=inlets.get(1),
            stderr=inlets.get(2),
            preexec_fn=guard.watch_this_process,
        )
        for relay in readers:
            relay.start()
        early, job = [*received], started
        for number in early:
            job.send_signal(number)
        code, seconds = job.wait(), time.monotonic() - began
        return Exit(code, seconds, bool(received), "\n".join(relay.finish() for relay in readers))
    finally:
        guard.release()
        for number, handler in before.items():
            signal.signal(number, handler)


def _relays(streams: Sequence[int]) -> dict[int, Relay]:
    """Streams that go to one file share one, which keeps their lines in order."""
    # The number of a stream that was closed when we started may since have gone to a file of ours.
    is_open = {1: sys.__stdout__, 2: sys.__stderr__}
    wanted = [stream for stream in streams if is_open[stream]]
    if len(wanted) > 1 and os.path.sameopenfile(*wanted):
        return dict.fromkeys(wanted, Relay(wanted[0]))
    return {stream: Relay(stream) for stream in wanted}


def become(command: Sequence[str], env: Mapping[str, str]) -> NoReturn:
    """Starts it in this process's place, with the signals that Python ignores back at their defaults."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], list(command), env)


def exit_as(code: int) -> NoReturn:
    if -code in _WITHOUT_CORE_DUMP:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    # Python's own exit would change the status if stderr cannot be flushed.
    os._exit(128 - code if code < 0 else code)


def _send(job: subprocess.Popen[bytes], number: int, is_shell: bool) -> None:
    """A shell passes no signal on to the commands that it has started."""
    commands: list[Any] = []
    if is_shell:
        with suppress(Exception):
            import psutil

            commands = psutil.Process(job.pid).children(recursive=True)
    for process in (job, *commands):
        with suppress(Exception):
            process.send_signal(number)


def _is_in_foreground() -> bool:
    """Then the terminal has sent the job its own copy."""
    with suppress(OSError, AttributeError, ValueError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False
