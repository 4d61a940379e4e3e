"""Hadoop's YARN. An application of ours carries its run's id as a tag."""

from __future__ import annotations

import re
from shlex import quote

from hibench.errors import SetupError, SetupProblem
from hibench.spark.arguments import Language
from hibench.spark.failures import root_cause
from hibench.spark.masters.base import (
    MIB,
    Master,
    Settings,
    heap_within,
    seconds_between,
    starved_seconds,
)
from hibench.spark.resources import Resources

_APPLICATION_CLI = "org.apache.hadoop.yarn.client.cli.ApplicationCLI"
_UNREACHABLE = re.compile(r"Retrying connect to server|[Ff]ailing over to rm|after \d+ failover attempts")
_REFUSED = re.compile(r"GSS initiate failed|Client cannot authenticate via|Failed to find any Kerberos tgt")


class Yarn(Master):
    urls = re.compile(r"yarn")

    def resources(self) -> Resources:
        pages = (
            self._get_json(f"http://{web}/ws/v1/cluster/metrics") for web in self._addresses("webapp.", 8088)
        )
        totals: dict[str, int] = next(
            (page["clusterMetrics"] for page in pages if "clusterMetrics" in page), {}
        )
        mib = self._maximum("mb")
        return Resources(
            "yarn",
            cores=totals.get("totalVirtualCores"),
            memory_bytes=totals["totalMB"] * MIB if "totalMB" in totals else None,
            executor_cores=self._maximum("vcores"),
            executor_memory_bytes=mib and heap_within(mib * MIB),
        )

    def check(self, log: str = "") -> None:
        if refused := _REFUSED.search(root_cause(log)):
            raise SetupError(f"YARN refuses us: {refused[0]}.", "Renew the ticket, with kinit in `before`.")
        addresses = self._addresses("", 8032)
        if (addresses and not self._listens(addresses)) or (not addresses and _gave_up(log)):
            where = " at " + ", ".join(addresses) if addresses else ""
            raise SetupError(
                f"YARN's resource manager{where} cannot be reached from {self.installation.host.name}.",
                "Check that it runs, and that HADOOP_CONF_DIR holds this cluster's yarn-site.xml.",
            )

    def problems(self, settings: Settings, language: Language) -> list[SetupProblem]:
        if self.installation.site.keys() & {"HADOOP_CONF_DIR", "YARN_CONF_DIR"}:
            return []
        what = "Spark cannot find YARN: neither HADOOP_CONF_DIR nor YARN_CONF_DIR is set."
        fix = "Set one in the study file: target: {env: {HADOOP_CONF_DIR: /etc/hadoop/conf}}."
        return [SetupProblem(what, fix)]

    def marks(self, run_id: str, settings: Settings) -> dict[str, str]:
        tags = ",".join(filter(None, [settings.get("spark.yarn.tags"), _tag(run_id)]))
        return {
            "spark.yarn.tags": tags,
            "spark.yarn.submit.waitAppCompletion": "true",
            "spark.yarn.maxAppAttempts": "1",  # YARN would run a configuration that fails a second time.
        }

    def kill_script(self, run_id: str, settings: Settings, log_file: str) -> str:
        """Also in client mode, where a queued application would start after its driver's end."""
        program = self.installation.program("yarn") or self.installation.java_class(_APPLICATION_CLI)
        yarn = f"{program} application"
        # YARN lists by tag from Hadoop 2.9 on. The log has the id too, unless the site logs only warnings.
        logged = f"sed -n 's/.*Submitt[a-z]* application \\(application_[0-9_]*\\).*/\\1/p' {quote(log_file)}"
        return f"""ours=$({logged} | sort -u)
if [ -z "$ours" ]; then
    tagged=$({yarn} -list -appTags {quote(_tag(run_id))}) || exit
    ours=$(printf '%s\\n' "$tagged" | grep -oE '^ *application_[0-9_]+')
fi
failure=0
for application in $ours; do {yarn} -kill "$application" || failure=$?; done
exit $failure"""

    def hopeless(self, settings: Settings, log: str) -> str | None:
        # Hadoop's client would go on trying for a quarter of an hour.
        if _gave_up(log):
            self.check(log)
        return None

    def is_queued(self, log: str) -> bool:
        return re.findall(r"\(state: (\w+)\)", log)[-1:] == ["ACCEPTED"]

    def queue_seconds(self, log: str) -> float | None:
        accepted = seconds_between(log, r"\(state: ACCEPTED\)", r"\(state: (?!ACCEPTED)")
        if accepted is None:
            return starved_seconds(log) or None
        return accepted + starved_seconds(log)

    def _maximum(self, unit: str) -> int | None:
        value = self.installation.hadoop.get(f"yarn.scheduler.maximum-allocation-{unit}", "")
        return int(value) if value.isdigit() else None

    def _addresses(self, service: str, port: int) -> list[str]:
        """HOST:PORT for each resource manager that yarn-site.xml names outright."""
        site = self.installation.hadoop
        replicas = site.get("yarn.resourcemanager.ha.rm-ids", "").replace(",", " ").split()
        found = []
        for suffix in [f".{replica}" for replica in replicas] or [""]:
            name = site.get(f"yarn.resourcemanager.hostname{suffix}")
            usual = f"{name}:{port}" if name else ""
            found.append(site.get(f"yarn.resourcemanager.{service}address{suffix}", usual))
        return [address for address in found if re.fullmatch(r"[\w.-]+:\d+", address)]


def _tag(run_id: str) -> str:
    return f"sparktune-{run_id}".lower()


def _gave_up(log: str) -> bool:
    """Whether the client has failed again and again, and is doing so still."""
    return len(_UNREACHABLE.findall(log[-4000:])) >= 10
