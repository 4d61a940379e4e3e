"""What the advice for one job and for a fleet both say."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from agent.wording import percent
from sparkbasics.arguments import overriding_flags

NAME_WIDTH = 40


def time_change(ratio: float) -> str:
    return _change(ratio, "less time", "more time", "the same time")


def cost_change(ratio: float) -> str:
    return _change(ratio, "cheaper", "more expensive", "the same cost")


def quoted_flags(settings: Mapping[str, str]) -> str:
    return shlex.join(overriding_flags(settings))


def _change(ratio: float, less: str, more: str, same: str) -> str:
    return same if abs(ratio - 1) < 0.005 else f"{percent(abs(ratio - 1))} {less if ratio < 1 else more}"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yields a table's lines. Its first and last columns hold words, and those between them figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells, last in rows:
        yield "  ".join((name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), last)).rstrip()


def shortened_name(name: str) -> str:
    half = NAME_WIDTH // 2
    return name if len(name) <= NAME_WIDTH else f"{name[: half - 1]}…{name[-half:]}"
