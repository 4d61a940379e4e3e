"""Lists what may be event logs without opening any, so that each can be read elsewhere, or not again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from perfcollect.eventlog.files import by_name, logs_in, with_other_parts
from perfcollect.eventlog.history_server import ServerAddress
from perfcollect.eventlog.profile import Profile
from perfcollect.eventlog.reader import UnreadableLog, read_each
from perfcollect.eventlog.sources import Allowance, File, OpenZip, downloaded, list_files, readable
from perfcollect.eventlog.web import is_http, shown
from sparkbasics.errors import FormatError
from sparkbasics.locations import is_url


@dataclass(frozen=True)
class StoredLog:
    """A file, a folder of one log's parts, or an attempt on a History Server. It can be pickled."""

    source: str
    size: int | None
    """In stored bytes. A server does not say."""
    stamp: str | None
    """It changes whenever the content does. None where the store gives no way to tell."""
    _files: Callable[[ExitStack], list[File]] = field(repr=False, compare=False)
    written: float | None = None
    """When it was last changed, in seconds since 1970."""

    @property
    def place(self) -> str:
        """The same from any working folder."""
        return self.source if is_url(self.source) else os.path.realpath(self.source)

    def read(self, *, only_opening: bool = False) -> Iterator[Profile | UnreadableLog]:
        """Nothing for a file that is no log, and several for a zip of several."""
        try:
            with ExitStack() as stack, OpenZip() as zips:
                with readable(self.source):
                    files = self._files(stack)
                yield from read_each(logs_in(files, zips), only_opening=only_opening)
        except FormatError as error:
            yield UnreadableLog.of(self.source, error)


def list_event_logs(source: Path | str, *, since: float | None = None) -> list[StoredLog]:
    """In the order of their names. `since`, a Unix time, leaves out those last written before it."""
    with readable(shown(source)):
        found = _on_the_web(str(source), since) if is_http(source) else _in_a_store(source, since)
        return sorted(found, key=lambda log: log.source.split("/"))


def _on_the_web(url: str, since: float | None) -> Iterator[StoredLog]:
    server = ServerAddress.of(url, is_server=True)
    if server is None:
        yield StoredLog(shown(url), None, None, partial(list_files, url))
        return
    for address, attempt in server.attempts(since):
        stamp = f"{attempt.end_time} {attempt.last_updated} {attempt.completed}"
        yield StoredLog(address.page, None, stamp, partial(downloaded, address.download, address.page))


def _in_a_store(source: Path | str, since: float | None) -> Iterator[StoredLog]:
    with ExitStack() as stack:
        files, is_alone = with_other_parts(list_files(source, stack), source, stack)
    for path, parts in by_name(files, is_alone=is_alone):
        times = [part.modified for part in parts]
        if since is None or any(time is None or time >= since for time in times):
            stamp = "\n".join(f"{part.name} {part.size} {part.modified} {part.version}" for part in parts)
            size = sum(part.size for part in parts)
            written = max(filter(None, times), default=None)
            yield StoredLog(path, size, None if None in times else stamp, partial(_afresh, parts), written)


def _afresh(files: list[File], _: ExitStack) -> list[File]:
    """Reading uses up a file's allowance."""
    return [replace(file, allowance=Allowance.of(file.size)) for file in files]
