"""The two ready-made spaces."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agent.live.spark_options import BROADCAST, CACHED_PLAN, GIB, KRYO, MIB, PARALLEL_GC, PARTITIONS, size_of
from hibench.workloads import Resources

Specs = dict[str, dict[str, Any]]

PAPER_CAVEAT = (
    "The paper's ranges stop short of where today's Spark crashes: spark.network.timeout under 60s, "
    "spark.memory.fraction 0 and spark.memory.storageFraction 1. Its speculation, snappy and Kryo options "
    "are mostly idle until those features are on, and a local master ignores spark.task.maxFailures."
)


@dataclass(frozen=True)
class Site:
    """What is known of the place where the job runs. Of a `command` workload's, nothing is."""

    settings: Mapping[str, str] = field(default_factory=dict)
    resources: Resources | None = None
    version: tuple[int, ...] = (4, 0)
    java_version: int | None = None
    java_environment: str = ""
    """JVM options that come from environment variables."""
    uses_sql: bool = True
    pays_for_memory: bool = False

    def number(self, name: str, otherwise: int) -> int:
        text = self.settings.get(name, "")
        return int(text) if text.isdigit() else otherwise


def paper(site: Site) -> Specs:
    """Table 1 of the GIL paper, with Spark's defaults."""
    spark_4 = site.version >= (4,)
    return {
        "spark.reducer.maxSizeInFlight": _range("24m", "128m", "48m"),
        "spark.shuffle.file.buffer": _range("24k", "128k", "32k"),
        "spark.shuffle.sort.bypassMergeThreshold": _range(100, 1000, 200, step=10),
        "spark.speculation.interval": _range("100ms", "1000ms", "100ms", step="10ms"),
        "spark.speculation.multiplier": _range(1.0, 5.0, 3.0 if spark_4 else 1.5, step=0.5),
        "spark.speculation.quantile": _range(0.0, 1.0, 0.9 if spark_4 else 0.75, step=0.05),
        "spark.broadcast.blockSize": _range("2m", "128m", "4m"),
        "spark.io.compression.snappy.blockSize": _range("24k", "128k", "32k"),
        "spark.kryoserializer.buffer.max": _range("24m", "128m", "64m"),
        "spark.kryoserializer.buffer": _range("24k", "128k", "64k"),
        "spark.driver.memory": _range("6g", "12g", "1g"),
        "spark.executor.memory": _range("8g", "18g", "1g"),
        "spark.network.timeout": _range("60s", "500s", "120s", step="10s"),
        "spark.locality.wait": _range("1s", "10s", "3s"),
        "spark.task.maxFailures": _range(1, 8, 4),
        "spark.shuffle.compress": _switch(True),
        "spark.memory.fraction": _range(0.1, 1.0, 0.6, step=0.1),
        "spark.shuffle.spill.compress": _switch(True),
        "spark.broadcast.compress": _switch(True),
        "spark.memory.storageFraction": _range(0.5, 0.9, 0.5, step=0.1),
    }


