"""From a study file and the job's present settings to a space and its baseline."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from agent.config.study_file import StudyFile
from agent.redact import is_secret
from agent.search import Space, SpaceError
from agent.search.measurement import Config
from agent.search.options import Choice, Option, Range
from agent.search.space import defaults_of
from agent.spark import presets
from agent.spark.option import Settings
from agent.spark.options import HEAPS, SMALLEST_HEAP, find
from agent.spark.site import Site
from agent.units import DURATION, render, split

_SECRET = "holds a secret, and tuned values are written to the journal and the report."


def written_space(file: StudyFile) -> Space | None:
    """The space that the file spells out, or None if it names a preset."""
    if isinstance(file.space, str):
        return None
    try:
        space = Space.from_dict({name: _in_own_unit(name, spec) for name, spec in file.space.items()})
        for option in space.options:
            _vet(option, file)
        return Space(_startable(option) for option in space.options)
    except SpaceError as error:
        raise file.source.error(("space", *error.path), error.problem) from None


def preset_space(file: StudyFile, site: Site) -> Space:
    specs = presets.paper(site) if file.space == "paper" else presets.auto(site)
    free = {name: spec for name, spec in specs.items() if name not in file.fixed}
    if not free:
        raise file.source.error(("fixed",), "leaves the preset nothing to tune. List options under space.")
    return Space.from_dict(free)


def baseline_of(space: Space, settings: Mapping[str, str], file: StudyFile) -> Config:
    """Today's value of each option: the user's, else its default. With neither, it stays unset."""
    baseline = defaults_of(space)
    for name in space.names:
        if (value := settings.get(name, Settings(settings).written(find(name)))) is not None:
            if is_secret(name, value):
                problem = f"today's value {_SECRET} Tune another key, such as defaultJavaOptions."
                raise file.source.error(("space", name), problem)
            baseline[name] = find(name).with_unit(value)
    return space.canonical(baseline)


def _in_own_unit(name: str, spec: object) -> object:
    """Spark's `m` is both mebibytes and minutes. The option's record says which."""
    if not isinstance(spec, Mapping) or "choices" in spec or not (known := find(name)).bare_unit:
        return spec
    suffix = "min" if known.unit is DURATION else "mb"
    amounts = {key: parts[0] for key, value in spec.items() if (parts := split(value)) and parts[1] == "m"}
    return {**spec, **{key: render(amount) + suffix for key, amount in amounts.items()}}


def _vet(option: Option, file: StudyFile) -> None:
    name = option.name
    if not name or any(character.isspace() or character in "=:" for character in name):
        raise SpaceError((name,), "an option's name has no spaces, colons or equals signs.")
    if name in file.fixed:
        raise SpaceError((name,), "is also under fixed. Delete one of them.")
    if isinstance(option, Choice):
        if any(isinstance(choice, str) and is_secret(name, choice) for choice in option.choices):
            raise SpaceError((name,), f"{_SECRET} Put it under fixed.")
    elif (known := find(name)).bare_unit:
        unit = known.unit
        is_plain_bytes = known.bare_unit == "b" and not option.unit.written
        if option.unit is not unit and not is_plain_bytes:
            raise SpaceError((name,), f"is a {unit.name}. Write its range with units, like {unit.example}.")


def _startable(option: Option) -> Option:
    """The option without the heap sizes that Spark refuses."""
    if (heap := find(option.name)) not in HEAPS:
        return option
    if isinstance(option, Range):
        step = option.step or 1
        low = option.low + step * max(0, math.ceil((SMALLEST_HEAP - option.low) / step))
        if low <= option.high:
            return replace(option, low=low, step=step if low + step <= option.high else None)
    elif kept := tuple(c for c in option.choices if (heap.amount(c) or 0) >= SMALLEST_HEAP):
        return replace(option, choices=kept)
    raise SpaceError((option.name,), "Spark needs a heap of at least 450m. Allow larger sizes.")
