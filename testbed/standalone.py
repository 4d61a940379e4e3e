"""A real Spark standalone cluster on loopback: a master and two workers."""

import json
import os
import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

from hibench.hosts import LocalHost
from hibench.spark.installation import find_installation
from testbed.sshd import free_port

# Halves the cost of starting a JVM, and slows long tasks: for tests, never for a measurement.
QUICK_JVM = {
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:-UsePerfData "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
}
WORKERS = ("127.0.0.2", "127.0.0.3")


class Standalone:
    """Each worker has one core."""

    def __init__(self, folder, memory="1g", env=QUICK_JVM):
        self.folder, self._memory = Path(folder), memory
        self.spark = find_installation(LocalHost(), None, env)
        self.port, self.web_port = free_port(), free_port()
        self.url = f"spark://127.0.0.1:{self.port}"
        self._daemons = []

    def state(self):
        """What the master's own page says."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.web_port}/json/", timeout=30) as page:
            return json.load(page)

    def wait_for(self, condition, seconds=180):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(OSError, ValueError):
                if found := condition(self.state()):
                    return found
            time.sleep(0.2)
        raise AssertionError(f"The cluster never got there. Its logs are in {self.folder}")

    def launched(self):
        """The executors and drivers that the workers have running."""
        found = []
        for child in (child for worker in self._daemons[1:] for child in worker.children()):
            with suppress(psutil.NoSuchProcess):
                # spark-class leaves each JVM a dead shell as a child.
                if child.status() != psutil.STATUS_ZOMBIE:
                    found.append(child)
        return found

    def stop_master(self):
        self._daemons[0].kill()
        self._daemons[0].wait()

    def __enter__(self):
        try:
            self._start("master.Master", "127.0.0.1", "--port", self.port, "--webui-port", self.web_port)
            self.wait_for(lambda state: state["status"] == "ALIVE")
            for address in WORKERS:
                sizes = ["--cores", 1, "--memory", self._memory, "--work-dir", self.folder / address]
                self._start("worker.Worker", address, "--webui-port", free_port(), *sizes, self.url)
            self.wait_for(lambda state: state["aliveworkers"] == len(WORKERS))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in self._daemons:
            with suppress(psutil.NoSuchProcess):
                for process in [daemon, *daemon.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            daemon.wait()

    def _start(self, role, address, *arguments):
        command = [f"{self.spark.home}/bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", address]
        own = {
            "SPARK_LOCAL_IP": address,
            "SPARK_LOCAL_DIRS": str(self.folder),
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        }
        with (self.folder / f"{address}.log").open("w") as log:
            daemon = psutil.Popen(
                [*command, *map(str, arguments)],
                env={**os.environ, **self.spark.env, **own},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._daemons.append(daemon)
