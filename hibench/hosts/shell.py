"""Scripts and files over nothing but a command's three streams, which is all that the hosts differ in."""

from __future__ import annotations

import mmap
import os
import re
import secrets
import stat
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from shlex import quote
from tempfile import TemporaryFile
from typing import IO

from hibench.errors import TargetError
from hibench.hosts.base import Completed, Host

CHUNK_BYTES = 256 * 1024

# A login shell may be csh or fish, so it is given only these lines, which all shells read alike.
# Scripts travel on standard input, where `ps` does not show their secrets.
_SHELL = "exec sh"
_SHELL_BEFORE_DATA = """exec sh -c 'read n; eval "$(dd bs=1 count=$n 2>/dev/null)"'"""

# Marks set the script's output apart from what login and logout scripts print.
_FRAME = """{{
printf {mark}; printf {mark} >&2
{guard}
(eval {script}) {streams}
printf '{mark} %d ' $?; printf {mark} >&2
{release}
exit 0
}}
"""

# Standard input stays open while we wait. If it closes we have gone, and the script should go too.
_GUARD = "exec 9<&0; (read -r _ <&9; kill -s KILL -- -$$) >/dev/null 2>&1 &"


@dataclass(frozen=True)
class Exchange:
    """A command, what it is fed, and where its output goes. Its input is not closed until it has ended."""

    command: str
    feed: Iterable[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]
    timeout: float | None

    def check_time(self, began: float) -> None:
        if self.timeout is not None and time.monotonic() - began > self.timeout:
            raise TimeoutError


@dataclass(frozen=True)
class Reply:
    exit_code: int
    stdout: mmap.mmap
    span: slice
    stderr: str


class ShellHost(Host):
    def run(self, script: str, timeout: float = 60) -> Completed:
        with self._framed(script, None, timeout) as (exit_code, stdout, stderr):
            return Completed(exit_code, str(stdout, "utf-8", errors="replace"), stderr)

    def upload(self, source: Path, destination: str) -> None:
        status = source.stat()
        script = f"""
            file={quote(destination)}; part=$file.$$.part
            [ ! -d "$file" ] || {{ echo "it is a folder" >&2; exit 1; }}
            trap 'rm -f -- "$part"' EXIT
            mkdir -p -- "$(dirname -- "$file")" && umask 077 && touch -- "$part" || exit
            [ {status.st_size} -eq 0 ] || head -c {status.st_size} >"$part" || exit
            [ $(wc -c <"$part") -eq {status.st_size} ] || exit
            chmod -- {stat.S_IMODE(status.st_mode):o} "$part" && mv -f -- "$part" "$file"
        """
        with self._framed(script, source, None) as (exit_code, _, stderr):
            if exit_code:
                raise TargetError(f"Cannot copy {source} to {destination} on {self.name}: {stderr.strip()}")

    def download(self, source: str, destination: Path) -> None:
        with self._framed(f"cat -- {quote(source)}", None, None) as (exit_code, content, stderr):
            if exit_code:
                raise TargetError(f"Cannot copy {source} from {self.name}: {stderr.strip()}")
            destination.parent.mkdir(parents=True, exist_ok=True)
            destination.write_bytes(content)

    @abstractmethod
    def _exchange(self, exchange: Exchange) -> None:
        """Carry it out. Raises `TimeoutError` when its time is up."""

    @contextmanager
    def _framed(
        self, script: str, data: Path | None, timeout: float | None
    ) -> Iterator[tuple[int, memoryview, str]]:
        """The script's exit code and streams. Its output lies in a file, since it may be a huge event log."""
        reply = self._ask(script, data, timeout)
        with reply.stdout, memoryview(reply.stdout)[reply.span] as stdout:
            yield reply.exit_code, stdout, reply.stderr

    def _ask(self, script: str, data: Path | None, timeout: float | None) -> Reply:
        mark = "sparktune" + secrets.token_hex(8)
        command, feed = _with_data(script, mark, data) if data else _alone(script, mark)
        errors = BytesIO()
        with TemporaryFile() as output:
            output.write(b"\n")  # An empty file cannot be mapped.
            try:
                self._exchange(Exchange(command, feed, output, errors, timeout))
            except TimeoutError:
                raise TargetError(f"A command on {self.name} did not finish in {timeout:g} s.") from None
            output.flush()
            stdout = mmap.mmap(output.fileno(), 0, access=mmap.ACCESS_READ)
        stderr = errors.getvalue().decode(errors="replace")
        start, end = stdout.find(mark.encode()) + len(mark), stdout.rfind(mark.encode())
        if end < start or not (trailer := re.match(rb"\w+ (\d+) ", stdout[end : end + 64])):
            said = "" if mark in stderr else (stdout[-500:].decode(errors="replace") + stderr)[-1000:]
            raise TargetError(f"The shell on {self.name} ended before our script did. {said}".strip())
        return Reply(int(trailer[1]), stdout, slice(start, end), stderr.partition(mark)[2].partition(mark)[0])


def _alone(script: str, mark: str) -> tuple[str, Iterable[bytes]]:
    streams, release = "</dev/null 9<&-", "{ kill -s KILL $!; wait; } 2>/dev/null"
    frame = _FRAME.format(mark=mark, guard=_GUARD, script=quote(script), streams=streams, release=release)
    return _SHELL, [os.fsencode(frame)]


def _with_data(script: str, mark: str, data: Path) -> tuple[str, Iterable[bytes]]:
    frame = os.fsencode(_FRAME.format(mark=mark, guard="", script=quote(script), streams="", release=""))
    file = data.open("rb")

    def feed() -> Iterator[bytes]:
        with file:
            yield b"%d\n%s" % (len(frame), frame)
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    return _SHELL_BEFORE_DATA, feed()
