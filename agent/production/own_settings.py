"""What the state keeps of the settings that a job has without us, and its event log's place."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from agent.job.day.today import JAVA, JOB
from agent.production.launch.given import GivenSettings
from agent.redact import is_secret
from agent.spark import jvm
from agent.spark.names import without_numbers
from agent.spark.option import Settings
from agent.spark.options import find
from sparkbasics.locations import host_path

OTHER_JOB = "other job"
"""The name of a job that is not the state's first, which gives it a history of its own."""
LEAST_FREE_BYTES = 256 * 1024**2
SHORT_JOB_SECONDS = 60
_POLLING = "spark.executor.metrics.pollingInterval"


@dataclass(frozen=True)
class LogPlace:
    folder: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)


class OwnSettings(GivenSettings):
    def declared(self, tuned: Collection[str]) -> dict[str, str]:
        """What a change of would move the baseline. Dates, paths, names and secrets are not among it."""
        own = bearing_on_speed(self.settings, tuned)
        if self.line:
            main = [*self.line.values("--class"), PurePath(self.line.application).name][0]
            own[JOB] = without_numbers(main)
            own[JAVA] = self.collectors
        return own

    def log_place(self, scratch: str | None, usual_seconds: float | None) -> LogPlace:
        """The user's log stays exactly where it is. Only a job without one writes it to `scratch`."""
        # Without polling, a short job's peak heap reads 0.
        is_short = usual_seconds is not None and usual_seconds < SHORT_JOB_SECONDS
        polling = {} if _POLLING in self.settings else {_POLLING: "100ms" if is_short else "1s"}
        if self.settings.get("spark.eventLog.enabled", "").strip().lower() == "true":
            folder = self.settings.get("spark.eventLog.dir", "/tmp/spark-events")
            path = host_path(folder)
            return LogPlace(str(Path(self.job.folder or "", path).absolute()) if path else folder, polling)
        if not (
            scratch
            and self.can_log_to_a_folder_of_ours
            and shutil.disk_usage(scratch).free >= LEAST_FREE_BYTES
        ):
            return LogPlace()
        ours = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": Path(scratch).as_uri()}
        return LogPlace(scratch, ours | polling)


def bearing_on_speed(settings: Mapping[str, str], tuned: Collection[str] = ()) -> dict[str, str]:
    """Each in one spelling. JVM flags may hold anything, and a cluster's address may be new each day."""
    found = {}
    for name, text in settings.items():
        option = find(name)
        is_relevant = name in tuned or (option.about and not jvm.holds_flags(name))
        if is_relevant and not is_secret(name, text):
            amount = option.amount(text) if option.bare_unit else None
            value = Settings(settings).written(option) or text
            found[name] = str(option.unit.value(amount)) if amount and amount > 0 else value.strip()
    if "://" in found.get("spark.master", ""):
        found["spark.master"] = found["spark.master"].partition(":")[0]
    return found
