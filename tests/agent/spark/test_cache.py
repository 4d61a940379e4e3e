"""Predictions and advice on either side of the size at which a cache stops fitting."""

from dataclasses import replace

import pytest

from agent.spark.advice import advise
from agent.spark.choosing import Goal
from perfcollect import read_event_log
from sparkbasics.sizes import GIB, MIB
from testbed import event_logs
from testbed.spark_jobs import MadeUpStage, caching, conf, job_events, job_profile

# Each executor has 2.2 GiB for blocks, so 16 GiB need 8 of them.
HEAP, BLOCKS, BLOCK = "executor.memory=4g", 64, 256 * MIB


def on(executors):
    return {"settings": f"{HEAP} executor.instances={executors}", "executors": executors, "sql": False}


def test_a_cluster_too_small_for_the_cache_is_predicted_to_be_far_slower(advised):
    fitting, missing = (
        advised(caching(BLOCKS, BLOCK), what_if=f"executor.instances={count}", **on(16)) for count in (8, 4)
    )
    truth = advised(caching(BLOCKS, BLOCK, missed=32), **on(4)).run.seconds
    assert fitting.predicted.seconds < 2.1 * fitting.run.seconds
    assert missing.predicted.seconds == pytest.approx(truth, rel=0.15)
    assert any("caches 16 GiB" in each and "would not fit" in each for each in missing.warnings)
    low, high = missing.predicted.seconds_interval
    assert high / low > 2


def test_idle_executors_are_given_up_only_as_far_as_the_cache_fits(advised):
    stages = [MadeUpStage([3_000_000]), *caching(BLOCKS, BLOCK, reads=2)]
    uncached = [replace(stage, cache="") for stage in stages]
    kept, free = (
        int(advised(each, objective="cost", **on(32)).settings["spark.executor.instances"])
        for each in (stages, uncached)
    )
    assert free < 8 <= kept < 32


def test_a_larger_cluster_is_advised_where_it_holds_the_cache_and_costs_less(tmp_path):
    settings = conf(f"{HEAP} executor.cores=4 executor.instances=4")
    hadoop = {"yarn.scheduler.maximum-allocation-mb": "4608"}
    log = job_profile(tmp_path, caching(BLOCKS, BLOCK, missed=32), settings, 4, 4, sql=False, hadoop=hadoop)
    found = advise([log], Goal("cost"))
    assert 8 <= int(found.settings["spark.executor.instances"]) <= 10
    assert found.predicted.cost < found.cost / 2
    assert [each.kind for each in found.findings] == ["cache does not fit"]


def test_a_larger_heap_is_advised_where_it_may_be_had(advised):
    found = advised(caching(BLOCKS, BLOCK, missed=32), **on(4))
    assert found.changes[0].reason.startswith("The job caches 16 GiB, and each of 4 executors had 2.22 GiB")
    assert found.predicted.seconds < found.run.seconds / 3


def test_a_miss_that_goes_to_disk_gets_no_figure_from_a_log_without_one(advised):
    found = advised(caching(BLOCKS, BLOCK, "disk"), what_if="executor.instances=4", **on(16))
    assert found.predicted is None
    assert "does not show what reading it from disk costs" in found.warnings[0]


def test_a_cache_that_no_task_measures_has_the_size_of_the_storage_peaks(tmp_path):
    stages = [replace(stage, metrics={}) for stage in caching(BLOCKS, BLOCK)]
    log = job_profile(tmp_path, stages, conf(HEAP), 16, 4, heap=2 * GIB, sample={"OnHeapStorageMemory": GIB})
    assert advise([log], Goal()).model.cache.most_bytes == 16 * GIB


def test_the_sizes_of_blocks_go_before_the_bytes_that_tasks_read(tmp_path):
    events = job_events(caching(4, BLOCK, reads=1), executors=2)
    first = next(each for each in events if each["Event"].endswith("TaskEnd"))
    first["Task Metrics"]["Updated Blocks"] = [
        {"Block ID": "rdd_1000000_0", "Status": {"Memory Size": 10 * MIB}},
        {"Block ID": "rdd_1000000_1", "Status": {"Memory Size": 0}},
        {"Block ID": "broadcast_3", "Status": {"Memory Size": GIB}},
    ]
    (tmp_path / "app-1").write_text(event_logs.as_text(events))
    [cache] = read_event_log(tmp_path / "app-1").caches
    assert (cache.bytes, cache.filled_by, cache.read_by) == (40 * MIB, 0, (1,))
