"""How the driver's JVM was started, which the job's code can no longer change."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sparkbasics.arguments import FLAGS_WITH_VALUE, OPTION_OF_FLAG, SWITCHES, Flag, SubmitLine
from sparkbasics.containers import DEFAULT_HEAP
from sparkbasics.settings import number, size
from sparkbasics.sizes import MIB

DRIVER_MEMORY = "spark.driver.memory"

_APPLICATION_MASTER_FLAGS = ("--jar", "--dist-cache-conf", "--primary-py-file", "--primary-r-file", "--arg")
_FLAG = re.compile(rf" ({'|'.join([*FLAGS_WITH_VALUE, *SWITCHES, *_APPLICATION_MASTER_FLAGS])})(?:[ =]|$)")
_RESOURCE = re.compile(
    r" ([^\s=-][^\s=]*\.(?:py|jar|[Rr])|(?:spark|pyspark|sparkr)-shell|spark-internal)(?= |$)"
)
_READ_AT_LAUNCH = ("spark.driver.memoryOverhead", "spark.driver.cores")
_READ_AT_START = (
    "spark.driver.",
    "spark.executor.",
    "spark.memory.",
    "spark.dynamicAllocation.",
    "spark.default.parallelism",
    "spark.serializer",
)
_RESERVED_HEAP = 300 * MIB


@dataclass(frozen=True)
class DriverCommand:
    settings: Mapping[str, str] | None = None
    main: str | None = None
    flags: Mapping[str, str] = field(default_factory=dict)
    text: str = ""
    jar: str = ""
    application: str = ""


def read_command(command: str) -> DriverCommand:
    """`sun.java.command` has the arguments joined by spaces and unquoted, so we split at known options."""
    program, *pieces = _FLAG.split(command)
    is_submit = program.split(" ")[0].endswith(".SparkSubmit")
    if not is_submit and not program.endswith(".ApplicationMaster"):
        return DriverCommand()
    flags = []
    resource = _RESOURCE.search(program)
    for name, text in zip(pieces[::2], pieces[1::2], strict=True):
        if resource:
            break  # What follows is the job's own arguments.
        resource = _RESOURCE.search(f" {text}" if name in SWITCHES else text) if is_submit else None
        flags.append(Flag(name, text[: resource.start()] if resource else text))
    line = SubmitLine(tuple(flags), resource[1] if resource else "")
    dedicated_flags = {OPTION_OF_FLAG[flag.name]: flag.name for flag in flags if flag.name in OPTION_OF_FLAG}
    jar = next((each for each in (*line.values("--jar"), line.application) if each.endswith(".jar")), "")
    return DriverCommand(
        line.settings() if is_submit else None, _main(line), dedicated_flags, command, jar, line.application
    )


def job_arguments(command: str) -> str:
    """Returns the job's own arguments in a driver's command line, joined by spaces. They may hold secrets."""
    if command.partition(" ")[0].endswith(".ApplicationMaster"):
        own = command.partition(" --arg ")[2].rpartition(" --properties-file ")[0]
        return own.replace(" --arg ", " ")
    application = read_command(command).application
    return command.partition(f" {application} ")[2] if application else ""


def _main(line: SubmitLine) -> str | None:
    """Returns the job's main class, or its file if the class is one of Spark's own runners."""
    for main_class in line.values("--class")[-1:]:
        if main_class and not main_class.startswith("org.apache.spark.deploy."):
            return main_class
    scripts = [*line.values("--primary-py-file"), *line.values("--primary-r-file")]
    return scripts[0] if scripts else line.application or None


def driver_heap_bytes(properties: Mapping[str, str], launch: DriverCommand, unified_bytes: int | None) -> int:
    """The real -Xmx. The job's code can set spark.driver.memory, but by then its JVM is running."""
    claimed = size(properties, DRIVER_MEMORY, DEFAULT_HEAP)
    if launched := size(launch.settings or {}, DRIVER_MEMORY, 0):
        return launched
    fraction = number(properties, "spark.memory.fraction", 0.6)
    if (
        not unified_bytes
        or not fraction
        or {"spark.memory.useLegacyMode", "spark.testing.memory"} & {*properties}
    ):
        return claimed
    usable = unified_bytes / fraction + _RESERVED_HEAP
    # Some collectors keep a survivor space, up to a ninth of the heap, out of what the JVM calls its maximum.
    fitting = (heap for heap in (claimed, DEFAULT_HEAP) if 0.85 * heap <= usable <= 1.02 * heap)
    return next(fitting, round(usable / MIB) * MIB)


def late_settings(
    properties: Mapping[str, str], modified: Mapping[str, str], launch: DriverCommand, heap: int
) -> dict[str, str]:
    """What the job's code set after Spark had read it."""
    launched = launch.settings or {}
    late = {
        name: properties[name]
        for name in _READ_AT_LAUNCH
        if name in launched and properties.get(name, launched[name]) != launched[name]
    }
    if size(properties, DRIVER_MEMORY, heap) != heap:
        late[DRIVER_MEMORY] = properties[DRIVER_MEMORY]
    return late | {
        name: value
        for name, value in modified.items()
        if name.startswith(_READ_AT_START) and value != properties.get(name)
    }


def settings_in_force(
    properties: Mapping[str, str],
    modified: Mapping[str, str],
    launched: Mapping[str, str],
    late: Mapping[str, str],
    heap: int | None,
) -> dict[str, str]:
    settings = {**properties, **{name: value for name, value in modified.items() if name not in late}}
    settings |= {
        name: launched[name]
        for name in (DRIVER_MEMORY, *_READ_AT_LAUNCH)
        if name in late and name in launched
    }
    if heap and size(settings, DRIVER_MEMORY, DEFAULT_HEAP) != heap:
        settings[DRIVER_MEMORY] = f"{heap // MIB}m"
    return settings
