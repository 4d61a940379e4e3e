"""Made-up recurring jobs that obey other laws than the stage model assumes.

- Collection time grows as live data over free heap, without bound, and a heap below the live data dies.
- A logged peak is the live data and a random share of the garbage that would fit.
- Every task slows as the cluster grows, by a power of its own that no timer in the log shows.
- A task's fixed cost is the job's own, and a task whose rows outgrow its memory spills all of them.
- Runs and tasks are noisy. Input follows the week, grows, and jumps at a month's end; code changes.
"""

import heapq
import math
import random
from dataclasses import dataclass, replace

from agent.spark.option import Settings
from agent.spark.options import DRIVER_HEAP, EXECUTOR_HEAP, EXECUTORS, PARTITIONS
from sparkbasics.sizes import GIB, MIB
from testbed import event_logs
from testbed.spark_jobs import PAUSE_MS, START_UP_MS, MadeUpStage, job_events

CORES = 2
OUT_OF_MEMORY = "java.lang.OutOfMemoryError: Java heap space"
BLOCK_BYTES = 128 * MIB


@dataclass(frozen=True)
class Shape:
    heap: float
    executors: int
    partitions: int
    driver_heap: float

    @classmethod
    def of(cls, settings):
        amount = Settings(settings).amount
        return cls(
            amount(EXECUTOR_HEAP), int(amount(EXECUTORS)), int(amount(PARTITIONS)), amount(DRIVER_HEAP)
        )

    @property
    def settings(self):
        return {
            EXECUTOR_HEAP.name: f"{self.heap / MIB:.0f}m",
            EXECUTORS.name: str(self.executors),
            PARTITIONS.name: str(self.partitions),
            DRIVER_HEAP.name: f"{self.driver_heap / MIB:.0f}m",
        }

    def cost(self, seconds):
        """In USD at the default prices, for containers on YARN in cluster mode."""
        executor, driver = (heap + max(0.1 * heap, 384 * MIB) for heap in (self.heap, self.driver_heap))
        gib = (self.executors * executor + driver) / GIB
        return seconds * (0.04 * (CORES * self.executors + 1) + 0.005 * gib) / 3600


