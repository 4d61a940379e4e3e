"""Runs a job as its child, writes down what the job used, and ends as the job did.

    python -I -S launcher.py FOLDER EVENTS COMMAND...

perf counts beside the job instead of around it. So the job keeps its locale, PATH and exit status,
and runs even if perf fails. This file runs before every job: it imports little, and nothing of ours.
"""

# pathlib is slow to import.
# ruff: noqa: PTH123, PTH208

import ctypes
import os
import resource
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
# Python ignores these for itself, and a child would inherit that.
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def main(folder: str, events: str, *command: str) -> None:
    if sys.platform == "linux":
        # Orphans become our children, so their time is counted and they stay in the process tree.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    perf = start_perf(folder, events) if events else None
    status = run(command)
    left = left_running(perf[0] if perf else None)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    # The folder is gone if the collector has given up on us.
    with suppress(OSError):
        if perf:
            stop_perf(*perf)
        with open(f"{folder}/usage", "w") as file:
            switches, faults = used.ru_nvcsw + used.ru_nivcsw, used.ru_minflt + used.ru_majflt
            peak_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            seconds = used.ru_utime + used.ru_stime + sum(left.values())
            print(seconds, switches, faults, peak_bytes, *left, file=file)
    end_as(status)


def start_perf(folder: str, events: str) -> tuple[int, int] | None:
    """Count this process and all it starts, until the returned pipe closes, as it does if we are killed."""
    hold_read, hold_write = os.pipe()
    ready_read, ready_write = os.pipe()
    options = ["-x,", "-e", events, "-o", f"{folder}/perf.csv", "-p", str(os.getpid())]
    try:
        pid = os.posix_spawnp(
            "perf",
            ["perf", "stat", *options, "--", "sh", "-c", "echo; read -r _"],
            {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, hold_read, 0),
                (os.POSIX_SPAWN_DUP2, ready_write, 1),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            ],
            # A SIGTERM to the job's group would make perf drop its counts.
            setsid=True,
        )
    except OSError:
        return None
    os.close(ready_write)
    os.read(ready_read, 1)
    return pid, hold_write


def stop_perf(pid: int, hold: int) -> None:
    os.close(hold)
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)


def run(command: tuple[str, ...]) -> int:
    """The job's exit code, or minus the signal that ended it."""
    stops = {signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    job = os.fork()
    if job == 0:
        become(command, mask)
    for stop in stops:
        signal.signal(stop, lambda number, _: forward(job, number))
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    while True:
        pid, status = os.wait()
        if pid == job:
            return os.waitstatus_to_exitcode(status)


def left_running(perf: int | None) -> dict[int, float]:
    """The CPU seconds of each descendant that the job has left behind, which no account holds yet."""
    children: dict[int, dict[int, float]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
            if int(pid) != perf:
                children.setdefault(int(fields[1]), {})[int(pid)] = seconds
    left: dict[int, float] = {}
    parents = [os.getpid()]
    while parents:
        found = children.pop(parents.pop(), {})
        left |= found
        parents += found
    return left


def become(command: tuple[str, ...], mask: set[int | signal.Signals]) -> None:
    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        os.execvpe(command[0], command, given_environment())
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def given_environment() -> Mapping[bytes, bytes]:
    """The environment as it was before Python, in the C locale, added LC_CTYPE to it."""
    if sys.platform != "linux":
        return os.environb
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    return {name: value for name, _, value in entries if name}


def forward(job: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(job, number)


def end_as(status: int) -> None:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
