"""The corpus's jobs: the settings that each starts with, those it is also run with, and a hand tuning."""

from __future__ import annotations

from dataclasses import dataclass, field

Changes = dict[str, str]


def conf(**values: object) -> Changes:
    names = {
        "master": "master",
        "partitions": "sql.shuffle.partitions",
        "adaptive": "sql.adaptive.enabled",
        "cached_plan": "sql.optimizer.canChangeCachedPlanOutputPartitioning",
        "advisory": "sql.adaptive.advisoryPartitionSizeInBytes",
        "skewed_from": "sql.adaptive.skewJoin.skewedPartitionThresholdInBytes",
        "broadcast": "sql.autoBroadcastJoinThreshold",
        "split": "sql.files.maxPartitionBytes",
        "open_cost": "sql.files.openCostInBytes",
        "parallelism": "default.parallelism",
        "driver": "driver.memory",
        "executor": "executor.memory",
        "cores": "cores.max",
        "fraction": "memory.fraction",
        "merge": "sql.adaptive.coalescePartitions.enabled",
    }
    return {f"spark.{names[key]}": str(value) for key, value in values.items()}


ONE_CORE = conf(master="local[1]")


@dataclass(frozen=True)
class Case:
    job: str
    """A function of the recorder's program, such as benchmarks/jobs/corpus_jobs.py."""
    own: Changes = field(default_factory=dict)
    others: tuple[Changes, ...] = ()
    by_hand: Changes | None = None
    """What an expert would change, written before any advice was read. A healthy job has none."""
    standalone: bool = False
    held_out: bool = False
    """Its runs judge the model, and no constant is chosen on them."""

    @property
    def name(self) -> str:
        return f"{self.job}-standalone" if self.standalone else self.job

    @property
    def variants(self) -> list[Changes]:
        return [{}, *([self.by_hand] if self.by_hand else []), *self.others]


CASES = (
    Case("daily_totals", {}, (ONE_CORE, conf(adaptive="false"))),
    Case("cached_cube", {}, (conf(cached_plan="true"),), by_hand=conf(partitions=4)),
    Case("user_join", {}, (conf(adaptive="false"),), by_hand=conf(broadcast="64m", driver="2g")),
    Case(
        "wide_sort",
        conf(driver="512m", partitions=2),
        (conf(driver="3g"),),
        by_hand=conf(driver="2g", partitions=16),
    ),
    Case("small_files", {}, (conf(split="16m"),), by_hand=conf(open_cost="64k")),
    Case("short_file", {}, (conf(split="128k"),), by_hand=conf(split="1m")),
    Case("word_count", conf(parallelism=100), (conf(parallelism=30),), by_hand=conf(parallelism=4)),
    Case("clustering", {}, (ONE_CORE, conf(split="2m"))),
    Case(
        "sessions",
        conf(executor="4g", driver="4g"),
        (conf(executor="1g", driver="1g"), conf(cores=1)),
        standalone=True,
    ),
    Case(
        "funnel",
        conf(adaptive="false", partitions=600),
        (conf(adaptive="true"),),
        by_hand=conf(adaptive="true", partitions=4),
    ),
    Case(
        "hot_key",
        conf(broadcast=-1),
        (conf(broadcast="64m"),),
        by_hand=conf(skewed_from="8m", advisory="8m"),
    ),
    Case(
        "merged_too_far",
        {},
        (conf(adaptive="false"),),
        by_hand=conf(adaptive="false", partitions=4),
    ),
    Case("one_gzip", {}, (ONE_CORE, conf(split="8m"))),
    Case("python_udf", {}, (ONE_CORE, conf(split="4m"))),
    Case("page_rank", conf(parallelism=24), (conf(parallelism=8),), by_hand=conf(parallelism=4)),
    Case(
        "regression",
        conf(partitions=100),
        (conf(cached_plan="true"),),
        by_hand=conf(partitions=4),
    ),
    Case(
        "cached_cube",
        conf(executor="4g", driver="2g"),
        (conf(cores=1),),
        by_hand=conf(executor="1g", driver="1g", partitions=4),
        standalone=True,
    ),
    Case(
        "top_buyers",
        conf(adaptive="false", partitions=300),
        (conf(partitions=60),),
        by_hand=conf(partitions=4),
        held_out=True,
    ),
    Case("distinct_pairs", {}, (ONE_CORE, conf(adaptive="false")), held_out=True),
    Case(
        "cached_join", conf(partitions=120), (conf(partitions=40),), by_hand=conf(partitions=4), held_out=True
    ),
    Case(
        "word_index",
        conf(parallelism=60),
        (conf(parallelism=120),),
        by_hand=conf(parallelism=4),
        held_out=True,
    ),
    Case("hourly_totals", conf(split="512k"), (conf(split="2m"),), by_hand=conf(split="128m")),
    Case(
        "cache_in_memory", conf(driver="1g", fraction=0.2), (conf(driver="1500m"),), by_hand=conf(driver="3g")
    ),
    Case(
        "cache_with_disk", conf(driver="1g", fraction=0.2), (conf(driver="1500m"),), by_hand=conf(driver="3g")
    ),
    Case(
        "cached_hashes",
        conf(driver="512m", fraction=0.2),
        (conf(driver="700m"),),
        by_hand=conf(driver="2g"),
        held_out=True,
    ),
    Case(
        "buyer_countries",
        conf(broadcast="1m", driver="2g"),
        (conf(adaptive="false"),),
        by_hand=conf(broadcast="64m"),
        held_out=True,
    ),
    Case(
        "guest_orders",
        conf(broadcast=-1, driver="2g"),
        (conf(advisory="16m"),),
        by_hand=conf(skewed_from="8m", advisory="8m"),
        held_out=True,
    ),
    Case(
        "ranked_tokens",
        conf(driver="512m", partitions=2),
        (conf(driver="1g"),),
        by_hand=conf(driver="3g"),
        held_out=True,
    ),
)
