"""What is recorded about one of Spark's options, and how its value is read from a job's settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from agent.spark import jvm
from agent.units import DURATION, FLOAT, SIZE, Unit, Value, as_settings, render, split

if TYPE_CHECKING:
    from perfcollect import Profile

Version = tuple[int, ...]
Spec = dict[str, Any]
"""A range or a set of choices, as `Space.from_dict` takes it."""

NEWEST: Version = (99,)
_COUNTED = ("cores", "cores.max", "instances", "Executors", "parallelism", "Parallelism", "PartitionNum")
_TAKING_MINUS_ONE = ("JoinThreshold", "imeout")


def parse_version(text: str | None) -> Version | None:
    """A vendor's 3.3.0-amzn-1 or 3.3.2.3.3.7190 counts as the release that it starts with."""
    found = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?", text or "")
    return tuple(int(part or 0) for part in found.groups()) if found else None


@dataclass(frozen=True)
class Hazard:
    """A way in which an option can change a job's answer."""

    harm: str
    """Follows "can", as in "can lose rows"."""
    value: Value | None = None
    """The value that does it. None stands for any change."""
    releases: tuple[tuple[Version, Version], ...] = ()
    """The first and last release of each span with the fault. Empty where it is by design."""
    together_with: str = ""
    """A switch that must be on as well."""

    def affects(self, version: Version | None) -> bool:
        """An unknown version may be any."""
        if version is None or not self.releases:
            return True
        return any(
            first <= (*version, 0)[:3] and version[: len(last)] <= last for first, last in self.releases
        )


@dataclass(frozen=True, eq=False)
class SparkOption:
    name: str
    about: str
    """What it does, in a sentence for people."""
    default: Value | Mapping[Version, Value] | None = None
    """Spark's own, or one for each version from which it holds."""
    bare_unit: str = ""
    """The unit that Spark assumes for a size or duration written without one."""
    since: Version = ()
    old_names: tuple[str, ...] = ()
    hazards: tuple[Hazard, ...] = ()
    needs: Callable[[Profile], object] | None = None
    """Whether a run has what the option acts on. Without that, the option is idle."""

    @property
    def unit(self) -> Unit:
        if not self.bare_unit:
            return FLOAT
        return DURATION if self.bare_unit in ("s", "ms") else SIZE

    def is_idle(self, run: Profile) -> bool:
        if self.name.startswith("spark.sql.") and not run.signs.uses_sql:
            return True
        return self.needs is not None and not self.needs(run)

    def default_on(self, version: Version | None) -> Value | None:
        if not isinstance(self.default, Mapping):
            return self.default
        return self.default[max(start for start in self.default if start <= (version or NEWEST))]

    def why_refused(self, text: str) -> str | None:
        """Why Spark would refuse this value."""
        default, amount = self.default_on(None), self.amount(text)
        if isinstance(default, bool):
            return None if text.lower() in ("true", "false") else f"{text} is neither true nor false."
        if self.bare_unit:
            is_whole = amount is not None and re.fullmatch(r"-1\w?|\d+\s*[a-zA-Z]*", text)
            if not is_whole:
                return f"{text} is not a whole {self.unit.name}. Write it like {self.unit.example}."
            is_off = text.startswith("-") and not self.name.endswith(_TAKING_MINUS_ONE)
            return f"{text} does not switch it off. Write it like {self.unit.example}." if is_off else None
        if self.name.lower().endswith("fraction") and amount and amount > 1:
            return f"{text} is not a share of at most 1. Write it like {default}."
        if isinstance(default, float):
            return (
                None if amount and amount > 0 else f"{text} is not a number above 0. Write it like {default}."
            )
        if self.is_count and not re.fullmatch(r"0*[1-9]\d{0,6}" if default != 0 else r"\d{1,7}", text):
            return f"{text} is not a count from 1 to 9,999,999."
        return None

    @property
    def is_count(self) -> bool:
        return isinstance(self.default, int) or self.name.endswith(_COUNTED)

    def with_unit(self, text: str) -> str:
        parts = split(text)
        return text.strip() + self.bare_unit if parts and parts[0] > 0 and not parts[1] else text

    def amount(self, value: Value | None) -> float | None:
        """In bytes, microseconds or ones."""
        return None if value is None else _amount(self, render(value))


@lru_cache(maxsize=4096)
def _amount(option: SparkOption, text: str) -> float | None:
    """A search asks about the same few values many thousand times."""
    return option.unit.amount(option.with_unit(text))


@dataclass(frozen=True)
class Settings:
    """What a job was given, over the defaults of its Spark."""

    given: Mapping[str, str] = field(default_factory=dict)
    version: Version | None = None

    def written(self, option: SparkOption) -> str | None:
        """The job's own value, under the option's name or an old one."""
        names = (option.name, *option.old_names)
        return next((option.with_unit(self.given[name]) for name in names if name in self.given), None)

    def text(self, option: SparkOption) -> str | None:
        written, default = self.written(option), option.default_on(self.version)
        return written if written is not None or default is None else render(default)

    def amount(self, option: SparkOption, otherwise: float = 0) -> float:
        """A value that Spark could not read was not in force."""
        if option not in self._amounts:
            amounts = (option.amount(self.written(option)), option.amount(option.default_on(self.version)))
            self._amounts[option] = next((amount for amount in amounts if amount is not None), None)
        amount = self._amounts[option]
        return otherwise if amount is None else amount

    @cached_property
    def _amounts(self) -> dict[SparkOption, float | None]:
        """The stage model asks again for every stage."""
        return {}

    @cached_property
    def _switches(self) -> dict[SparkOption, bool]:
        return {}

    def is_on(self, option: SparkOption) -> bool:
        if option not in self._switches:
            self._switches[option] = (self.text(option) or "").strip().lower() == "true"
        return self._switches[option]

    def has(self, option: SparkOption) -> bool:
        """Whether this Spark knows the option."""
        return (self.version or NEWEST) >= option.since

    def differs(self, option: SparkOption, other: Settings) -> bool:
        """`4g` is `4096m`, and `TRUE` is `true`."""
        ours, theirs = self.text(option), other.text(option)
        if option.amount(ours) is not None:
            return option.amount(ours) != option.amount(theirs)
        return (ours or "").strip().lower() != (theirs or "").strip().lower()

    def includes(self, option: SparkOption, text: str) -> bool:
        """Whether a value that was given is in force."""
        if jvm.holds_flags(option.name):
            return text in self.given.get(option.name, "")
        return not self.differs(option, Settings({option.name: text}))

    def changed(self, changes: Mapping[str, Value]) -> Settings:
        return Settings({**self.given, **as_settings(changes)}, self.version)
