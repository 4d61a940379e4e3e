"""What each job's findings cost over the runs read. Small files are charged to the job that writes them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agent.fleet.advice import JobAdvice
from agent.wording import listing
from perfcollect.eventlog.records import last_name

_WITHIN_A_TABLE = re.compile(r"/([^/]*[=*]|part-\d).*|/+$")
_SCHEME = re.compile(r"^(file:|spark_catalog\.)|(?<=^s3)[an](?=:)")


@dataclass(frozen=True)
class Waste:
    """The fields are JSON of `fleet`."""

    kind: str
    what: str
    cure: str
    where: str
    cost: float
    charged_to: str | None = None
    """The name of the job that must mend it, if that is another."""


@dataclass
class JobWaste:
    name: str
    advice: JobAdvice
    cost: float
    """Of the runs that its advice speaks for."""
    own: list[Waste]
    """One for each finding of its advice."""
    received: list[Waste] = field(default_factory=list)
    """What its files cost other jobs."""

    @classmethod
    def of(cls, name: str, advice: JobAdvice, cost: float) -> JobWaste:
        found = [
            Waste(each.kind, each.what, each.cure, each.where, each.share * cost) for each in advice.findings
        ]
        return cls(name, advice, cost, found)

    @property
    def found(self) -> list[Waste]:
        return [*self.own, *self.received]

    @property
    def saving(self) -> float:
        """From mending its code, with what that would save the jobs that read its files."""
        kept = [each.cost for each in self.own if not each.charged_to]
        passed_on = sum(each.cost for each in self.own) - sum(kept)
        together = max([self.advice.mended_share * self.cost - passed_on, *kept]) if kept else 0
        return together + sum(each.cost for each in self.received)


def charge_small_files(jobs: Sequence[JobWaste]) -> None:
    writers = {_table(target): job for job in jobs for target in job.advice.writes}
    readers = defaultdict[str, list[tuple[JobWaste, float]]](list)
    for job in jobs:
        for place, finding in enumerate(job.advice.findings):
            writer = writers.get(table := _table(finding.table))
            if finding.kind == "small files read" and writer and writer is not job:
                job.own[place] = replace(job.own[place], charged_to=writer.name)
                readers[table].append((job, job.own[place].cost))
    for table, costs in readers.items():
        what = (
            f"Its small files in {last_name(table)} slow down {listing([job.name for job, _ in costs][:5])}."
        )
        cure = "Repartition before the write, and compact what is already there."
        writers[table].received.append(
            Waste("small files written", what, cure, table, sum(cost for _, cost in costs))
        )


def _table(target: str) -> str:
    """Returns one spelling for a table or its folder, whichever of its partitions is meant."""
    return re.sub("/+", "/", _SCHEME.sub("", _WITHIN_A_TABLE.sub("", target)))
