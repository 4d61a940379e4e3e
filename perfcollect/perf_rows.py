"""One line of `perf stat` output, in any of its three forms: CSV, JSON or the default one for people."""

from __future__ import annotations

import re
from dataclasses import dataclass

_UNCOUNTED = r"<not (?:counted|supported)>"
_EVENT = r"[A-Za-z][\w.\-]*(?:/[^/\s]*/\w*)?(?::[\w.\-]+)*"
_UNIT = r"msec|ms|ns|us|Joules|MiB|MB|Bytes|C"
_JSON_FIELD = re.compile(r'"(interval|counter-value|unit|event)"\s*:\s*(?:"([^"]*)"|([\d.]+))')
_TIMESTAMP = re.compile(r"\s*\d+[.,]\d{9}(?!\d)")
_SEPARATOR = re.compile(rf"(?:\d|{_UNCOUNTED}) *([^\w\s.<>/\-]{{1,3}}?|\t| ) *(?:{_UNIT})? *\1 *[A-Za-z]")
_FOR_PEOPLE = re.compile(
    rf"(?:^|\s)(?P<value>{_UNCOUNTED}|\d+(?:[.,'\u2019\u00a0\u202f]\d+| \d{{3}}(?!\d))*)"
    rf" +(?:(?P<unit>{_UNIT}) +)?(?P<event>{_EVENT})(?: \(msec\))?(?: +/\S*)?\s*(?:$|#|\(|\[)"
)


@dataclass(frozen=True)
class Row:
    event: str
    value: float | None
    unit: str
    is_interval: bool


def parse_row(line: str) -> Row | None:
    """None for a line that holds no count: a heading, a derived metric, the job's own output."""
    if line.lstrip().startswith("#"):
        return None
    if line.lstrip().startswith("{"):
        return _from_json(line)
    timestamp = _TIMESTAMP.match(line)
    rest = line[timestamp.end() :] if timestamp else line
    return _from_csv(rest, bool(timestamp)) or _from_text(rest, bool(timestamp))


def _from_json(line: str) -> Row | None:
    # Under a locale with a decimal comma, what perf prints is not valid JSON.
    fields = {key: text or number for key, text, number in _JSON_FIELD.findall(line)}
    value = fields.get("counter-value", "")
    if "event" not in fields or not re.fullmatch(rf"{_UNCOUNTED}|\d+(?:[.,]\d+)?", value):
        return None
    return Row(fields["event"], _plain_number(value), fields.get("unit", ""), "interval" in fields)


def _from_csv(line: str, is_interval: bool) -> Row | None:
    """The columns before the value vary with perf's flags, so the row is found by its value, unit and event."""
    line = line.replace('"', "")
    separator = _SEPARATOR.search(line)
    if separator is None or separator[1] == " ":
        return None
    gap = f" *{re.escape(separator[1])} *"
    # With -x, a decimal comma splits a number in two. Only values with a unit have decimals, and always two.
    decimals = rf"\.\d+|,\d\d(?={gap}\w)" if separator[1] == "," else r"[.,]\d+"
    # Sums over a socket, die, core or node have a column with the number of CPUs.
    place = rf"(?:(?:S\d+(?:-\w+)*|N\d+){gap}\d+{gap})?"
    value = rf"{_UNCOUNTED}|\d+(?:{decimals})?(?:[eE]\+?\d\d?)?"
    match = re.search(rf"(?:^ *|{gap}){place}({value}){gap}({_UNIT})?{gap}({_EVENT})", line)
    return Row(match[3], _plain_number(match[1]), match[2] or "", is_interval) if match else None


def _from_text(line: str, is_interval: bool) -> Row | None:
    match = _FOR_PEOPLE.search(line.partition("#")[0].expandtabs())
    if match is None:
        return None
    # Thousands are grouped as the locale likes. Decimals come in twos or sixes, so never look like a group.
    number = re.fullmatch(r"(.*?)(?:[.,](\d\d|\d{6}))?", match["value"])
    assert number is not None
    digits = re.sub(r"\D", "", number[1])
    value = float(f"{digits}.{number[2] or 0}") if digits else None
    return Row(match["event"], value, match["unit"] or "", is_interval)


def _plain_number(text: str) -> float | None:
    return None if text.startswith("<") else float(text.replace(",", "."))
