"""Rank the pages of a web with a few very popular ones: a join and a skewed sum in every iteration."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hibench.jobs import checks, synthetic

DAMPING = 0.85
MOST_LINKS = 20
LEAVES = 9
"""Page 0 and this many leaves link only to each other. The ranks in that star can be worked out by hand."""


class Size(NamedTuple):
    pages: int
    iterations: int


SIZES = {
    "tiny": Size(5_000, iterations=2),
    "small": Size(800_000, iterations=5),
    "large": Size(20_000_000, iterations=6),
    "huge": Size(200_000_000, iterations=6),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    page, first = F.col("id"), LEAVES + 1
    others = size.pages - first
    # Each page links to the next, so none is without a link in or out, and no rank leaks away.
    following = first + (page - first + 1) % others
    places = F.sequence(F.lit(0), synthetic.below(MOST_LINKS - 1, "links", page))
    popular = F.transform(places, lambda place: first + synthetic.zipf(others, "target", page, place))
    links = (
        F.when(page == 0, F.sequence(F.lit(1), F.lit(LEAVES)))
        .when(page < first, F.array(F.lit(0)))
        .otherwise(F.array_union(F.array(following), popular))
    )
    return synthetic.rows(spark, size.pages, row_bytes=4 * MOST_LINKS).select(
        page.alias("page"), links.alias("links")
    )


def solve(data: DataFrame, size: Size) -> DataFrame:
    web = data.cache()
    ranks = web.select("page", F.lit(1.0).alias("rank"))
    for _ in range(size.iterations):
        shares = web.join(ranks, "page").select(
            F.explode("links").alias("page"), (F.col("rank") / F.size("links")).alias("share")
        )
        ranks = shares.groupBy("page").agg((1 - DAMPING + DAMPING * F.sum("share")).alias("rank"))
    return ranks


def check(answer: DataFrame, size: Size) -> None:
    hub = F.sum(F.when(F.col("page") == 0, F.col("rank")))
    found = checks.summarise(answer, pages=F.count("*"), total=F.sum("rank"), hub=hub)
    checks.expect_equal("the number of pages", found.pages, size.pages)
    checks.expect_close("the sum of all ranks", found.total, size.pages)
    checks.expect_close("the rank of the star's hub", found.hub, _hub_rank(size.iterations))


def _hub_rank(iterations: int) -> float:
    hub = leaf = 1.0
    for _ in range(iterations):
        hub, leaf = 1 - DAMPING + DAMPING * LEAVES * leaf, 1 - DAMPING + DAMPING * hub / LEAVES
    return hub
