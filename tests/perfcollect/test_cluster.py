import os
import signal
import subprocess
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from perfcollect import ClusterCollector
from tests.support.processes import eventually
from tests.support.workloads import program

# Like perf, it runs its child and then prints. It stands in for hardware counters, which CI lacks.
PERF_WITH_COUNTERS = """
[ "$1" = stat ] || exit 0
while [ "$1" != -- ]; do [ "$1" != -o ] || exec 2>"$2"; shift; done
shift; "$@"
printf '%s\\n' 1000,,cycles 2000,,instructions 100,,branches 1,,branch-misses 10,,cache-references \\
    5,,cache-misses 3,,context-switches 4,,page-faults >&2
"""
PERF_FORBIDDEN = '[ "$1" = version ] || { echo "Access is limited." >&2; exit 255; }'


class ThisMachine:
    def __init__(self, folder=None, perf=None):
        self.env = dict(os.environ)
        if perf:
            program(folder / "perf", perf)
            self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def run(self, script, timeout):
        command = ["/bin/sh", "-c", script]
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=self.env)


class Recorded:
    """Answers with each output in turn, or raises it."""

    def __init__(self, *outputs, barrier=None):
        self.outputs = list(outputs)
        self.barrier = barrier

    def run(self, script, timeout):
        if self.barrier:
            self.barrier.wait(timeout=10)
        output = self.outputs.pop(0) if self.outputs else "system=Linux\n"
        if isinstance(output, Exception):
            raise output
        return SimpleNamespace(stdout=output)


def snapshot(boot, busy=0, idle=0, switches=0, perf=""):
    return f"boot {boot}\nticks 100\ncpu  {busy} 0 0 {idle} 0 0 0 0 0 0\nctxt {1 + switches}\n{perf}"


def watch_nothing(collector, run_id="run-1"):
    with collector.watch(run_id, timeout=60) as watch:
        pass
    return watch.usage


@pytest.fixture
def run_id():
    run_id = f"test-{uuid.uuid4().hex}"
    yield run_id
    ClusterCollector({"here": ThisMachine()}).stop(run_id)


def leftovers(run_id):
    found = list(Path("/tmp").glob(f"*{run_id}"))
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] if run_id in process.cwd() else []
    return found


def is_soon_clean(run_id):
    return eventually(lambda: not leftovers(run_id), 10)


def test_workers_are_asked_at_once_and_their_counts_summed_before_rates():
    barrier = threading.Barrier(2)
    busy = snapshot("a", 900, 100, 90, "900,,cycles\n1800,,instructions\n")
    idle = snapshot("b", 100, 900, 110, "100,,cycles\n10,,instructions\n")
    workers = {
        "busy": Recorded(snapshot("a"), busy, barrier=barrier),
        "idle": Recorded(snapshot("b"), idle, barrier=barrier),
    }
    usage = watch_nothing(ClusterCollector(workers))
    assert usage.metrics == {"ipc": 1.81, "csr": 0.2, "csr_cpu_s": 20}
    assert usage.totals == {"cpu_seconds": 10}
    assert usage.nodes["busy"] == {"ipc": 2, "csr": 0.1, "csr_cpu_s": 10, "cpu_seconds": 9, "busy_share": 0.9}


def test_a_machine_with_two_names_is_counted_once():
    workers = {name: Recorded(snapshot("a"), snapshot("a", 500)) for name in ("node1", "node1.example")}
    usage = watch_nothing(ClusterCollector(workers))
    assert (usage.totals, len(usage.nodes)) == ({"cpu_seconds": 5}, 2)


@pytest.mark.parametrize(
    ("outputs", "why"),
    [
        ([OSError("No route to host")], "No route to host"),
        ([snapshot("b"), TimeoutError()], "TimeoutError"),
        ([snapshot("b", 900), snapshot("c", 5)], "restarted"),
        (["Welcome!", "Welcome!"], "no /proc/stat"),
    ],
)
def test_a_lost_worker_costs_a_warning_and_never_makes_a_run_look_cheap(outputs, why):
    workers = {"good": Recorded(snapshot("a"), snapshot("a", 100, switches=7)), "bad": Recorded(*outputs)}
    usage = watch_nothing(ClusterCollector(workers))
    assert (usage.metrics, usage.totals, list(usage.nodes)) == ({"csr_cpu_s": 7}, {}, ["good"])
    assert usage.warnings[0].startswith("No counters from bad")
    assert why in usage.warnings[0]


