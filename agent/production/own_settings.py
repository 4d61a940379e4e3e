"""The settings that a job has without us, from where spark-submit reads them, and its event log's place."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path, PurePath

from agent.production.launch.job import JobCommand
from agent.redact import is_secret
from agent.spark import jvm
from agent.spark.identity import masked
from agent.spark.option import Settings
from agent.spark.options import find
from hibench.spark.installation import JAVA_VARIABLES, OPTION_OF_VARIABLE
from hibench.spark.properties import parse_properties
from hibench.spark.storage import host_path

JOB, JAVA = "job", "java"
"""Kept beside the options: which job it is, and the garbage collector that its environment names."""
LEAST_FREE_BYTES = 256 * 1024**2
_POLLING = "spark.executor.metrics.pollingInterval"


@dataclass(frozen=True)
class LogPlace:
    folder: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)


class OwnSettings:
    def __init__(self, job: JobCommand) -> None:
        self._job, self._line, self._env = job, job.line, {**os.environ, **job.env}
        self._conf = self._conf_folder() if self._line else None
        self.settings = {**self._before_the_line(), **(self._line.settings() if self._line else {})}
        self.settings |= job.fixed

    def declared(self, tuned: Collection[str]) -> dict[str, str]:
        """What a change of would move the baseline. Dates, paths, names and secrets are not among it."""
        own = bearing_on_speed(self.settings, tuned)
        if self._line:
            main = [*self._line.values("--class"), PurePath(self._line.application).name][0]
            java = [
                *(self._env.get(name, "") for name in JAVA_VARIABLES),
                self._read(self._conf, "spark-env.sh"),
            ]
            java += [value for name, value in self.settings.items() if jvm.holds_flags(name)]
            own[JOB] = re.sub(r"[\d*]+", "*", masked(main))
            own[JAVA] = jvm.collectors_in(" ".join(java))
        return own

    @property
    def is_in_cluster(self) -> bool:
        return self.settings.get("spark.submit.deployMode") == "cluster"

    @property
    def is_detached(self) -> bool:
        waits = [value.lower() for name, value in self.settings.items() if name.endswith("waitAppCompletion")]
        is_standalone = self.settings.get("spark.master", "").startswith("spark:")
        return self.is_in_cluster and ("false" in waits or (is_standalone and not waits))

    def log_place(self, scratch: str | None) -> LogPlace:
        """The user's log stays exactly where it is. Only a job without one writes it to `scratch`."""
        # Without polling, a short job's peak heap reads 0.
        polling = {} if _POLLING in self.settings else {_POLLING: "100ms"}
        if self.settings.get("spark.eventLog.enabled", "").strip().lower() == "true":
            folder = self.settings.get("spark.eventLog.dir", "/tmp/spark-events")
            path = host_path(folder)
            return LogPlace(str(Path(self._job.folder or "", path).absolute()) if path else folder, polling)
        if (
            not (scratch and self._line)
            or self.is_in_cluster
            or shutil.disk_usage(scratch).free < LEAST_FREE_BYTES
        ):
            return LogPlace()
        ours = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": Path(scratch).as_uri()}
        return LogPlace(scratch, ours | polling)

    def _before_the_line(self) -> dict[str, str]:
        if not (line := self._line):
            return {}
        settings = {
            option: self._env[name] for name, option in OPTION_OF_VARIABLE.items() if name in self._env
        }
        named = line.values("--properties-file")[-1:]
        if not named or line.has("--load-spark-defaults"):
            settings |= parse_properties(self._read(self._conf, "spark-defaults.conf"))
        for name in (*named, *line.values("--extra-properties-file")):
            settings |= parse_properties(self._read(Path(self._job.folder or ""), name))
        return settings

    def _conf_folder(self) -> Path | None:
        """A vendor's spark-submit may be a wrapper that lies far from Spark, and pip's is a copy."""
        if chosen := self._env.get("SPARK_CONF_DIR"):
            return Path(chosen)
        program, package = Path(self._job.spark_submit() or "spark-submit"), find_spec("pyspark")
        homes = [self._env.get("SPARK_HOME"), program.resolve().parent.parent]
        homes += [
            f"/etc/{program.name.removesuffix('-submit')}",
            Path(package.origin or "").parent if package else None,
        ]
        folders = (Path(home, "conf").expanduser() for home in homes if home)
        return next((folder for folder in folders if folder.is_dir()), None)

    @staticmethod
    def _read(folder: Path | None, name: str) -> str:
        """A pipe is left for Spark, since it can be read only once."""
        with suppress(OSError):
            if folder and (folder / name).is_file():
                return (folder / name).read_text(errors="replace")
        return ""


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
