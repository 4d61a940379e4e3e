"""Native engines, which replace Spark's operators and leave the job's code alone.

All that is known of each one is here. An `Engine` can be recognised in a log; a `Plugin` can also be tried.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache


@dataclass(frozen=True, eq=False)
class Engine:
    name: str
    marks: str
    """A pattern for what it adds to the names of the operators that it runs."""
    plugin_class: str = ""
    explaining: str = ""
    """How it says why it left an operator to Spark. It follows "which"."""
    cures: Mapping[str, str] = field(default_factory=dict)
    """By Spark's name for an operator that it left, what would bring that part of the plan in."""
    prints_columns_first: bool = False
    """Whether a plan gives the columns of its sorts, windows and aggregates before their keys."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Plugin(Engine):
    artifact: str
    """Its Maven coordinates, with `{spark}` and `{scala}` for their first two numbers."""
    spark_versions: tuple[str, ...]
    least_java: int
    shuffle_manager: str
    without_its_shuffle: Mapping[str, str]
    """Settings with which it runs beside the job's own shuffle manager."""
    formats: frozenset[str]
    """Those that it scans."""
    operators: frozenset[str]
    """Those that it runs, by Spark's names."""
    speedup: float
    """Of the time in those. `python -m benchmarks.engine accuracy` judges this and the next."""
    loading_seconds: float
    known_differences: str
    """Data on which its answer is not Spark's."""

    @property
    def key(self) -> str:
        """What `--engine` takes."""
        return self.name.lower()


USUAL_SPEEDUP = 2.0
"""Assumed for an operator that any engine left to Spark."""

COMET = Plugin(
    "Comet",
    r"^Comet",
    "org.apache.spark.CometPlugin",
    artifact="org.apache.datafusion:comet-spark-spark{spark}_{scala}:1.2.0",
    spark_versions=("3.5", "4.0", "4.1"),
    least_java=17,
    shuffle_manager="org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
    without_its_shuffle={"spark.comet.shuffle.enabled": "false"},
    formats=frozenset({"parquet"}),
    operators=frozenset(
        (
            *("Scan", "Project", "Filter", "Sample", "Expand", "Generate", "Union", "Coalesce"),
            *("GlobalLimit", "LocalLimit", "CollectLimit", "TakeOrderedAndProject"),
            *("HashAggregate", "ObjectHashAggregate", "SortAggregate", "Sort", "Window", "WindowGroupLimit"),
            *("BroadcastHashJoin", "ShuffledHashJoin", "SortMergeJoin", "BroadcastNestedLoopJoin"),
            *("Exchange", "BroadcastExchange"),
        )
    ),
    speedup=3.0,
    loading_seconds=1.0,
    known_differences=(
        "dates before 1582 in files of the legacy calendar, strings that are not UTF-8, and signed zeros"
    ),
    prints_columns_first=True,
    explaining="spark.comet.explain.fallback.enabled=true names in the driver's log",
    cures={
        "Scan": "Store it as Parquet, with no smallint column.",
        "InMemoryTableScan": "Drop the cache, or write the data as Parquet and read that.",
        "CartesianProduct": "Join on an equality, or broadcast one side.",
    },
)
ENGINES = (
    COMET,
    Engine(
        "Gluten",
        r"^(Velox|Gluten|CH)[A-Z]|Transformer\b|^Columnar(?!ToRow)",
        "org.apache.gluten.GlutenPlugin",
    ),
    Engine("Photon", r"^Photon"),
    Engine("RAPIDS", r"^Gpu[A-Z]", "com.nvidia.spark.SQLPlugin", "spark.rapids.sql.explain=NOT_ON_GPU names"),
    Engine("Auron", r"^(Auron|Native)[A-Z]"),
)
PLUGINS = {engine.key: engine for engine in ENGINES if isinstance(engine, Plugin)}


@lru_cache(maxsize=1024)
def engine_of(operator_name: str) -> Engine | None:
    """Returns the engine that runs an operator of this name, or None for one of Spark's own."""
    word = operator_name.removeprefix("Execute ").partition(" ")[0]
    return next((engine for engine in ENGINES if re.search(engine.marks, word)), None)


def engine_in(settings: Mapping[str, str]) -> Engine | None:
    """Returns the engine that these settings switch on."""
    plugins = [name.strip() for name in settings.get("spark.plugins", "").split(",")]
    return next((engine for engine in ENGINES if engine.plugin_class in filter(None, plugins)), None)