def auto(site: Site) -> Specs:
    """What an expert would try first here. No option in it changes a query's meaning or its retries."""
    specs = _sql(site) if site.uses_sql else _rdd(site)
    specs["spark.serializer"] = _choice("org.apache.spark.serializer.JavaSerializer", KRYO)
    specs["spark.io.compression.codec"] = _choice("lz4", "zstd", "snappy")
    if site.resources is None:
        # A command's own settings cannot be seen, so its baseline must leave them alone.
        return {name: spec | {"default": None} for name, spec in specs.items()}
    specs["spark.memory.fraction"] = _range(0.5, 0.8, 0.6, step=0.05)
    if site.resources.kind == "local":
        # One JVM does everything, so the executor options are idle, and the master fixes the cores.
        return specs | _memory(site, "driver", (site.resources.memory_bytes or 0) // 2) | _gc(site, "driver")
    grantable = site.resources.executor_memory_bytes or 0
    return (
        specs
        | _spare_driver_memory(site)
        | _memory(site, "executor", grantable)
        | _executors(site, site.resources)
        | _gc(site, "executor")
    )


def _sql(site: Site) -> Specs:
    cores = site.resources and site.resources.cores
    is_local = site.resources and site.resources.kind == "local"
    today = site.number(PARTITIONS, 200)
    most = max(400 if is_local else 2000, 8 * (cores or 0), 2 * today)
    specs = {
        PARTITIONS: _range(max(1, min(cores or 8, today // 2)), most, 200, log=True),
        BROADCAST: _range("10m", "256m", "10m", log=True),
        "spark.sql.files.maxPartitionBytes": _range("16m", "512m", "128m", log=True),
    }
    if site.version >= (3,):
        specs["spark.sql.adaptive.enabled"] = _switch(site.version >= (3, 2))
    if site.version >= (3, 2):
        specs[CACHED_PLAN] = _switch(site.version[:2] == (3, 5))
    return specs


def _rdd(site: Site) -> Specs:
    name = "spark.default.parallelism"
    cores = (site.resources and site.resources.cores) or 8
    today = site.number(name, cores)
    return {name: {"low": max(1, min(cores, today)), "high": max(16 * cores, 2 * today), "log": True}}


def _memory(site: Site, process: str, available: int) -> Specs:
    name = f"spark.{process}.memory"
    today = size_of(name, site.settings.get(name)) or GIB
    most = min(max(4 * today, 8 * GIB), available) if available else 2 * today
    step = GIB if today >= 4 * GIB else GIB // 2
    # Smaller executors may be placed sooner, but a smaller driver saves nothing except money.
    shrink = 16 if site.pays_for_memory else 4 if process == "executor" else 1
    least = max(step, today // shrink // step * step)
    if most < least + step:
        return {}
    low, high, by = (f"{amount // MIB}m" for amount in (least, most // step * step, step))
    return {name: _range(low, high, "1g", step=by)}


def _spare_driver_memory(site: Site) -> Specs:
    """A cluster's driver runs no task, so more memory would not speed it up. Less may be cheaper."""
    today = size_of("spark.driver.memory", site.settings.get("spark.driver.memory")) or GIB
    return _memory(site, "driver", today) if site.pays_for_memory and today > GIB else {}


def _executors(site: Site, resources: Resources) -> Specs:
    """Cores per executor and how many executors: up to four times today's share of a shared cluster."""
    cores = "spark.executor.cores"
    least_cores = site.number("spark.task.cpus", 1)
    most_cores = min(resources.executor_cores or 4, max(8, site.number(cores, 1)))
    specs: Specs = {cores: {"low": least_cores, "high": most_cores}} if most_cores > least_cores else {}
    if resources.kind == "standalone":
        # Unset, an application takes every free core; a cap below one executor's cores would never start.
        name, least = "spark.cores.max", max(most_cores if specs else 1, least_cores)
        most = min(resources.cores or 0, 4 * site.number(name, resources.cores or 0))
    else:
        is_dynamic = site.settings.get("spark.dynamicAllocation.enabled", "").lower() == "true"
        name = "spark.dynamicAllocation.maxExecutors" if is_dynamic else "spark.executor.instances"
        floors = (
            "dynamicAllocation.minExecutors",
            "dynamicAllocation.initialExecutors",
            "executor.instances",
        )
        least = max(1, *(site.number(f"spark.{floor}", 1) * is_dynamic for floor in floors))
        most = 4 * site.number(name, 8 if is_dynamic else 2)
        most = min(most, resources.cores or most)
    return specs | ({name: {"low": least, "high": most}} if most > least else {})


def _gc(site: Site, process: str) -> Specs:
    """Through whichever of Spark's two keys for JVM options is free, so that the user's stay in force."""
    keys = [f"spark.{process}.extraJavaOptions"]
    if site.version >= (3,):
        keys.append(f"spark.{process}.defaultJavaOptions")
    free = [key for key in keys if key not in site.settings]
    in_force = [site.java_environment, *(site.settings.get(key, "") for key in keys)]
    if not free or re.search(r"\+Use\w+GC\b", " ".join(in_force)):
        return {}
    spec = _choice("-XX:+UseG1GC", PARALLEL_GC)
    # An executor's JVM chooses by the size of its container, so only a local one is known to use G1.
    uses_g1 = process == "driver" and (site.java_version or 0) >= 9
    return {free[0]: spec if uses_g1 else {"choices": spec["choices"]}}


def _range(low: Any, high: Any, default: Any, **scale: Any) -> dict[str, Any]:
    return {"low": low, "high": high, "default": default, **scale}


def _choice(default: Any, *others: Any) -> dict[str, Any]:
    return {"choices": [default, *others], "default": default}


def _switch(default: bool) -> dict[str, Any]:
    return {"choices": [False, True], "default": default}
