"""The settings that switch an engine on in the container that a job has today."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from agent.record import Record
from agent.search.measurement import Config
from agent.spark import options
from agent.spark.model.overhead import EXECUTOR
from agent.spark.option import Settings, SparkOption
from agent.units import as_settings
from perfcollect import Profile
from sparkbasics.containers import is_in_container, off_heap_bytes
from sparkbasics.engines import PLUGINS, Plugin
from sparkbasics.failures import JVM_CRASH, OUT_OF_CONTAINER_MEMORY, OUT_OF_HEAP
from sparkbasics.sizes import MIB

OPTION, OFF = "engine", "none"
"""In a study the engine is one more option, whose values say how the memory is divided."""
OFF_HEAP_SHARES = (0.5, 0.75, 0.25)
"""In the order in which they are tried."""
NOT_LOADED = "The engine did not run as it was set up."
LEAST_HEAP = 512 * MIB
_NOT_LINKED = re.compile(
    r"ClassNotFoundException|SIGILL"
    r"|(NoClassDefFound|NoSuchMethod|UnsatisfiedLink|UnsupportedClassVersion)Error"
)
_SPARKS_SHUFFLES = ("sort", "tungsten-sort", "org.apache.spark.shuffle.sort.SortShuffleManager")
_SIZING = re.compile(
    r"spark\.(master|memory\.offHeap\.\w+|(driver|executor)\.memory|[\w.]+[mM]emoryOverhead\w*"
    r"|kubernetes\.resource\.type)"
)


class EngineSwitch(Record):
    name: str
    settings: dict[str, str] = {}
    """Those that load it, with the job's own plugins, jars and class paths."""
    sizing: dict[str, str] = {}
    """The job's own settings that size its containers."""
    jar: str = ""

    @classmethod
    def of(cls, plugin: Plugin, jar: str, today: Mapping[str, str]) -> EngineSwitch:
        """`jar` is a path on the host that submits the job, or a URI."""
        sizing = {name: value for name, value in today.items() if _SIZING.fullmatch(name)}
        return cls(name=plugin.key, settings=_loading(plugin, jar, today), sizing=sizing, jar=jar)

    @property
    def plugin(self) -> Plugin:
        return PLUGINS[self.name]

    @property
    def heap(self) -> SparkOption:
        """The option that sizes the JVMs in which tasks run."""
        is_local = re.fullmatch(r"local(\[.*\])?", self.sizing.get(options.MASTER.name, "local"))
        return options.DRIVER_HEAP if is_local else options.EXECUTOR_HEAP

    @property
    def shares(self) -> dict[str, float]:
        """The option's values that switch it on, with the share of the memory that each puts off heap."""
        memory = self._memory(Settings(self.sizing))
        possible = (share for share in OFF_HEAP_SHARES if (1 - share) * memory >= LEAST_HEAP)
        return {f"{self.name} with {share:.0%} off heap": share for share in possible}

    def spelt_out(self, config: Config) -> Config:
        """Returns the configuration with Spark's own settings in place of the engine's option."""
        plain = {name: value for name, value in config.items() if name != OPTION}
        if not is_on(config):
            return plain
        settings = Settings({**self.sizing, **as_settings(plain)})
        return {**plain, **self.settings, **self._divided(settings, self.shares[str(config[OPTION])])}

    def why_not_counted(self, log: Profile | None, config: Config) -> str:
        """Returns why a run that ended well is no result of the engine's, if it is none."""
        if log is None:
            return f"{NOT_LOADED} No event log shows that it loaded."
        if not log.engine:
            return f"{NOT_LOADED} It took over no operator. The job's code may set spark.plugins itself."
        logged, passed = Settings(log.settings), Settings(as_settings(self.spelt_out(config)))
        for option in (self.heap, options.OFF_HEAP):
            if logged.differs(option, passed):
                return f"{NOT_LOADED} The job's code sets {option.name}, so its memory cannot be divided."
        lost = "\n".join(executor.removal_reason or "" for executor in log.executor_history)
        if re.search(f"{JVM_CRASH}|{OUT_OF_HEAP}|{OUT_OF_CONTAINER_MEMORY}", lost):
            return "An executor crashed or ran out of memory under the engine, though the job went on."
        return ""

    def _divided(self, settings: Settings, share: float) -> dict[str, str]:
        mebibytes = int(self._memory(settings) // MIB)
        off_heap = int(share * mebibytes)
        divided = {
            self.heap.name: f"{mebibytes - off_heap}m",
            "spark.memory.offHeap.enabled": "true",
            options.OFF_HEAP.name: f"{off_heap}m",
        }
        if is_in_container(settings.given, "executor") and not settings.written(EXECUTOR.overhead):
            # By default it would shrink with the heap, and an engine uses more memory than it reserves.
            divided[EXECUTOR.overhead.name] = f"{int(EXECUTOR.overhead_bytes(settings) // MIB)}m"
        return divided

    def _memory(self, settings: Settings) -> float:
        return settings.amount(self.heap) + off_heap_bytes(settings.given)


def is_on(config: Config) -> bool:
    return config.get(OPTION, OFF) != OFF


def did_not_load(reason: str) -> bool:
    """Returns whether a run's failure shows that, so that no other division of the memory would help."""
    return reason.startswith(NOT_LOADED) or bool(_NOT_LINKED.search(reason))


def _loading(plugin: Plugin, jar: str, today: Mapping[str, str]) -> dict[str, str]:
    def added(name: str, separator: str, *items: str) -> dict[str, str]:
        own = (item.strip() for item in today.get(name, "").split(separator))
        return {name: separator.join(dict.fromkeys(filter(None, (*own, *items))))}

    path = re.sub(r"^(local|file):(//)?", "", jar)
    class_path = [] if "://" in path else [path]
    settings = added("spark.plugins", ",", plugin.plugin_class)
    if today.get(options.MASTER.name, "").startswith("yarn") and not jar.startswith("local:"):
        # YARN puts the jar into the folder in which each container starts.
        settings |= added("spark.yarn.dist.jars", ",", jar)
        class_path.append(PurePosixPath(path).name)
    for role in ("driver", "executor"):
        settings |= added(f"spark.{role}.extraClassPath", ":", *class_path)
    if today.get("spark.shuffle.manager", "sort") in _SPARKS_SHUFFLES:
        return settings | {"spark.shuffle.manager": plugin.shuffle_manager}
    return settings | dict(plugin.without_its_shuffle)
