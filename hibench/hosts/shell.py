"""Scripts and files over nothing but a command's three streams, which is all that the hosts differ in."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import stat
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from shlex import quote
from tempfile import TemporaryFile
from typing import IO

from hibench.errors import TargetError
from hibench.hosts.base import Completed, Host

CHUNK_BYTES = 256 * 1024
_MOST_NOISE_BYTES = 2**20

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


class ShellHost(Host):
    def run(self, script: str, timeout: float = 60) -> Completed:
        stdout = BytesIO()
        exit_code, stderr = self._ask(script, None, timeout, stdout)
        return Completed(exit_code, stdout.read().decode(errors="replace"), stderr)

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
        exit_code, stderr = self._ask(script, source, None, BytesIO())
        if exit_code:
            raise TargetError(f"Cannot copy {source} to {destination} on {self.name}: {stderr.strip()}")

    def download(self, source: str, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=destination.parent) as content:
            exit_code, stderr = self._ask(f"cat -- {quote(source)}", None, None, content)
            if exit_code:
                raise TargetError(f"Cannot copy {source} from {self.name}: {stderr.strip()}")
            with destination.open("wb") as file:
                shutil.copyfileobj(content, file)

    @abstractmethod
    def _exchange(self, exchange: Exchange) -> None:
        """Carry it out. Raises `TimeoutError` when its time is up."""

    def _ask(
        self, script: str, data: Path | None, timeout: float | None, stdout: IO[bytes]
    ) -> tuple[int, str]:
        """The script's exit code and errors. Its output, perhaps a huge event log, is left in `stdout`."""
        mark = "sparktune" + secrets.token_hex(8)
        command, feed = _with_data(script, mark, data) if data else _alone(script, mark)
        errors = BytesIO()
        stdout.seek(0)
        stdout.truncate()
        try:
            self._exchange(Exchange(command, feed, stdout, errors, timeout))
        except TimeoutError:
            raise TargetError(f"A command on {self.name} did not finish in {timeout:g} s.") from None
        exit_code, stderr = _unframe(stdout, mark.encode()), errors.getvalue().decode(errors="replace")
        if exit_code is None:
            said = "" if mark in stderr else (stdout.read(1000).decode(errors="replace") + stderr)[:1000]
            raise TargetError(f"The shell on {self.name} ended before our script did. {said}".strip())
        return exit_code, stderr.partition(mark)[2].partition(mark)[0]


def _unframe(stdout: IO[bytes], mark: bytes) -> int | None:
    """The exit code, if the script ended. Then what is left to read of `stdout` lies between the marks."""
    stdout.seek(0)
    start = stdout.read(_MOST_NOISE_BYTES).find(mark) + len(mark)
    near_end = stdout.seek(max(start, stdout.seek(0, os.SEEK_END) - _MOST_NOISE_BYTES))
    trailer = re.search(mark + rb" (\d+) ", stdout.read())
    if trailer is None or start < len(mark):
        stdout.seek(0)
        return None
    stdout.truncate(near_end + trailer.start())
    stdout.seek(start)
    return int(trailer[1])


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
