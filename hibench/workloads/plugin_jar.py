"""Gets a plugin's jar to where every JVM of a job finds it on starting, and where it outlasts the study."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from hibench.errors import TargetError
from hibench.hosts import Host
from hibench.workloads.submit import SubmitWorkload
from sparkbasics.arguments import conf_flags
from sparkbasics.errors import WorkloadError
from sparkbasics.failures import root_cause
from sparkbasics.locations import host_path
from sparkbasics.settings import in_cluster

FETCH_SECONDS = 900
_MAVEN_SETTINGS = ("spark.jars.ivy", "spark.jars.ivySettings", "spark.jars.repositories")
# spark-submit puts what it has resolved on Python's path.
_SHOW_PATH = 'import sys; print(*sys.path, sep="\\n")'


@dataclass(frozen=True)
class PluginJar:
    workload: SubmitWorkload
    settings: Mapping[str, str]
    workers: Sequence[str]

    def resolved(self, artifact: str) -> str:
        """Has Spark fetch it as it would for `--packages`, and returns its path on the host."""
        self._require_a_way_to_the_nodes()
        spark = self.workload.installation()
        coordinates = artifact.format(spark=spark.release, scala=spark.scala)
        own = {name: self.settings[name] for name in _MAVEN_SETTINGS if name in self.settings}
        program = f"{self.workload.target.folder}/show_path.py"
        line = [spark.submit, "--master", "local", "--deploy-mode", "client", *conf_flags(own)]
        script = f"printf %s {shlex.quote(_SHOW_PATH)} >{shlex.quote(program)}\n{self.workload.enter()}"
        done = spark.run(script + shlex.join([*line, "--packages", coordinates, program]), FETCH_SECONDS)
        name = coordinates.split(":")[1]
        path = next((each for each in done.stdout.splitlines() if name in each and each.startswith("/")), "")
        if not path:
            raise TargetError(
                f"Spark could not fetch {coordinates}: {root_cause(done.stdout + done.stderr)} Set "
                "spark.jars.repositories or spark.jars.ivySettings, or give the jar as --engine-jar."
            )
        return self._spread(path)

    def given(self, jar: str) -> str:
        """Returns it as Spark is to be told. `local:` is Spark's own way to say that every node has it."""
        if jar.startswith("local:"):
            return jar
        if not (path := host_path(jar)):
            if not (self._master.startswith("yarn") and in_cluster(self.settings)):
                raise WorkloadError(f"--engine-jar {jar}: this driver needs it as a file. Give a path.")
            return jar
        self._require_a_way_to_the_nodes()
        here = Path(path).expanduser().absolute()
        if self._host.run(f"test -f {shlex.quote(str(here))}").exit_code == 0:
            return self._spread(str(here))
        if not here.is_file():
            raise WorkloadError(f"--engine-jar {jar}: there is no such file. Correct the path.")
        with here.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        home = self._host.output('echo "$HOME"', "find the home folder").strip()
        _upload(self._host, here, there := f"{home}/spark-plugins/{digest}/{here.name}")
        return self._spread(there)

    @property
    def _host(self) -> Host:
        return self.workload.target.host

    @property
    def _master(self) -> str:
        return self.settings.get("spark.master", "")

    @property
    def _needs_copies(self) -> bool:
        """Only YARN brings files to a container before its JVM starts."""
        return not (self._master.startswith("yarn") or self.workload.master(self._master).is_on_host)

    def _require_a_way_to_the_nodes(self) -> None:
        is_kubernetes = self._master.startswith("k8s")
        if is_kubernetes or (self._needs_copies and not self.workers):
            how = (
                "Put it into the image" if is_kubernetes else "List target.workers, or put it on each of them"
            )
            raise WorkloadError(
                f"Executors need the engine's jar when they start. {how}, and give --engine-jar local:///PATH."
            )

    def _spread(self, path: str) -> str:
        """Copies it to the same path on each worker that lacks it."""
        with TemporaryDirectory() as folder:
            copy = Path(folder, PurePosixPath(path).name)
            for name in self.workers if self._needs_copies else ():
                with self._host.worker(name) as worker:
                    if worker.run(f"test -f {shlex.quote(path)}").exit_code:
                        if not copy.exists():
                            self._host.download(path, copy)
                        _upload(worker, copy, path)
        return path


def _upload(host: Host, source: Path, path: str) -> None:
    """Executors may run as another user."""
    host.upload(source, path)
    host.output(f"chmod a+r {shlex.quote(path)}", "make the engine's jar readable")
