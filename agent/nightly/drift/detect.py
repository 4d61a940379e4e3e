"""Whether tonight is unlike the nights before."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from statistics import fmean, geometric_mean

from agent.nightly.drift.trend import Trend
from agent.nightly.folder.ledger import Drift, Entry, Performance, Setup
from agent.report.glossary import metric_term, objective_words
from agent.study.records import Header, Trial
from agent.wording import capitalised, listing, percent, quantity

STANDARD_ERRORS = 2.5
LEAST_SHIFT = math.log(1.08)
GROWN, SHRUNK = 1.5, 1 / 3
FEWEST_NIGHTS_FOR_METRICS = 2
# A metric has drifted once it is outside its recent range by this factor and this amount.
MARGINS = {
    "gc_share": (1, 0.1),
    "cpu_share": (1, 0.2),
    "fetch_wait_share": (1, 0.15),
    "idle_share": (1, 0.2),
    "skew": (2, 1),
    "spill_mib": (3, 64),
    "ipc": (1.3, 0),
}


def setup_of(header: Header) -> Setup:
    parts = {
        "workload": header.description.workload,
        "master": header.description.master,
        "space": header.space,
        "objective": header.objective.name,
        "baseline": header.baseline,
        "fixed settings": header.description.fixed,
        "limits": header.limits,
    }
    return {
        name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:8]
        for name, part in parts.items()
    }


def performance_of(trials: Sequence[Trial]) -> Performance | None:
    finished = [trial for trial in trials if trial.status == "ok" and trial.value]
    if not finished:
        return None
    return Performance(
        value=geometric_mean(trial.value for trial in finished if trial.value),
        input_bytes=finished[0].input_bytes,
        metrics={
            name: fmean(values)
            for name in MARGINS
            if (values := [trial.metrics[name] for trial in finished if name in trial.metrics])
        },
    )


def announced_drift(header: Header, setup: Setup, nights: Sequence[Entry]) -> Iterator[Drift]:
    """What is known to have changed before anything runs."""
    last = next((night for night in reversed(nights) if night.performance), None)
    if last is None:
        return
    if parts := [name for name in setup if last.setup.get(name, setup[name]) != setup[name]]:
        yield Drift(kind="study", what=f"The study's {listing(parts)} changed.")
    then, now = last.spark_version, header.description.spark_version
    if then and now and then != now:
        yield Drift(kind="spark", what=f"Spark went from {then} to {now}.")


def input_drift(performance: Performance, nights: Sequence[Entry]) -> Iterator[Drift]:
    size = performance.input_bytes
    sizes = [
        night.performance.input_bytes
        for night in nights
        if night.performance and night.performance.input_bytes
    ]
    if size and sizes and not SHRUNK * min(sizes) <= size <= GROWN * max(sizes):
        side, bound = ("largest", max(sizes)) if size > max(sizes) else ("smallest", min(sizes))
        what = f"The input is {quantity(size, 'B')}; the {side} recent one was {quantity(bound, 'B')}."
        yield Drift(kind="input", what=what)


def measured_drift(
    performance: Performance, header: Header, setup: Setup, nights: Sequence[Entry]
) -> Iterator[Drift]:
    """How the current configuration, which is the header's baseline, differs from its own past."""
    earlier = _comparable(header, setup, nights)
    if not earlier:
        return
    objective = header.objective
    shift, error = Trend.of(nights, objective.name).surprise(performance, earlier)
    if abs(shift) > max(STANDARD_ERRORS * error, LEAST_SHIFT):
        what = (
            f"The job's {objective_words(objective.name)} is {percent(abs(math.expm1(shift)))} "
            f"{'above' if shift > 0 else 'below'} what recent nights predict."
        )
        yield Drift(
            kind="slower" if (shift > 0) == (objective.direction == "minimize") else "faster", what=what
        )
    for name, value in performance.metrics.items():
        factor, amount = MARGINS[name]
        usual = [old.metrics[name] for old in earlier if name in old.metrics]
        if len(usual) >= FEWEST_NIGHTS_FOR_METRICS and not (
            (min(usual) - amount) / factor <= value <= max(usual) * factor + amount
        ):
            term = metric_term(name)
            what = f"{capitalised(term.words)} is {term.show(value)}; it was about {term.show(fmean(usual))}."
            yield Drift(kind="metrics", what=what)


def _comparable(header: Header, setup: Setup, nights: Sequence[Entry]) -> list[Performance]:
    """Nights of this configuration since the last drift, which set the new normal."""
    performances = []
    for night in reversed(nights):
        if night.performance and (night.config, night.setup) == (header.baseline, setup):
            performances.append(night.performance)
        if any(drift.kind != "input" for drift in night.drift):
            break
    return performances
