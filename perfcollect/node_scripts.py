"""The POSIX shell scripts that count on a cluster node, and the reading of what they print."""

from __future__ import annotations

import math
import re
import shlex
from dataclasses import dataclass

from perfcollect.counts import Counts
from perfcollect.probe import EVENTS

_SNAPSHOT = """
echo "boot $(cat /proc/sys/kernel/random/boot_id 2>/dev/null)"
echo "ticks $(getconf CLK_TCK 2>/dev/null || echo 100)"
grep -h -E '^(cpu|ctxt|pgfault) ' /proc/stat /proc/vmstat 2>/dev/null
"""

# POSIX does not promise that sleep takes fractions.
_PATIENTLY = """
patiently() {
    tries=0
    until "$@" || [ $tries -ge 500 ]; do
        sleep 0.02 2>/dev/null || { sleep 1; tries=$((tries + 50)); }
        tries=$((tries + 1))
    done
}
is_gone() { [ ! -d "$folder" ]; }
is_settled() { [ -s "$folder/pid" ] || is_gone; }
"""

# perf counts while its child sleeps, so the sleep is the deadline, and ending it makes perf print.
# Signalling perf itself would lose the counts, and needs a right that a privileged perf does not grant.
_COUNT = """
cd "$1" || exit
LC_ALL=C perf stat -a -x, -e "$2" -o counts -- sh -c 'echo $$ >pid; exec sleep "$0"' "$3"
rm -rf "$1"
"""


def start_script(run_id: str, deadline: float) -> str:
    """Starts perf, if it is allowed, in a private folder that goes when perf ends. Prints a snapshot."""
    return f"""{_folder(run_id)}{_PATIENTLY}
if command -v perf >/dev/null && mkdir -m 700 "$folder" 2>/dev/null; then
    $(command -v setsid) nohup sh -c {shlex.quote(_COUNT)} sh "$folder" {EVENTS} {math.ceil(deadline)} \\
        </dev/null >/dev/null 2>&1 &
    patiently is_settled
fi
{_SNAPSHOT}"""


def stop_script(run_id: str) -> str:
    """Prints a snapshot, then ends perf and prints its counts. It is harmless where nothing counts."""
    # A process id may have been reused, so it is ours only if that process works in our folder.
    # The last second is for another caller, who reached this machine by another name and is still reading.
    return f"""{_folder(run_id)}{_PATIENTLY}{_SNAPSHOT}
[ -O "$folder" ] && [ ! -L "$folder" ] || exit 0
patiently is_settled
pid=$(cat "$folder/pid" 2>/dev/null)
if [ "/proc/$pid/cwd" -ef "$folder" ]; then
    {{ kill "$pid" && patiently is_gone && cat; }} <"$folder/counts"
fi
is_gone || {{ sleep 1; rm -rf "$folder"; }}
"""


def _folder(run_id: str) -> str:
    if not re.fullmatch(r"[\w.+\-]+", run_id):
        raise ValueError(f"A run id takes only letters, digits and . _ + -: {run_id!r}")
    # Not TMPDIR, which some systems make anew for each login.
    return f"folder=/tmp/sparktune-counters-{run_id}\n"


@dataclass(frozen=True)
class Snapshot:
    """A machine's counts since it booted."""

    boot_id: str
    busy_seconds: float
    total_seconds: float
    context_switches: int | None
    page_faults: int | None

    @classmethod
    def parse(cls, output: str) -> Snapshot | None:
        lines = dict(re.findall(r"^(cpu|ticks|ctxt|pgfault) +(\d[\d ]*)$", output, re.MULTILINE))
        boot = re.search(r"^boot (.*)$", output, re.MULTILINE)
        if boot is None or "cpu" not in lines or "ticks" not in lines:
            return None
        seconds = [int(ticks) / int(lines["ticks"]) for ticks in lines["cpu"].split()[:8]]
        # The columns are user, nice, system, idle, iowait, irq, softirq and steal.
        busy = sum(seconds[:3] + seconds[5:7])
        switches, faults = (int(lines[key]) if key in lines else None for key in ("ctxt", "pgfault"))
        return cls(boot[1], busy, sum(seconds), switches, faults)

    def since(self, start: Snapshot) -> Counts:
        return Counts(
            cpu_seconds=self.busy_seconds - start.busy_seconds,
            context_switches=_growth(start.context_switches, self.context_switches),
            page_faults=_growth(start.page_faults, self.page_faults),
        )


def _growth(before: int | None, after: int | None) -> int | None:
    # Sandboxed kernels print a constant 0 for what they do not count.
    return after - before if before and after else None
