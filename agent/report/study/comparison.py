"""What matters differently in two studies, such as one job on other hardware or in another month."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agent.report.study.changes import shown
from agent.report.study.fitted import UNLIKELY, FittedStudy
from agent.report.study.statements import Statement
from agent.search import Effect, Value
from agent.wording import listing, percent

WORTH_SAYING = 0.03


@dataclass(frozen=True)
class OptionEffect:
    """One option in one study."""

    effect: Effect
    sign: int

    @property
    def best(self) -> Value:
        return self.effect.values[int(np.argmax(self.sign * np.array(self.effect.curve)))]

    @property
    def size(self) -> float:
        """From its lowest value to its highest, as a share of the highest."""
        return float(np.ptp(self.effect.curve) / np.abs(self.effect.curve).max())

    @property
    def size_at_most(self) -> float:
        return float(np.ptp([*self.effect.low, *self.effect.high]) / np.abs(self.effect.curve).max())

    def rejects(self, value: Value) -> bool:
        """Whether the band at `value` lies wholly on the worse side of the band at the best value."""
        if value not in self.effect.values:
            return False
        bands = self.sign * np.array([self.effect.low, self.effect.high])
        best, asked = (bands[:, self.effect.values.index(v)] for v in (self.best, value))
        return bool(best.min() - asked.max() > WORTH_SAYING * abs(best.mean()))

    def __str__(self) -> str:
        if self.effect.matters:
            return f"{percent(self.size)}, best at {shown(self.best)}"
        return "no effect seen" if self.effect.chance < UNLIKELY else "unsettled"


Row = tuple[str, OptionEffect | None, OptionEffect | None]


def standings(fitted: FittedStudy, other: FittedStudy) -> list[Row]:
    """Each option that matters in either study, here and there. None where a study did not vary it."""
    here, there = (
        {e.option: OptionEffect(e, side.sign) for e in side.model.effects if side.varied(e)}
        for side in (fitted, other)
    )
    options = dict.fromkeys(effect.option for effect in (*fitted.matter, *other.matter))
    return [(option, here.get(option), there.get(option)) for option in options]


def differences(rows: list[Row]) -> list[Statement]:
    found, alike = [], []
    for option, here, there in rows:
        if here and there:
            own = list(_differences(option, here, there))
            found += own
            if here.effect.matters and there.effect.matters and not own:
                alike.append(option)
    if alike:
        verb = "matters" if len(alike) == 1 else "matter"
        found.append(Statement("modelled", f"{listing(alike)} {verb} in both studies."))
    return found


def _differences(option: str, here: OptionEffect, there: OptionEffect) -> Iterator[Statement]:
    """To matter in one study and be unproven in the other is no difference: the other must rule it out."""
    for one, two, first, second in ((here, there, "here", "there"), (there, here, "there", "here")):
        if one.effect.matters and one.size > max(two.size_at_most, 2 * two.size):
            place = "this study" if one is here else "the other study"
            large, small = percent(one.size), percent(two.size_at_most)
            support = f"Its effect is {large} {first}, and at most {small} {second}."
            yield Statement("modelled", f"{option} matters more in {place}.", support, option)
    if (
        here.effect.matters
        and there.effect.matters
        and (here.rejects(there.best) or there.rejects(here.best))
    ):
        claim = f"{option} is best at {shown(here.best)} here, but at {shown(there.best)} in the other study."
        yield Statement("modelled", claim, "Do not carry this setting from one to the other.", option)
