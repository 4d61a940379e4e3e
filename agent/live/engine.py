"""Makes a target ready for `tune --engine`, or says before any run why the engine cannot work there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent.errors import InputError
from agent.live.survey import Survey
from agent.spark.engine.division import Division
from agent.spark.engine.gain import why_unavailable
from agent.spark.engine.switch import OFF, OPTION, EngineSwitch
from agent.spark.run import LoggedRun
from agent.study.records import Header
from agent.wording import listing, memory
from hibench.workloads import SubmitWorkload
from hibench.workloads.plugin_jar import PluginJar
from perfcollect import Profile
from sparkbasics.engines import PLUGINS, Plugin, engine_in

_WITHOUT = "Leave out --engine."
_BUILT_FOR = re.compile(r"spark(\d+\.\d+)_(\d+\.\d+)")
_USES_SQL = re.compile(r"\.(read|sql|table|range|createDataFrame|toDF)\b")
_USES_RDDS = re.compile(r"\.(parallelize|textFile|wholeTextFiles|binaryFiles|sequenceFile)\(")
_USES_PYTHON = re.compile(
    r"@(\w+\.)?(pandas_)?udf\b|\b(pandas_)?udf(\.register)?\(|\.(map|apply)In(Pandas|Arrow)\("
)


@dataclass(frozen=True)
class WantedEngine:
    plugin: Plugin
    jar: str = ""
    """The user's own, in place of Maven's."""

    @classmethod
    def named(cls, name: str | None, jar: str | None) -> WantedEngine | None:
        if name is None and jar:
            raise InputError(f"--engine-jar goes with --engine. Add --engine {next(iter(PLUGINS))}.")
        if name is not None and name.lower() not in PLUGINS:
            raise InputError(f"--engine {name}: the engines that can be tried are: {listing(list(PLUGINS))}.")
        return None if name is None else cls(PLUGINS[name.lower()], jar or "")


def with_engine(header: Header, found: Survey, wanted: WantedEngine, logs: Sequence[Profile]) -> Header:
    """Returns the header with the engine as one more option. `logs` are of the job's earlier runs."""
    connection, plugin = found.connection, wanted.plugin
    if not isinstance(workload := connection.workload, SubmitWorkload):
        raise InputError(f"--engine needs a spark-submit line, since only its output is checked. {_WITHOUT}")
    today = connection.settings
    _refuse_other_versions(wanted, workload)
    if engine := engine_in(today):
        raise InputError(f"The job already runs under {engine.name}, and is tuned with it. {_WITHOUT}")
    _refuse_without_gain(plugin, logs)
    if not (unplaced := EngineSwitch.of(plugin, "", today)).shares:
        size = memory(found.site.settings.amount(unplaced.heap))
        raise InputError(
            f"{size} is too little to divide with an engine. Give {unplaced.heap.name} 1g or more."
        )
    place = PluginJar(workload, today, connection.file.target.workers)
    jar = place.given(wanted.jar) if wanted.jar else place.resolved(plugin.artifact)
    switch = EngineSwitch.of(plugin, jar, today)
    # The engine is judged in the memory that the job has today.
    kept = set[str]() if not header.description.preset else {switch.heap.name}
    space = {name: spec for name, spec in header.space.items() if name not in kept}
    baseline = {name: value for name, value in header.baseline.items() if name not in kept}
    return header.model_copy(
        update={
            "engine": switch,
            "space": space | {OPTION: {"choices": [OFF, *switch.shares], "default": OFF}},
            "baseline": baseline | {OPTION: OFF},
            "prior": tuple(replace(run, config={OPTION: OFF, **run.config}) for run in header.prior),
            "warnings": (*header.warnings, *(() if logs else _read_from_source(plugin, workload))),
        }
    )


def _refuse_other_versions(wanted: WantedEngine, workload: SubmitWorkload) -> None:
    plugin, spark = wanted.plugin, workload.installation()
    version = ".".join(map(str, spark.version or ()))
    built_for = _BUILT_FOR.search(wanted.jar.rpartition("/")[2])
    is_built_for_it = built_for and built_for.groups() == (spark.release, spark.scala)
    if not is_built_for_it and (why := why_unavailable(plugin, version)):
        raise InputError(f"{why} {_WITHOUT}")
    if built_for and not is_built_for_it:
        raise InputError(
            f"--engine-jar is for Spark {built_for[1]} and Scala {built_for[2]}, but the target has "
            f"{spark.release} and {spark.scala}. Give the jar for those, or leave the flag out."
        )
    if spark.java_version < plugin.least_java:
        raise InputError(
            f"{plugin.name} needs Java {plugin.least_java}, and the target has {spark.java_version}. "
            "Point JAVA_HOME at a newer one."
        )


def _refuse_without_gain(plugin: Plugin, logs: Sequence[Profile]) -> None:
    if finished := [log for log in logs if log.status == "succeeded"]:
        run = LoggedRun(max(finished, key=lambda log: log.started or 0))
        if why := Division.of(run, plugin).why_not_worth_a_run:
            raise InputError(f"{why} {_WITHOUT}")


def _read_from_source(plugin: Plugin, workload: SubmitWorkload) -> Iterator[str]:
    """Its modules may do more than its main file shows, so the first run's log has the last word."""
    source = workload.python_source()
    then = "It is tried only if the first run shows enough for it to take over."
    if _USES_RDDS.search(source) and not _USES_SQL.search(source):
        yield f"This looks like an RDD job, and {plugin.name} runs only SQL and DataFrames. {then}"
    elif _USES_PYTHON.search(source):
        yield f"The job has Python UDFs, which {plugin.name} leaves to Spark. {then}"
