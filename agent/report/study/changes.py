"""The options to change, each one's share of the gain, and the change ready to paste."""

from __future__ import annotations

from dataclasses import dataclass

from agent.report.phrases import quoted_flags
from agent.report.study.fitted import FittedStudy
from agent.report.study.shares import Shares
from agent.search import Value, render
from agent.study.result import overlay
from agent.units import as_settings
from sparkbasics.properties import format_properties

MOST_IN_VIEW = 4


@dataclass(frozen=True)
class Credit:
    option: str
    before: str
    after: str
    reason: str
    share: float | None


def shown(value: Value | None) -> str:
    """For reading only: a table may record 1 as 0.9999999999999999."""
    if value is None:
        return "unset"
    return render(float(f"{value:.12g}") if isinstance(value, float) else value)


def credits_for(fitted: FittedStudy, shares: Shares) -> list[Credit]:
    """The largest share first."""
    credited = (
        Credit(c.option, shown(c.before), shown(c.after), c.reason, shares.by_option.get(c.option))
        for c in (fitted.result.changes if fitted.finished else ())
    )
    return sorted(credited, key=lambda credit: -(credit.share or 0))


def snippets(fitted: FittedStudy) -> list[tuple[str, str]]:
    """Title and text."""
    settings = as_settings(overlay(fitted.study, fitted.result.searched))
    flags = " \\\n".join(quoted_flags({name: value}) for name, value in settings.items())
    return [
        ("Add after your own spark-submit flags", flags),
        (
            "For spark-defaults.conf, which your line's flags override",
            format_properties(settings).rstrip("\n"),
        ),
    ]
