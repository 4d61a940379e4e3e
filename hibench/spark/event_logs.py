"""One run's event log: switched on, fetched, and passed on to the user's history server.

Each run logs to a folder of its own, so that its log is found without the application's id, which a site's
log level may hide. A history server skips names that start with a dot.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from shlex import quote

from hibench.spark.installation import Installation
from hibench.spark.storage import hadoop_fs, host_path, shared_folder

COPY_SECONDS = 600
_POLLING = "spark.executor.metrics.pollingInterval"


class EventLogFolder:
    def __init__(
        self, installation: Installation, settings: Mapping[str, str], folder: str, run_id: str
    ) -> None:
        self.warnings: list[str] = []
        self._installation = installation
        self._polling = settings.get(_POLLING, "100ms")  # Without it a short job's peak heap reads 0.
        self._on_host = f"{folder}/events/{run_id}"
        self._history = None
        if settings.get("spark.eventLog.enabled", "").lower() == "true":
            self._history = settings.get("spark.eventLog.dir", "/tmp/spark-events").rstrip("/")
        self._written: str | None = self._on_host
        if settings.get("spark.submit.deployMode") == "cluster":
            parent = settings.get("spark.eventLog.dir", "").rstrip("/") or shared_folder(installation)
            self._written = parent and f"{parent}/.sparktune-{run_id}"

    def open(self) -> dict[str, str]:
        """Makes the folder, and gives the settings that send the log there."""
        if not self._written:
            self.warnings.append(
                "In cluster mode the event log needs a place that the driver and this host both reach, "
                "so Spark's own metrics are missing. Set spark.eventLog.dir to one, under `fixed`."
            )
            return {}
        path = host_path(self._written)
        make = f"mkdir -p {quote(path)}" if path else f"{self._fs} -mkdir -p {quote(self._written)}"
        if not self._run(make, f"Cannot make the event log's folder {self._written}"):
            self._written = None
            return {}
        location = PurePosixPath(path).as_uri() if path and path.startswith("/") else self._written
        return {"spark.eventLog.enabled": "true", "spark.eventLog.dir": location, _POLLING: self._polling}

    def close(self, destination: Path | None) -> Path | None:
        """Copies the log into `destination` on this side, hands it to the history server, and cleans up."""
        if not self._written or not self._gather(self._written):
            return None
        script = f"cd {quote(self._on_host)} && find . -type f ! -name '.*' | sort"
        names = self._installation.host.run(script).stdout.splitlines()
        fetched = self._download(names, destination) if destination else None
        if names and self._history:
            self._run(self._hand_over(self._history), f"The history server got no copy in {self._history}")
        self._installation.host.run(f"rm -rf {quote(self._on_host)}")
        return fetched

    @property
    def _fs(self) -> str:
        return hadoop_fs(self._installation)

    def _gather(self, written: str) -> bool:
        """Moves the log from where a driver in the cluster wrote it to the host."""
        if written == self._on_host:
            return True
        here = quote(self._on_host)
        move = f"{self._fs} -get {quote(written)} {here} && {self._fs} -rm -r -skipTrash {quote(written)}"
        if path := host_path(written):
            move = f"mv {quote(path)} {here}"
        script = f'[ -d {here} ] || {{ mkdir -p "$(dirname {here})" && {move}; }}'
        return self._run(script, f"Cannot fetch the event log from {written}")

    def _download(self, names: list[str], destination: Path) -> Path | None:
        logs = sorted({PurePosixPath(name).parts[0] for name in names})
        if len(logs) > 1:
            self.warnings.append("The job starts several Spark applications; its metrics are the last one's.")
        for name in names:
            if PurePosixPath(name).parts[0] == logs[-1]:
                self._installation.host.download(f"{self._on_host}/{name}", destination / name)
        return destination / logs[-1] if logs else None

    def _hand_over(self, history: str) -> str:
        """A script that copies the log with the rights that Spark gives: to its owner and its group."""
        logs = f"{quote(self._on_host)}/*"
        if path := host_path(history):
            return f"umask 007 && cp -R {logs} {quote(path)}/"
        # `hadoop fs` reads a local file's name as a URI, so the names it gets are relative and plain.
        put = f"{self._fs} -Dfs.permissions.umask-mode=007 -put -f * {quote(history)}/"
        return f"cd {quote(self._on_host)} && {put}"

    def _run(self, script: str, failure: str) -> bool:
        done = self._installation.run(script, COPY_SECONDS)
        if done.exit_code:
            self.warnings.append(f"{failure}: {done.stderr.strip().rpartition(chr(10))[2]}")
        return done.exit_code == 0