@dataclass(frozen=True)
class SimulatedJob:
    name: str
    blocks: int
    scan_seconds: float
    """Of each block."""
    shuffle_seconds: float
    serial_seconds: float
    """Both in all, on the usual input."""
    task_overhead: float
    crowding: float
    live_bytes: float
    live_power: float
    driver_live_bytes: float
    noise: float
    weekend: float
    growth: float
    month_end: float
    new_code_on: int | None

    @classmethod
    def drawn(cls, number, seed=0):
        rng = random.Random(f"{seed} {number}")
        blocks, scan = rng.choice([4, 6, 10, 16, 24, 40]), rng.uniform(10, 60)
        return cls(
            name=f"job_{number:03}",
            blocks=blocks,
            scan_seconds=scan,
            shuffle_seconds=blocks * scan * rng.uniform(0.2, 1),
            serial_seconds=rng.choice([5, 30, 120, 300]) * rng.uniform(0.5, 1.5),
            task_overhead=rng.uniform(0.03, 0.3),
            crowding=rng.uniform(0, 0.08),
            live_bytes=GIB * rng.lognormvariate(0.3, 0.5),
            live_power=rng.uniform(0.3, 1),
            driver_live_bytes=GIB * rng.uniform(0.2, 0.6),
            noise=rng.choice([0.02, 0.04, 0.06, 0.1]),
            weekend=rng.choice([1, 1, 0.6]),
            growth=rng.choice([0, 0.002, 0.005]),
            month_end=rng.choice([1, 1, 1.5, 2]),
            new_code_on=rng.randrange(10, 50) if rng.random() < 0.3 else None,
        )

    @classmethod
    def steady(cls, name, **traits):
        """One whose every day is alike."""
        calm = {"noise": 0.01, "weekend": 1, "growth": 0, "month_end": 1, "new_code_on": None}
        sizes = {
            "blocks": 4,
            "scan_seconds": 20,
            "shuffle_seconds": 40,
            "serial_seconds": 200,
            "live_bytes": GIB,
        }
        return replace(cls.drawn(0), name=name, **calm | sizes | traits)

    def size_on(self, day, date):
        """As a multiple of the usual input. `day` counts from the first under sparktune."""
        by_calendar = self.month_end if date.day == 1 else self.weekend if date.weekday() > 4 else 1
        return (
            by_calendar
            * (1 + self.growth) ** day
            * random.Random(f"size of {self.name} {day}").lognormvariate(0, 0.05)
        )

    def as_on(self, day):
        """New code shuffles more, and keeps more in memory."""
        if self.new_code_on is None or day < self.new_code_on:
            return self
        return replace(self, shuffle_seconds=1.4 * self.shuffle_seconds, live_bytes=1.2 * self.live_bytes)

    def live(self, size):
        return self.live_bytes * size**self.live_power

    def dies(self, shape, size):
        return (
            shape.heap < 1.05 * self.live(size) + 300 * MIB
            or shape.driver_heap < 1.3 * self.driver_live_bytes
        )

    def stages(self, shape, size, luck):
        """`luck` seeds the run's noise, so that other settings can meet the same day."""
        rng, live = random.Random(luck), self.live(size)
        collecting = 0.02 * live / max(shape.heap - live, 0.05 * live)
        pace = (
            rng.lognormvariate(0, self.noise) * (1 + collecting) * (CORES * shape.executors) ** self.crowding
        )
        shuffled = size * self.blocks * BLOCK_BYTES / 2 / shape.partitions
        needed = 3 * shuffled
        spilled = shuffled if needed > 0.6 * (shape.heap - 300 * MIB) / CORES else 0

        def stage(tasks, seconds, spread, metrics, **more):
            lengths = [
                pace * (self.task_overhead + seconds * rng.lognormvariate(0, spread)) for _ in range(tasks)
            ]
            collected = {"JVM GC Time": round(1000 * seconds * collecting)}
            return MadeUpStage([round(1000 * each) for each in lengths], metrics=metrics | collected, **more)

        blocks = math.ceil(size * self.blocks)
        filled = size * self.blocks / blocks
        scan = stage(
            blocks,
            filled * self.scan_seconds,
            0.1,
            {"Input Metrics": {"Bytes Read": int(filled * BLOCK_BYTES), "Records Read": 10**6}},
        )
        serial = stage(1, self.serial_seconds * size**0.5, 0, {})
        sorting = {
            "Peak Execution Memory": int(needed),
            "Disk Bytes Spilled": int(spilled),
            "Memory Bytes Spilled": int(spilled),
        }
        seconds = size * self.shuffle_seconds / shape.partitions * (1.6 if spilled else 1)
        shuffle = stage(shape.partitions, seconds, 0.15, sorting, shuffled=shuffled)
        if self.dies(shape, size):
            return [scan, replace(shuffle, milliseconds=shuffle.milliseconds[:CORES], error=OUT_OF_MEMORY)]
        return [scan, shuffle, serial]

    def seconds(self, shape, size, luck):
        total = START_UP_MS
        for stage in self.stages(shape, size, luck):
            free = [0] * (CORES * shape.executors)
            for length in stage.milliseconds:
                heapq.heapreplace(free, free[0] + length)
            total += max(free) + PAUSE_MS
        return total / 1000

    def log(self, settings, size, luck, started, command, user="etl", is_new_code=False):
        """Returns the text of its event log."""
        shape, garbage = Shape.of(settings), random.Random(f"{luck} garbage").uniform(0.1, 0.4)
        live = self.live(size)
        peak = min(live + garbage * min(shape.heap - live, 2 * live), shape.heap)
        stages = self.stages(shape, size, luck)
        plan = event_logs.node("Window" if is_new_code else "Project", "")
        events = job_events(stages, settings, shape.executors, CORES, int(peak), name=self.name, plan=plan)
        events[1]["System Properties"] = {"sun.java.command": command}
        events[2] |= {"App ID": f"application_{luck}".replace(" ", "_"), "User": user}
        driver = {
            "Executor ID": "driver",
            "Executor Metrics": {"JVMHeapMemory": int(self.driver_live_bytes * (1 + garbage))},
        }
        events.insert(-1, event_logs.event("StageExecutorMetrics", driver))
        return event_logs.as_text(events, started_at=started)
