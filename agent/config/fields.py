"""The kinds of value in a study file, as people type them."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from datetime import date, time
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from agent.config.yaml_file import Quoted
from agent.job.policy import WEEKDAYS
from agent.units import DURATION, SIZE

_DECIMAL_COMMA = re.compile(r"([+-]?\d+),(\d+)\s*([a-z%]*)", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE)
_DURATION_PART = re.compile(r"[\d.]+\s*[a-z]+")


def _with_decimal_point(text: Any) -> Any:
    match = _DECIMAL_COMMA.fullmatch(text) if isinstance(text, str) else None
    if not match:
        return text
    whole, part, unit = match.groups()
    if len(part) == 3 and int(whole):
        raise ValueError(
            f"{text} can be read in two ways. Write {whole}{part}{unit} or {whole}.{part}{unit}."
        )
    return f"{whole}.{part}{unit}"


def _seconds(text: Any) -> float:
    text = _with_decimal_point(str(text).lower())
    amounts = [DURATION.amount(part) for part in _DURATION_PART.findall(text)]
    if _DURATION_PART.sub("", text).strip() or None in amounts or not any(amounts):
        raise ValueError(f"{text} is not a length of time. Write it with a unit, like 90s, 30m or 1h30m.")
    return sum(amount or 0 for amount in amounts) / DURATION.factors["s"]


def _time_limit(text: Any) -> float | str:
    if str(text).lower() == "today":
        return "today"
    try:
        return _seconds(text)
    except ValueError as error:
        raise ValueError(f"{error} For no slower than now, write today.") from None


def _share(text: Any) -> float:
    text = _with_decimal_point(str(text))
    number = text.removesuffix("%").strip()
    if _NUMBER.fullmatch(number) and 0 <= (share := float(number) / (100 if "%" in text else 1)) < 1:
        return share
    raise ValueError(f"{text} is not a share below 100%. Write it like 5%.")


def _bytes(text: Any) -> int:
    typed = _with_decimal_point(str(text).lower())
    if not re.search(r"[a-z]", typed) or not (size := SIZE.amount(typed)) or size < 0:
        raise ValueError(f"{text} is not a size. Write it with a unit, like 16g.")
    return round(size)


def _time_of_day(text: Any) -> time:
    if match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", str(text)):
        return time(int(match[1]), int(match[2]))
    raise ValueError(f'{text} is not a time of day. Write it on the 24-hour clock, like "06:00".')


def _day(text: Any) -> str:
    word = str(text).strip().lower()
    if len(word) > 2 and any(name.startswith(word) for name in WEEKDAYS):
        return word[:3]
    if word == "last" or re.fullmatch(r"0?[1-9]|[12]\d|3[01]", word):
        return word.lstrip("0")
    with suppress(ValueError):
        return date.fromisoformat(word).isoformat()
    raise ValueError(
        f"{text} is not a day. Write it like mon, 2026-12-24, or 1 or last for a day of the month."
    )


def _beside_study_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path} starts with the home of an unknown user. Write the whole path.") from None


def _words(text: Any) -> Any:
    return shlex.split(text) if isinstance(text, str) else text


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _typed(text: Any) -> Any:
    """Numbers and booleans in a space, which takes them as Python does."""
    if isinstance(text, list):
        # A choice such as 3.10 or 007 must reach the job as it was written.
        return [
            item if _NUMBER.fullmatch(str(item)) and str(_typed(item)) != item else _typed(item)
            for item in text
        ]
    if not isinstance(text, str) or isinstance(text, Quoted):
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if not _NUMBER.fullmatch(text):
        return text
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _option(spec: Any) -> Any:
    if not isinstance(spec, dict):
        return _typed(spec)
    is_range = "choices" not in map(str.lower, spec)
    return {key.lower(): _typed(_with_decimal_point(v) if is_range else v) for key, v in spec.items()}


AnyCase = BeforeValidator(lambda text: text.lower() if isinstance(text, str) else text)
OneOrMore = BeforeValidator(_listed)
Master = Annotated[str, AfterValidator(lambda url: url if "://" in url else url.lower())]
Seconds = Annotated[float, BeforeValidator(_seconds)]
TimeLimit = Annotated[float | Literal["today"], BeforeValidator(_time_limit)]
Share = Annotated[float, BeforeValidator(_share)]
Price = Annotated[float, BeforeValidator(_with_decimal_point), Field(ge=0, allow_inf_nan=False)]
Bytes = Annotated[int, BeforeValidator(_bytes)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Day = Annotated[str, BeforeValidator(_day)]
LocalPath = Annotated[Path, AfterValidator(_beside_study_file)]
Arguments = Annotated[tuple[str, ...], BeforeValidator(_words), Field(min_length=1)]
OptionSpec = Annotated[Any, BeforeValidator(_option)]
