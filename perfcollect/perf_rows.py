"""One line of `perf stat` output, in any of its three forms: CSV, JSON or the default one for people."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass

_UNCOUNTED = re.compile(r"<not\s(?:counted|supported)>", re.IGNORECASE)
_UNIT = r"(?i:msec|ms|ns|us|Joules|MiB|MB|Bytes)"
_EVENT = r"[A-Za-z][\w.\-]*(?:/[^/\s]*/\w*)?(?::\w+)*"
_GROUP_MARK = r"[.,'\u2019\u00a0\u202f ]"
_GROUPED = re.compile(rf"(\d{{1,3}}({_GROUP_MARK})(?:\d{{2,3}}\2)*\d{{3}})(?:(?!\2)[.,](\d+))?")
_PLAIN = re.compile(r"\d{1,30}(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_TIMESTAMP = re.compile(r'[\s"]*\d+[.,]\d{9}(?!\d)"?')
_JSON_FIELD = re.compile(r'"(interval|counter-value|unit|event)"\s*:\s*(?:"([^"]*)"|([\d.]+))')
_SEPARATOR = re.compile(rf"[\d>] *?([^\w\s.<>/\-]{{1,3}}?|\t| )(?: *{_UNIT})? *\1 *(?!{_UNIT}\b)[A-Za-z]")
# Before the value: a CPU, a thread, or a socket, die, core or node with the number of its CPUs.
_PLACE = r"(?:summary\s+)?(?:CPU\d+\s+|(?:S\d+(?:-\w+)*|N\d+)\s+\d+\s+|\S.*?-\d+\s+)?"
_PLACE_CELLS = re.compile(_PLACE, re.IGNORECASE)
_FOR_PEOPLE = re.compile(
    rf"\s*{_PLACE}(?P<value><>|\d+(?:{_GROUP_MARK}\d+)*)\s+(?:(?P<unit>{_UNIT})\s+)?(?P<event>{_EVENT})"
    r"(?:\s+/\S*)?\s*(?:$|[#(\[])"
)


@dataclass(frozen=True)
class PerfRow:
    event: str
    value: float | None
    unit: str
    is_interval: bool


def row_for_machines(line: str) -> PerfRow | None:
    """A line of -x or -j output. None if it holds no count, and ValueError if the count is garbled."""
    if line.lstrip().startswith("{"):
        return _from_json(_UNCOUNTED.sub("<>", line))
    line, is_interval = _without_timestamp(line)
    cells = _cells(line)
    for column in range(2, len(cells)):
        *place, value, unit, event = cells[: column + 1]
        if value and re.fullmatch(_EVENT, event) and re.fullmatch(f"{_UNIT}|", unit):
            # With -x, a decimal comma splits a number in two. Only values with a unit have decimals.
            if unit and place and place[-1].isdigit() and not _is_place(place):
                value = f"{place.pop()}.{value}"
            return PerfRow(event, _number(value), unit, is_interval) if _is_place(place) else None
    return None


def row_for_people(line: str) -> PerfRow | None:
    """A line of perf's default output. None if it holds no count."""
    line, is_interval = _without_timestamp(line)
    match = _FOR_PEOPLE.match(line)
    return (
        PerfRow(match["event"], _number(match["value"]), match["unit"] or "", is_interval) if match else None
    )


def _from_json(line: str) -> PerfRow | None:
    # Under a locale with a decimal comma, what perf prints is not valid JSON.
    fields = {key: text or number for key, text, number in _JSON_FIELD.findall(line)}
    if "event" not in fields or "counter-value" not in fields:
        return None
    return PerfRow(
        fields["event"], _number(fields["counter-value"]), fields.get("unit", ""), "interval" in fields
    )


def _without_timestamp(line: str) -> tuple[str, bool]:
    timestamp = _TIMESTAMP.match(line)
    return _UNCOUNTED.sub("<>", line[timestamp.end() :] if timestamp else line), bool(timestamp)


def _cells(line: str) -> list[str]:
    """The separator is whatever stands on both sides of the unit, which is often empty."""
    match = _SEPARATOR.search(line.replace('"', ""))
    # The default form has spaces too, but not the running time and its share after the event.
    if match is None or (match[1] == " " and not re.search(r"[A-Za-z/] \d+ \d+[.,]\d\d", line)):
        return []
    separator = match[1]
    rows = csv.reader([line.replace(separator, separator[0])], delimiter=separator[0])
    return [cell.strip() for cell in next(rows)]


def _is_place(cells: list[str]) -> bool:
    return bool(_PLACE_CELLS.fullmatch("".join(f"{cell} " for cell in cells if cell)))


def _number(text: str) -> float | None:
    """perf prints two or six decimals, never three, so a group of thousands cannot be mistaken for them."""
    if text == "<>":
        return None
    if grouped := _GROUPED.fullmatch(text):
        text = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    if not _PLAIN.fullmatch(text):
        raise ValueError(f"{text!r} is not a count")
    return float(text.replace(",", "."))
