"""Where an event log's lines are: plain or compressed files, alone or in a rolling folder."""

from __future__ import annotations

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import zstandard

from perfcollect.errors import FormatError

MAX_LINE_CHARACTERS = 50_000_000

_PART = re.compile(r"events_(\d+)_")
_FIRST_EVENT = re.compile(r'\s*\{.*?"Event"\s*:\s*"')
_USE_ZSTD = "Run the job with spark.eventLog.compression.codec=zstd, or with spark.eventLog.compress=false."
_UNSUPPORTED = {
    b"LZ4Block": f"is compressed with Spark's own framing of lz4, which is not supported. {_USE_ZSTD}",
    b"\x82SNAPPY\0": f"is compressed with Spark's own framing of snappy, which is not supported. {_USE_ZSTD}",
    b"ZV\0": f"is compressed with lzf, which is not supported. {_USE_ZSTD}",
    b"ZV\1": f"is compressed with lzf, which is not supported. {_USE_ZSTD}",
}


def is_event_log(path: Path) -> bool:
    """Whether `path` looks like one application's log, even one in a codec that cannot be read."""
    try:
        if path.is_dir():
            return any(_PART.match(child.name) for child in path.iterdir())
        with _open(path) as text:
            return bool(_FIRST_EVENT.match(text.read(4096)))
    except (FormatError, OSError):
        return _is_compressed_by_spark(path)


def find_event_logs(folder: Path) -> list[Path]:
    """Every application's log in and below `folder`, in the order of their names."""
    if is_event_log(folder):
        return [folder]
    logs = []
    for child in _children(folder):
        if child.is_dir() and not child.is_symlink():
            logs += find_event_logs(child)
        elif not child.is_fifo() and is_event_log(child):
            logs.append(child)
    return logs


def parts(path: Path) -> list[Path]:
    """The files of one log, oldest first."""
    if not path.is_dir():
        return [path]
    numbered = {int(match[1]): child for child in _children(path) if (match := _PART.match(child.name))}
    if not numbered:
        raise FormatError(f"{path} holds no events_N_... files. Name one application's log, file or folder.")
    if any(part.suffix == ".compact" for part in numbered.values()):
        raise FormatError(
            f"{path} was compacted by the history server, which drops finished tasks. Use another log, "
            "or unset spark.history.fs.eventLog.rolling.maxFilesToRetain."
        )
    numbers = range(1, len(numbered) + 1)
    if missing := [number for number in numbers if number not in numbered]:
        raise FormatError(f"{path} lacks its part events_{missing[0]}_... Copy the whole folder.")
    return [numbered[number] for number in numbers]


def lines(part: Path) -> Iterator[tuple[int, str]]:
    """A file's lines with their numbers. Only the last can lack its newline."""
    with _open(part) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), start=1):
            if len(line) == MAX_LINE_CHARACTERS and not line.endswith("\n"):
                raise FormatError(
                    f"{part}, line {number}: over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "If it holds a query plan, run the job with spark.sql.maxPlanStringLength=1m."
                )
            yield number, line


def _children(folder: Path) -> list[Path]:
    # Hadoop keeps a hidden .crc file beside each file that it writes.
    try:
        return sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    except OSError as error:
        raise FormatError(f"{folder} cannot be read: {error.strerror}.") from error


def _is_compressed_by_spark(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(8).startswith((zstandard.FRAME_HEADER, *_UNSUPPORTED))
    except OSError:
        return False


@contextmanager
def _open(part: Path) -> Iterator[TextIO]:
    try:
        with part.open("rb") as file:
            data = io.BufferedReader(_decompress(file, part), buffer_size=1 << 16)
            yield io.TextIOWrapper(data, encoding=json.detect_encoding(data.peek(4)), errors="replace")
    except (zstandard.ZstdError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise FormatError(f"{part} is damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise FormatError(f"{part} cannot be read: {error.strerror}.") from error


def _decompress(file: io.BufferedReader, part: Path) -> Any:
    """Goes by the first bytes, since files get renamed."""
    head = file.peek(8)
    for magic, problem in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise FormatError(f"{part} {problem}")
    if head.startswith(zstandard.FRAME_HEADER):
        # Spark closes a frame at every flush.
        return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    return gzip.GzipFile(fileobj=file) if head.startswith(b"\x1f\x8b") else file
