"""The settings that a job is given without us, from where spark-submit reads them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path, PurePath

from agent.production.launch.job import JobCommand
from agent.production.launch.typed_line import variables_set_by
from agent.redact import find_secrets
from agent.spark import jvm, marks
from agent.spark.names import masked_path, without_numbers
from sparkbasics.settings import JAVA_VARIABLES, settings_before_the_line
from sparkbasics.text import decode

_SPARKS_OWN_PROGRAM = re.compile(r"spark\d*-submit")
_PASSES_SETTINGS = re.compile(r"""--conf[ =]["']?spark\.|--driver-java-options |--properties-file """)
_STARTS_ELSEWHERE = re.compile(r"(?m)^[^#\n]*\b(apptainer|docker|kubectl|podman|singularity|ssh|sudo)\s")
_SETS_EVENT_LOG = re.compile(r"""--conf[ =]["']?spark\.eventLog\.""")
_WAITS = {
    "yarn": ("spark.yarn.submit.waitAppCompletion", "true"),
    "k8s": ("spark.kubernetes.submission.waitAppCompletion", "true"),
    "spark": ("spark.standalone.submit.waitAppCompletion", "false"),
}
"""For each cluster manager, the option by which spark-submit waits for the driver, and its default."""


class GivenSettings:
    def __init__(self, job: JobCommand) -> None:
        self.job, self.line = job, job.line
        self.env = {**os.environ, **job.env, **variables_set_by(job.wrapper)}
        self._conf = self._conf_folder() if self.line else None
        self._stated = {**(self.line.settings() if self.line else {}), **job.fixed}
        self.settings = self._before_the_line() | self._stated

    @property
    def are_all_seen(self) -> bool:
        """A script may add settings of its own, and a pipe can be read only once."""
        is_renamed = self.job.program and not _SPARKS_OWN_PROGRAM.fullmatch(PurePath(self.job.program).name)
        if not self.line or is_renamed or self._script_has(_PASSES_SETTINGS, _STARTS_ELSEWHERE):
            return False
        return all(map(os.path.isfile, self._named_files()))

    @property
    def can_log_to_a_folder_of_ours(self) -> bool:
        """Spark does not start if it cannot see the folder, and a script's own place for logs must stay."""
        return bool(self.line) and not (
            self.is_in_cluster or self._script_has(_STARTS_ELSEWHERE, _SETS_EVENT_LOG)
        )

    @property
    def collectors(self) -> str:
        """The flags that choose a garbage collector, wherever they are set."""
        flags = [self.env.get(name, "") for name in JAVA_VARIABLES]
        flags.append(_read_script(self._conf / "spark-env.sh") if self._conf else "")
        flags += [value for name, value in self.settings.items() if jvm.holds_flags(name)]
        return jvm.collectors_in(" ".join(flags))

    @property
    def job_name(self) -> str:
        """What tells this job from another, and stays the same from day to day. It may hold a secret."""
        if given := self.settings.get(marks.JOB):
            return given
        if not self.line:
            return ""
        main = " in ".join([*self.line.values("--class")[-1:], masked_path(self.line.application)])
        # A number in a name most often counts the runs, while one in a file's name tells steps apart.
        name = without_numbers(self.settings.get("spark.app.name", ""))
        return f"{name} ({main})" if name else main

    @property
    def manager(self) -> str:
        return self.settings.get("spark.master", "").partition(":")[0]

    @property
    def is_in_cluster(self) -> bool:
        return self.settings.get("spark.submit.deployMode") == "cluster"

    @property
    def is_detached(self) -> bool:
        """Whether spark-submit returns before the job ends."""
        if not (self.is_in_cluster and self.manager in _WAITS):
            return False
        return self.settings.get(*_WAITS[self.manager]).strip().lower() == "false"

    def joined_with(self, tuned: Mapping[str, str]) -> dict[str, str]:
        """Spark keeps one value for each option, so tuned JVM flags are passed along with the user's."""
        joined = dict(tuned)
        for name in filter(jvm.holds_flags, tuned):
            own = self.settings.get(name, "")
            if name not in self._stated and find_secrets({name: own}):
                del joined[name]  # Joining would move the secret from its file to a line that `ps` shows.
            else:
                joined[name] = jvm.joined(own, tuned[name])
        return joined

    def _script_has(self, *signs: re.Pattern[str]) -> bool:
        """What is called spark-submit may be a site's own script around Spark's."""
        script = _read_script(Path(program)) if (program := self.job.spark_submit()) else ""
        return script.startswith("#!") and any(sign.search(script) for sign in signs)

    def _before_the_line(self) -> dict[str, str]:
        if not (line := self.line):
            return {}
        files = self._named_files()
        if self._conf and line.reads_spark_defaults:
            files.insert(0, self._conf / "spark-defaults.conf")
        # Spark takes these for UTF-8 however they were saved, so only that shows what the job is given.
        return settings_before_the_line(self.env, (_read(path).decode(errors="replace") for path in files))

    def _named_files(self) -> list[Path]:
        names = self.line.properties_files() if self.line else []
        return [Path(self.job.folder or "", self.job.filled(name, 0)) for name in names]

    def _conf_folder(self) -> Path | None:
        """A vendor's spark-submit may be a wrapper that lies far from Spark, and pip's is a copy."""
        if chosen := self.env.get("SPARK_CONF_DIR"):
            return Path(self.job.folder or "", chosen)
        program, package = Path(self.job.spark_submit() or "spark-submit"), find_spec("pyspark")
        homes = [self.env.get("SPARK_HOME"), Path(os.path.realpath(program)).parent.parent]
        homes += [
            f"/etc/{program.name.removesuffix('-submit')}",
            Path(package.origin or "").parent if package else None,
        ]
        folders = (Path(home, "conf").expanduser() for home in homes if home)
        return next(filter(os.path.isdir, folders), None)


def _read_script(path: Path) -> str:
    with suppress(UnicodeError):
        return decode(_read(path))
    return ""


def _read(path: Path) -> bytes:
    """A pipe is left for Spark, since it can be read only once."""
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""
