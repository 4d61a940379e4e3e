"""Count the words of a text: a scan, and an aggregation that shrinks its input before the shuffle."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hibench.jobs import checks, synthetic

WORDS_PER_LINE = 10
PLANTED = "planted-word"
"""Opens every hundredth line, so its count is known."""
PLANTED_EVERY = 100


class Size(NamedTuple):
    lines: int
    vocabulary: int


SIZES = {
    "tiny": Size(20_000, 5_000),
    "small": Size(5_000_000, 1_000_000),
    "large": Size(100_000_000, 10_000_000),
    "huge": Size(1_000_000_000, 50_000_000),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    line = F.col("id")
    first, *rest = (
        synthetic.word(synthetic.zipf(size.vocabulary, "word", line, F.lit(place)))
        for place in range(WORDS_PER_LINE)
    )
    text = F.concat_ws(" ", F.when(line % PLANTED_EVERY == 0, PLANTED).otherwise(first), *rest)
    return synthetic.rows(spark, size.lines, row_bytes=11 * WORDS_PER_LINE).select(text.alias("text"))


def solve(data: DataFrame, size: Size) -> DataFrame:
    return data.select(F.explode(F.split("text", " ")).alias("word")).groupBy("word").count()


def check(answer: DataFrame, size: Size) -> None:
    planted = F.collect_list(F.when(F.col("word") == PLANTED, F.col("count")))
    found = checks.summarise(answer, total=F.sum("count"), planted=planted)
    checks.expect_equal("the number of words", found.total, size.lines * WORDS_PER_LINE)
    checks.expect_equal("the planted word's count", found.planted, [size.lines // PLANTED_EVERY])
