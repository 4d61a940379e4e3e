"""The user's own job, given as the arguments of `spark-submit`."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from hibench.errors import SetupProblem
from hibench.spark.defaults import Defaults
from hibench.spark.masters.kubernetes import UPLOAD_PATH
from hibench.workloads.base import RunEnd, RunRequest, RunTarget
from hibench.workloads.job_files import JobFiles
from hibench.workloads.spark import SparkWorkload
from sparkbasics.arguments import Language, SubmitLine
from sparkbasics.errors import WorkloadError
from sparkbasics.placeholders import fill


class SubmitWorkload(SparkWorkload):
    def __init__(self, target: RunTarget, arguments: Sequence[str], base_dir: Path) -> None:
        super().__init__(target)
        self._base_dir = base_dir.absolute()
        self._line = SubmitLine.parse(arguments)
        if target.master:
            self._line = self._line.with_settings({"spark.master": target.master})
        if target.host.is_local and self._files.missing:
            path = self._base_dir / self._files.missing[0]
            raise WorkloadError(
                f"The spark-submit line names {path}, which does not exist. Correct the path."
            )

    def language(self) -> Language:
        return self._line.language

    def settings(self) -> dict[str, str]:
        return self._defaults.settings() | self._line.settings()

    def prepare(self, fixed: Mapping[str, str] | None = None) -> None:
        self._files.upload()

    @property
    def line(self) -> SubmitLine:
        """As it runs on the host."""
        return self._files.line

    def enter(self) -> str:
        """Returns the start of a script that runs where the job does."""
        return self.target.enter(self._base_dir)

    def python_source(self) -> str:
        """Returns the text of the job's main file, where that is Python and can be read."""
        return self._files.read(self.line.application) if self.language() == "python" else ""

    def run(self, request: RunRequest, on_start: Callable[[int], None] | None = None) -> RunEnd:
        return self.submit(self.line, request, on_start)

    def submit(
        self, line: SubmitLine, request: RunRequest, on_start: Callable[[int], None] | None = None
    ) -> RunEnd:
        """Run the job's own line, or another from where the job runs."""

        def script_for(settings: Mapping[str, str]) -> str:
            words = line.with_settings(settings).words()
            filled = [fill(word, request.trial, request.date) for word in words]
            return self.enter() + shlex.join([self.installation().submit, *filled])

        return self.launch(request, script_for, on_start)

    @cached_property
    def _files(self) -> JobFiles:
        return JobFiles(self.target, self._line, self._base_dir)

    @cached_property
    def _defaults(self) -> Defaults:
        line = self._files.line
        paths = line.properties_files()
        if line.reads_spark_defaults:
            paths.insert(0, self.installation().defaults_file)
        return Defaults(self.installation(), {path: self._files.read(path) for path in paths})

    def _job_problems(self) -> list[SetupProblem]:
        nowhere = f"is neither in {self._base_dir} nor on {self.target.host.name}."
        missing = [SetupProblem(f"{path} {nowhere}", "Correct the path.") for path in self._files.missing]
        return [*missing, *self._defaults.problems(), *self._mode_problems()]

    def _mode_problems(self) -> Iterator[SetupProblem]:
        settings, host = self.settings(), self.target.host.name
        if self.deploy_mode() == "client" or not self._files.uploads:
            return
        if settings["spark.master"].startswith("spark:") and not self.master().is_on_host:
            what = f"In cluster mode a worker opens the job's files, but they go only to {host}."
            yield SetupProblem(what, "Put them where the workers can read them, and give that path or URI.")
        if settings["spark.master"].startswith("k8s:") and UPLOAD_PATH not in settings:
            what = "In cluster mode Spark needs a place through which to send the job's files to Kubernetes."
            yield SetupProblem(what, f"Set {UPLOAD_PATH} to a URI such as s3a://bucket/spark.", fatal=False)
