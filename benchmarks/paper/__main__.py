"""Tables 5 and 6 of the GIL paper, and its third question, beside the published figures.

python -m benchmarks.paper [--cache DIR] [--method NAME]... [--jobs 2]
"""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean, harmonic_mean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.paper.data import PaperCase, Score
from benchmarks.paper.methods import METHODS
from benchmarks.paper.protocols import from_scratch, low2high, mod2high
from testbed.data import data_folder

HARDWARE = ("skylake", "haswell", "storage")
BUDGETS = {"low2high": 400, "mod2high": 200, "scratch": 200}
SEEDS = 5
# One search of gil++ costs as much as five of all the other methods together.
ONE_SEED = ("gil++, 30 runs", "gil++")
NOT_FROM_SCRATCH = ("DEFAULT", "GIL+ as printed", "gil++")
PUBLISHED = {  # For each of HARDWARE, and then over all three.
    "low2high": {
        "DEFAULT": (43, 29, 25, 31),
        "RS": (22, 11, 11, 13),
        "NN": (22, 17, 13, 16),
        "DAC": (36, 18, 19, 22),
        "BO": (14, 1, 2, 2),
        "GIL": (13, 7, 7, 8),
        "GIL+": (10, 7, 5, 7),
    },
    "mod2high": {
        "DEFAULT": (43, 29, 25, 31),
        "RS": (17, 10, 9, 11),
        "NN": (19, 13, 9, 13),
        "DAC": (22, 14, 10, 14),
        "BO": (7, 1, 2, 2),
        "GIL": (2, 2, 6, 2),
        "GIL+": (7, 6, 3, 4),
    },
}

load = cache(PaperCase.load)


@dataclass(frozen=True)
class Cell:
    """One bar of the paper's Figures 5 to 8: RP in percent, averaged over the seeds."""

    setting: str
    workload: str
    target: str
    found: float
    picked: float
    cpu_seconds: float


def measure(data: Path, method: str, workload: str) -> list[Cell]:
    cells = []
    for target in HARDWARE:
        starts = [("low2high", target), *(("mod2high", source) for source in HARDWARE if source != target)]
        if method not in NOT_FROM_SCRATCH:
            starts.append(("scratch", target))
        for setting, source in starts:
            began = time.process_time()
            cases = load(data, workload, target), load(data, workload, source)
            with threadpool_limits(1):
                scores = [
                    search(method, setting, *cases, seed)
                    for seed in range(1 if method in ONE_SEED else SEEDS)
                ]
            found, picked = 100 * fmean(s.found for s in scores), 100 * fmean(s.picked for s in scores)
            cells.append(Cell(setting, workload, target, found, picked, time.process_time() - began))
    return cells


def search(method: str, setting: str, target: PaperCase, source: PaperCase, seed: int) -> Score:
    if method == "DEFAULT":
        return target.default()
    rng, values = np.random.default_rng(seed), target.table.values
    if setting == "mod2high":
        start = mod2high(values, source.table.values, rng)
    else:
        start = low2high(values, rng) if setting == "low2high" else from_scratch(values, rng)
    return target.search(METHODS[method], start, 30 if method == "gil++, 30 runs" else BUDGETS[setting], seed)


def cells_of(method: str, data: Path, kept: Path | None, workers: ProcessPoolExecutor) -> list[Cell]:
    file = kept / f"{method}.json" if kept else None
    if file and file.exists():
        return [Cell(**cell) for cell in json.loads(file.read_text())]
    workloads = sorted(path.stem for path in (data / "perf" / HARDWARE[0]).glob("*.csv"))
    cells = [cell for part in workers.map(partial(measure, data, method), workloads) for cell in part]
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([asdict(cell) for cell in cells]))
    return cells


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (headings, ["---", *["---:"] * (len(headings) - 1)], *rows):
        print(f"| {' | '.join(row)} |")


def rp_row(method: str, setting: str, cells: Sequence[Cell]) -> list[str]:
    cells = [cell for cell in cells if cell.setting == setting]
    groups = [*([cell for cell in cells if cell.target == target] for target in HARDWARE), cells]
    means = [f"{harmonic_mean([cell.found for cell in group]):.1f}" for group in groups]
    if published := PUBLISHED[setting].get(method):
        means = [f"{ours} ({theirs})" for ours, theirs in zip(means, published, strict=True)]
    found, picked = [cell.found for cell in cells], [cell.picked for cell in cells]
    return [method, *means, *(f"{mean:.1f}" for mean in (fmean(found), harmonic_mean(picked), fmean(picked)))]


def prior_row(method: str, cells: Sequence[Cell]) -> list[str]:
    """A gain is in throughput, which is 100 - RP. Both sources of a target count as one case."""
    scratch = {(cell.workload, cell.target): cell.found for cell in cells if cell.setting == "scratch"}
    prior = {
        key: fmean(c.found for c in cells if c.setting == "mod2high" and (c.workload, c.target) == key)
        for key in scratch
    }
    gains = np.array([100 * ((100 - prior[key]) / (100 - scratch[key]) - 1) for key in scratch])
    gain = f"{gains.mean():+.1f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.1f}"
    return [method, f"{fmean(scratch.values()):.1f}", f"{fmean(prior.values()):.1f}", gain]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="keep each method's results here, and reuse them")
    parser.add_argument("--method", action="append", choices=["DEFAULT", *METHODS])
    parser.add_argument("--jobs", type=int, default=2)
    flags, began = parser.parse_args(), time.monotonic()
    data = data_folder("gil")
    with ProcessPoolExecutor(flags.jobs) as workers:
        results = {m: cells_of(m, data, flags.cache, workers) for m in flags.method or ("DEFAULT", *METHODS)}
    headings = [
        "RP %",
        *map(str.title, HARDWARE),
        "Harmonic",
        "Arithmetic",
        "Pick, harmonic",
        "Pick, arithmetic",
    ]
    for number, setting in ((5, "low2high"), (6, "mod2high")):
        title = f"Table {number}: {setting}, {BUDGETS[setting]} runs (published figures in brackets)"
        print_table(title, headings, (rp_row(method, setting, cells) for method, cells in results.items()))
    print_table(
        "What prior knowledge is worth, 200 runs (published: a gain of 2 to 15%, and 3% for GIL and GIL+)",
        [
            "Arithmetic means",
            "RP % from a random start",
            "RP % from mod2high's start",
            "Gain in throughput, %",
        ],
        (prior_row(method, cells) for method, cells in results.items() if method not in NOT_FROM_SCRATCH),
    )
    cpu = sum(cell.cpu_seconds for cells in results.values() for cell in cells)
    print(f"\nCPU time {cpu:.0f} s, cached results included; wall time {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
