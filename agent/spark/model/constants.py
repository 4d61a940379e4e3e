"""Every number in the stage model that was fitted or assumed. Times are in seconds.

Where a log shows the quantity, the log's figure is used, and these only fill in or bound it.
`python -m benchmarks.corpus accuracy` and `python -m benchmarks.tpch` measure how well they do.
"""

# What a task costs whatever it reads
JVM_OVERHEAD, PYTHON_OVERHEAD = 0.055, 0.1
JIT_TASKS, JIT_POWER = 200, 0.3
"""A JVM's overhead holds after so many tasks. As its code is compiled, it falls with this power of them."""
MOST_OVERHEAD = 2.5
"""As a multiple of the usual. A slower task is doing work, however few its bytes."""
FIRST_WAVE_DELAY, COLD_START = 1.0, 1.5
COLD_START_PER_DESERIALISING = 2.5
MOST_FIRST_WAVE_SHARE, MOST_COLD_SHARE = 0.6, 0.8
"""A delay that is assumed, and not measured, takes at most this share of the tasks that had it."""

# Work
SECONDS_PER_RECORD, SECONDS_PER_BYTE, SECONDS_PER_FILE = 1e-6, 2e-8, 3e-3
SHUFFLE_SECONDS_PER_RECORD, SHUFFLE_SECONDS_PER_BYTE = 7e-7, 8e-9
"""On each of a shuffle's two sides, sorting included."""
SECONDS_PER_SHUFFLE_BLOCK = 2e-4
BLOCK_BYTES, REQUEST_BYTES = 50e3, 50e3
"""Fetching one more block, or asking one more executor, takes as long as fetching so many more bytes."""
BROADCAST_SECONDS_PER_BYTE, USUAL_ROW_BYTES, STAGE_SECONDS = 2e-8, 40, 0.3
MOST_SAVED_BY_BROADCAST = 0.5

# Memory
SPILL_SECONDS_PER_BYTE = 2e-8
"""To serialise a byte, read it back and merge it, where the log shows no slower disk."""
GC_POWER, GC_BOUNDS = 0.5, (0.4, 3.0)
MISS_COST_AMONG_CACHES = 2.0
"""A miss, in first computations of a block, where a stage reads several caches that evict each other."""

# Contention
LOCAL_CONTENTION, COMPILER_CONTENTION, COMPILING_SECONDS = 0.25, 0.45, 30
"""On one machine, for each unit of the logarithm of the tasks that run at once."""
COMPUTING_FROM_SHARE = 0.25
"""On one machine a task also waits for a core, so one that computes for this share of its time wants one."""
SHUFFLE_WAIT_POWER, OTHER_WAIT_POWER = 0.5, 0.15
"""On a cluster, a wait grows with these powers of the tasks that share the network, disk or storage."""
USUAL_WAIT_SHARE = 0.3
"""Of a task's time, where the log has no CPU time."""

# Standard deviations of the logarithm of an error
STEADY_NOISE, ONE_SECOND_NOISE, ONE_MACHINE_NOISE = 0.015, 0.35, 0.1
"""Between runs: of any job, of one that takes a second (falling with the root), and on a single machine."""
SIGMA_PER_CHANGE, SIGMA_PER_CHANGED_WAITING = 0.05, 0.25
"""For each unit of change in the logarithm of the run time: of pure computing, and of pure waiting."""
SIGMA_OF_WAITS = 0.4
"""Of time that depends on the cluster's state: fetch waits, waits for locality, failed tasks."""
SIGMA_OF_GUESSES = 0.2
"""Of stages whose tasks, plans, input or executors' shape are far from the logged ones."""
SIGMA_OF_LOGGED_MISSES = 0.15
"""For each unit of change in the logarithm of the run time, where hits must be told from misses."""
MISS_COST_RANGE, CACHE_SIZE_RANGE = 2.5, 1.1
"""The 90% ranges, as factors, of what a miss costs and of how much memory a cache needs."""
