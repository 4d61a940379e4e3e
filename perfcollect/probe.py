"""Which counters a machine has, why it lacks the others, and what to ask its administrator for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from perfcollect.collector import CounterSupport
from perfcollect.counts import RATES, Counts
from perfcollect.perf_output import parse_perf

EVENTS = (
    "task-clock,context-switches,page-faults,cycles,instructions,"
    "branches,branch-misses,cache-references,cache-misses"
)


def probe_script(*, whole_machine: bool) -> str:
    # The loop lasts long enough for multiplexed counters to get a turn each.
    return f"""
echo "system=$(uname -s)"
echo "paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null)"
perf version >/dev/null 2>&1 || exit 0
echo perf=installed
LC_ALL=C perf stat {"-a" if whole_machine else ""} -x, -e {EVENTS} -- \\
    sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done' 2>&1 </dev/null
exit 0
"""


def diagnose(machine: str, output: str, *, whole_machine: bool) -> CounterSupport:
    """Make sense of what `probe_script` printed."""
    facts = dict(re.findall(r"^(system|paranoid|perf)=(.*)$", output, re.MULTILINE))
    perf = parse_perf(output)
    # The kernel's own accounts give these wherever perf does not.
    accounted = Counts(cpu_seconds=1, context_switches=1, page_faults=1)
    has_accounts = facts.get("system") == "Linux" or not whole_machine
    counters = tuple(perf.counts.filled_from(accounted).metrics) if has_accounts else ()
    missing = [rate for rate in RATES if rate not in counters]
    if not missing:
        return CounterSupport(machine, counters)
    cause, wish = _cause(facts, perf_ran=bool(perf.events), allowed_level=0 if whole_machine else 2)
    fix = "Tuning works without them." + (f" To get them, ask {wish}." if wish else "")
    return CounterSupport(machine, counters, f"{', '.join(missing)} cannot be measured: {cause}.", fix)


def shortfalls(supports: Iterable[CounterSupport]) -> list[str]:
    """One warning for each cause, however many machines share it."""
    machines = defaultdict(list)
    for support in supports:
        if support.what:
            machines[support.what, support.fix].append(support.machine)
    return [f"On {', '.join(names)}, {what} {fix}" for (what, fix), names in machines.items()]


def _cause(facts: dict[str, str], *, perf_ran: bool, allowed_level: int) -> tuple[str, str]:
    """Why counters are missing, and what to ask."""
    if facts.get("system") != "Linux":
        return "perf runs only on Linux", ""
    if "perf" not in facts:
        return (
            "perf is not installed, or not for this kernel",
            "for the package linux-perf (Debian), linux-tools-$(uname -r) (Ubuntu) or perf (Red Hat)",
        )
    if perf_ran:
        return (
            "the processor's counters are not exposed, as in most virtual machines",
            "for a virtual PMU or a bare-metal machine",
        )
    level = facts.get("paranoid", "")
    if level.isdigit() and int(level) > allowed_level:
        return (
            f"perf is not allowed to count (kernel.perf_event_paranoid is {level})",
            f"an administrator for `sysctl kernel.perf_event_paranoid={allowed_level}`, "
            "or for CAP_PERFMON on perf",
        )
    return (
        "the kernel refuses perf, as it does in most containers",
        "for CAP_PERFMON and the perf_event_open system call",
    )