def test_this_machine_with_the_perf_it_has(run_id):
    with ClusterCollector({"here": ThisMachine()}).watch(run_id, timeout=60) as watch:
        start = time.process_time()
        while time.process_time() < start + 0.2:
            bytearray(1 << 22)
    assert watch.usage.totals["cpu_seconds"] > 0.15
    assert watch.usage.metrics["pfr_cpu_s"] > 0
    assert is_soon_clean(run_id)


def test_hardware_counts_come_back_from_perf(tmp_path, run_id):
    usage = watch_nothing(ClusterCollector({"here": ThisMachine(tmp_path, PERF_WITH_COUNTERS)}), run_id)
    assert usage.metrics.items() >= {"ipc": 2, "bmr": 0.01, "cmr": 0.5, "csr": 0.003, "pfr": 0.004}.items()
    assert usage.warnings == ()


def test_where_perf_is_forbidden_proc_serves_and_it_is_said_once(tmp_path, run_id):
    collector = ClusterCollector({name: ThisMachine(tmp_path, PERF_FORBIDDEN) for name in "ab"})
    first, second = watch_nothing(collector, run_id), watch_nothing(collector, run_id)
    assert "cpu_seconds" in first.nodes["a"]
    assert [warning[:12] for warning in first.warnings] == ["On a, b, ipc"]
    assert second.warnings == ()


@pytest.mark.parametrize("ending", ["deadline", "stop", "interrupt"])
def test_nothing_is_left_counting(tmp_path, run_id, ending):
    workers = {"here": ThisMachine(tmp_path, PERF_WITH_COUNTERS)}
    watching = ClusterCollector(workers, grace=0).watch(run_id, timeout=2 if ending == "deadline" else 60)
    watching.__enter__()
    assert leftovers(run_id)
    if ending == "stop":
        ClusterCollector(workers).stop(run_id)
    elif ending == "interrupt":
        watching.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)
    assert is_soon_clean(run_id)


@pytest.mark.parametrize("slow_script", ["start", "stop"])
def test_ctrl_c_while_a_worker_is_slow_to_answer_leaves_nothing_counting(tmp_path, run_id, slow_script):
    scripts, answered = iter(["start", "stop"]), threading.Event()

    class SlowMachine(ThisMachine):
        def run(self, script, timeout):
            if next(scripts, "probe") != slow_script:
                return super().run(script, timeout)
            time.sleep(0.2)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.5)
            done = super().run(script, timeout)
            answered.set()
            return done

    with pytest.raises(KeyboardInterrupt):
        watch_nothing(ClusterCollector({"here": SlowMachine(tmp_path, PERF_WITH_COUNTERS)}), run_id)
    assert answered.is_set(), "The caller would close the connection under the script."
    assert is_soon_clean(run_id)


def test_a_stale_process_id_is_never_signalled(run_id):
    folder = Path(f"/tmp/sparktune-counters-{run_id}")
    folder.mkdir()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (folder / "pid").write_text(str(stranger.pid))
        (folder / "counts").touch()
        ClusterCollector({"here": ThisMachine()}).stop(run_id)
        assert stranger.poll() is None
    assert not folder.exists()


def test_a_run_id_that_is_not_a_plain_name_is_refused():
    with pytest.raises(ValueError, match="run id"):
        ClusterCollector({"node": Recorded()}).stop("two words")


@pytest.mark.parametrize(
    ("output", "counters", "advice"),
    [
        ("system=Linux\nparanoid=2\n", 2, "linux-perf"),
        ("system=Linux\nparanoid=2\nperf=installed\nError:\n", 2, "kernel.perf_event_paranoid=0"),
        ("system=Linux\nparanoid=-1\nperf=installed\nError:\n", 2, "perf_event_open"),
        ("system=Linux\nperf=installed\n<not supported>,,cycles,0,100.00,,\n", 2, "virtual PMU"),
        ("system=Linux\nperf=installed\n9,,cycles\n9,,instructions\n", 5, "virtual PMU"),
        ("system=Darwin\n", 0, "works without"),
        (OSError("No route to host"), 0, "log in"),
    ],
)
def test_the_probe_says_what_to_ask_for(output, counters, advice):
    (support,) = ClusterCollector({"node": Recorded(output)}).probe()
    assert (support.machine, len(support.counters)) == ("node", counters)
    assert advice in support.fix
