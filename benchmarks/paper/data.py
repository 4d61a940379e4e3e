"""The authors' measurements, ready to be searched."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agent.replay.loss import relative_performance
from agent.replay.pool import make_pool
from agent.search import Measurement
from agent.search.candidates import Candidates
from agent.search.options import Array
from agent.search.problem import SearchProblem
from agent.search.runs import Indices, Runs
from agent.tables import Selection, read_recording
from benchmarks.paper.methods import Experiment, Method

SPARK_2_2_DEFAULTS = {
    "spark.broadcast.blockSize": "4m",
    "spark.broadcast.compress": "true",
    "spark.driver.memory": "1g",
    "spark.executor.memory": "1g",
    "spark.io.compression.snappy.blockSize": "32k",
    "spark.kryoserializer.buffer": "64k",
    "spark.kryoserializer.buffer.max": "64m",
    "spark.locality.wait": "3s",
    "spark.memory.fraction": "0.6",
    "spark.memory.storageFraction": "0.5",
    "spark.network.timeout": "120s",
    "spark.reducer.maxSizeInFlight": "48m",
    "spark.shuffle.compress": "true",
    "spark.shuffle.file.buffer": "32k",
    "spark.shuffle.sort.bypassMergeThreshold": "200",
    "spark.shuffle.spill.compress": "true",
    "spark.speculation.interval": "100ms",
    "spark.speculation.multiplier": "1.5",
    "spark.speculation.quantile": "0.75",
    "spark.task.maxFailures": "4",
}


@dataclass(frozen=True)
class Score:
    """Relative performance, as shares."""

    found: float
    """Of the best row among those that ran and the one picked."""
    picked: float


@dataclass(frozen=True)
class PaperCase:
    """One workload on one hardware."""

    problem: SearchProblem
    table: Runs

    @classmethod
    def load(cls, folder: Path, workload: str, hardware: str) -> PaperCase:
        pool = make_pool(read_recording(folder, Selection(workload=workload, hardware=hardware)))
        runs = ((pool.config(row), pool.recording.observe(row)) for row in pool.rows.tolist())
        table = Runs.of(
            pool.space, (Measurement(config, run.value, run.metrics) for config, run in runs), "maximize"
        )
        return cls(
            SearchProblem(pool.space, 1, 0, None, table[:0], {}, Candidates(pool.space, pool.candidates)),
            table,
        )

    @property
    def losses(self) -> Array:
        return relative_performance(self.table.values, self.table.values.max())

    def search(self, method: Method, start: Indices, budget: int, seed: int) -> Score:
        experiment = Experiment(replace(self.problem, budget=budget, seed=seed), self.table)
        pick = method(experiment, start)
        return Score(float(self.losses[[*experiment.asked, pick]].min()), float(self.losses[pick]))

    def default(self) -> Score:
        """Spark's defaults were not recorded, so the row nearest to them stands in."""
        defaults = self.problem.space.encode([SPARK_2_2_DEFAULTS]).clip(0, 1)
        loss = float(self.losses[np.argmin(((self.table.points - defaults) ** 2).sum(axis=1))])
        return Score(loss, loss)
