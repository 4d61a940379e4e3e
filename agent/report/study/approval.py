"""What whoever approves a change must know first, each as a name, a figure and a remark."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median

from agent.job.gain import GainWording
from agent.job.glossary import Term
from agent.report.study.fitted import FittedStudy
from agent.spark.observe import cost_of
from agent.spark.packing import unpack
from agent.spark.run import LoggedRun
from agent.study.records import Trial
from agent.wording import capitalised, count, memory, number, percent, quantity, scaled

Tile = tuple[str, str, str]
SAME_INPUT = 0.02


def job_name(fitted: FittedStudy) -> str:
    """The application's own name, where its log gives one."""
    first = fitted.study.reference
    profile = unpack(first.profile) if first else None
    return (profile and profile.name) or fitted.study.header.description.job


def approval_tiles(fitted: FittedStudy) -> list[Tile]:
    if not fitted.finished:
        return []
    if fitted.study.header.description.replay:
        return [*_objective(fitted)]
    return [
        *_objective(fitted),
        *_other_outcomes(fitted),
        _input(fitted),
        _headroom(fitted.sides.tuned or fitted.sides.baseline),
        _output_check(fitted),
        _output_files(fitted),
    ]


def _objective(fitted: FittedStudy) -> Iterator[Tile]:
    result, term = fitted.result, fitted.objective
    if result.prices:
        term = Term("cost of a run", result.prices.currency)
    name, pair = capitalised(term.words), fitted.sides.objective(term)
    if result.speedup and result.baseline_value and result.tuned_value:
        yield (
            name,
            _arrow(result.baseline_value, result.tuned_value, term.unit),
            result.wording.amount(result.speedup),
        )
    elif pair:
        yield name, _arrow(pair.before, pair.after, term.unit), "not confirmed"
    elif (first := fitted.study.baseline_run) and first.value is not None:
        yield name, term.show(first.value), "the baseline's first run"


def _other_outcomes(fitted: FittedStudy) -> Iterator[Tile]:
    header, sides = fitted.study.header, fitted.sides

    def cost(trial: Trial) -> float | None:
        return cost_of(trial.totals, header.prices) or None

    sizes = sides.pair(Term("input"), lambda trial: trial.input_bytes)
    is_like_for_like = not sizes or abs(sizes.change or 0) < SAME_INPUT
    for objective, pair in (
        ("time", sides.pair(Term("Run time", "s"), lambda trial: trial.seconds)),
        ("cost", sides.pair(Term("Cost of a run", header.prices.currency), cost)),
    ):
        if pair and objective != header.objective.name:
            change = GainWording(objective, "minimize").amount(pair.before / pair.after)
            remark = change if is_like_for_like else "on inputs of different sizes"
            yield pair.term.words, _arrow(pair.before, pair.after, pair.term.unit), remark


def _arrow(before: float, after: float, unit: str) -> str:
    size, name = scaled(max(abs(before), abs(after)), unit)
    return f"{number(before / size)} → {number(after / size)} {name}".rstrip()


def _input(fitted: FittedStudy) -> Tile:
    runs = (*fitted.sides.baseline, *fitted.sides.tuned)
    sizes = [trial.input_bytes for trial in runs if trial.input_bytes]
    if not sizes:
        return "Input tested", "Unknown", "set workload.input_size"
    is_one = max(sizes) < (1 + SAME_INPUT) * min(sizes)
    remark = "nothing larger was compared" if is_one else f"at most; {quantity(min(sizes), 'B')} at least"
    return "Input tested", quantity(max(sizes), "B"), remark


def _headroom(runs: Sequence[Trial]) -> Tile:
    heaps = [
        (peak, trial.totals["heap_bytes"])
        for trial in runs
        if trial.totals.get("heap_bytes") and (peak := _peak(trial))
    ]
    if not heaps:
        return "Memory headroom", "Unknown", "no run logged its heap"
    peak, heap = max(heaps)
    return (
        "Memory headroom",
        percent(max(1 - peak / heap, 0)),
        f"heap peaked at {memory(peak)} of {memory(heap)}",
    )


def _peak(trial: Trial) -> float | None:
    """In the JVMs that run tasks, whose heap `heap_bytes` is."""
    profile = unpack(trial.profile)
    return LoggedRun(profile).peak_heap_bytes if profile else trial.totals.get("peak_heap_bytes")


def _output_check(fitted: FittedStudy) -> Tile:
    if fitted.result.output == "differs":
        return "Output check", "Differs", f"in {count(len(fitted.study.outputs.differing), 'run')}"
    if fitted.result.output == "same":
        return "Output check", "Same", "rows and content"
    if "verify" not in fitted.study.header.description.measured_with:
        return "Output check", "Unchecked", "set workload.verify"
    config = fitted.candidate or fitted.study.header.baseline
    runs = [trial for trial in fitted.study.trials if trial.config == config]
    if failed := sum("workload.verify" in trial.reason for trial in runs):
        return "Output check", "Failed", f"verify, in {failed} of {count(len(runs), 'run')}"
    passed = sum(trial.digest is not None for trial in runs)
    return "Output check", "Passed" if passed else "Not run", f"verify, in {count(passed, 'run')}"


def _output_files(fitted: FittedStudy) -> Tile:
    pair = fitted.sides.pair(Term("files"), lambda trial: trial.totals.get("output_files"))
    if not pair:
        today = [t.totals["output_files"] for t in fitted.sides.baseline if "output_files" in t.totals]
        if today:
            return "Output files", f"{median(today):,.0f}", "with the baseline"
        return "Output files", "Unknown", "no run logged a count"
    if pair.before == pair.after:
        return "Output files", f"{pair.after:,.0f}", "unchanged"
    return "Output files", f"{pair.before:,.0f} → {pair.after:,.0f}", "check what reads them"
