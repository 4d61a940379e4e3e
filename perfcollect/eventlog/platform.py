"""The managed platform that a log comes from, and what the log says of its machines."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sparkbasics.settings import number

PlatformName = Literal["", "Databricks", "Glue", "EMR", "Dataproc"]

NEW_CLUSTER_SECONDS, FIRST_APPLICATIONS = 15 * 60, 3
"""One of the first applications of a YARN this young is taken to be what the cluster was started for."""
_TAG = "spark.databricks.clusterUsageTags."
_YARN_APPLICATION = re.compile(r"application_(\d{13})_(\d{1,9})")
_MACHINE_TYPE = re.compile(r"[\w.-]{1,60}")


@dataclass(frozen=True)
class Platform:
    name: PlatformName = ""
    is_own_cluster: bool = False
    """Its machines ran for this job, and not for many."""
    node_type: str = ""
    driver_type: str = ""
    workers: int | None = None
    """Of a cluster of fixed size, whether or not each ran an executor."""
    autoscales: bool = False

    @property
    def sizes_executors(self) -> bool:
        """Whether it gives each node one executor that fills it, with no flag from the user."""
        return self.name in ("Databricks", "Glue")

    @property
    def has_its_own_spark(self) -> bool:
        """Whether its Spark is a fork that may still go by Apache's version number."""
        return self.name in ("Databricks", "Glue")


def platform_of(
    properties: Mapping[str, str], version: str, app_id: str, started: float, *, is_databricks: bool
) -> Platform:
    """`started` is in seconds since 1970. Serverless EMR and Dataproc have no YARN, and so no platform."""
    if is_databricks:
        return _databricks(properties)
    if any(name.startswith("spark.glue.") for name in properties):
        return Platform("Glue", is_own_cluster=True)
    if not (application := _YARN_APPLICATION.fullmatch(app_id)):
        return Platform()
    # An application's id has the moment at which its ResourceManager started, and its place in line.
    age, place = started - int(application[1]) / 1000, int(application[2])
    is_own = 0 <= age <= NEW_CLUSTER_SECONDS and place <= FIRST_APPLICATIONS
    if "-amzn" in version:
        return Platform("EMR", is_own)
    is_dataproc = "dataproc" in properties.get("spark.yarn.tags", "") or any(
        name.startswith("spark.dataproc.") for name in properties
    )
    return Platform("Dataproc", is_own) if is_dataproc else Platform()


def _databricks(properties: Mapping[str, str]) -> Platform:
    def machine_type(*names: str) -> str:
        return next((text for name in names if _MACHINE_TYPE.fullmatch(text := properties.get(name, ""))), "")

    autoscales = properties.get(f"{_TAG}clusterScalingType") == "autoscaling"
    return Platform(
        "Databricks",
        is_own_cluster=True,
        node_type=machine_type(f"{_TAG}clusterNodeType", "spark.databricks.workerNodeTypeId"),
        driver_type=machine_type(f"{_TAG}driverNodeType", "spark.databricks.driverNodeTypeId"),
        workers=None if autoscales else int(number(properties, f"{_TAG}clusterWorkers", 0)) or None,
        autoscales=autoscales,
    )
