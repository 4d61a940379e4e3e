"""The sentence at the top of the page."""

from __future__ import annotations

from agent.report.evidence import Evidence
from agent.report.wording import count, percent

QUALITIES = {"time": "fast", "throughput": "fast", "cost": "cheap", "cpu": "frugal with CPU"}


def headline(evidence: Evidence) -> str:
    result = evidence.result
    if not evidence.finished:
        return "No run finished, so there is nothing to recommend." if result.runs else "Nothing has run yet."
    if len(evidence.finished) == 1:
        return "One finished run is too few to recommend a change."
    measured = _speedup(evidence)
    if result.verdict == "improved":
        return f"The tuned settings {f'are {measured}' if measured else 'beat the baseline'}."
    if result.verdict == "no-gain":
        return "Keep today's settings: tuning found no gain worth having."
    if measured:
        return f"No gain is proven: the best candidate measured {measured}."
    return _unconfirmed(evidence)


def _speedup(evidence: Evidence) -> str | None:
    result = evidence.result
    if result.speedup is None or result.speedup_interval is None:
        return None
    low, high = result.speedup_interval
    word = QUALITIES.get(result.objective, "good")
    return f"{result.speedup:.2f}× as {word} (90% interval {low:.2f} to {high:.2f})"


def _unconfirmed(evidence: Evidence) -> str:
    """A single recorded value is reported as what it is, and never as a speed-up."""
    result, term = evidence.result, evidence.objective
    pair = evidence.sides.objective(term)
    if not evidence.study.header.description.replay or result.value is None:
        return f"No gain is proven after {count(result.runs, 'run')}."
    against = ""
    if pair and pair.change and pair.before > 0:
        against = f", {percent(abs(pair.change))} {'above' if pair.change > 0 else 'below'} the baseline"
    return f"The chosen row recorded {term.words} of {term.show(result.value)}{against}, unconfirmed."
