"""A job's settings: where spark-submit takes them from, and how it reads their values.

From weakest to strongest, they come from the environment, the properties files and the command line.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from sparkbasics.properties import parse_properties
from sparkbasics.sizes import size_in_bytes

Amount = TypeVar("Amount", int, float)

JAVA_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS")
_OPTION_OF_VARIABLE = {
    "MASTER": "spark.master",
    "DEPLOY_MODE": "spark.submit.deployMode",
    "SPARK_REMOTE": "spark.remote",
    "SPARK_DRIVER_MEMORY": "spark.driver.memory",
    "SPARK_EXECUTOR_MEMORY": "spark.executor.memory",
    "SPARK_EXECUTOR_CORES": "spark.executor.cores",
}


def settings_before_the_line(environment: Mapping[str, str], files: Iterable[str]) -> dict[str, str]:
    """Returns what the command line is laid over. `files` are the properties' texts, weakest first."""
    settings = {
        option: environment[name] for name, option in _OPTION_OF_VARIABLE.items() if name in environment
    }
    for text in files:
        settings |= {key: value for key, value in parse_properties(text).items() if is_option(key)}
    return settings


def is_option(key: str) -> bool:
    """Returns whether spark-submit takes this key from a properties file."""
    return key.startswith("spark.") and key != "spark."


def number(settings: Mapping[str, str], key: str, default: float) -> float:
    """Returns the option's number, or `default` if Spark could not read one. A log echoes such values too."""
    value = settings.get(key, "").strip()
    return float(value) if re.fullmatch(r"\d{0,18}\.?\d{1,18}", value) else default


def size(settings: Mapping[str, str], key: str, default: Amount, bare_unit: str = "m") -> int | Amount:
    """Returns the option's bytes, or `default` if it is unset, negative or no size to Spark."""
    parsed = size_in_bytes(settings.get(key, ""), bare_unit)
    return default if parsed is None or parsed < 0 else parsed


def is_on(settings: Mapping[str, str], key: str) -> bool:
    return settings.get(key, "").strip().lower() == "true"


def in_cluster(settings: Mapping[str, str]) -> bool:
    """Returns whether the driver runs in the cluster, and so outlives spark-submit."""
    return settings.get("spark.submit.deployMode") == "cluster"


def queue_of(settings: Mapping[str, str]) -> str:
    """Returns the YARN queue or the Kubernetes namespace."""
    return settings.get("spark.yarn.queue") or settings.get("spark.kubernetes.namespace") or "default"
