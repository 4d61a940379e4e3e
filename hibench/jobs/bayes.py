"""Classify documents by naive Bayes: hash their words, then sum wide vectors for each topic."""

from __future__ import annotations

from typing import NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from hibench.jobs import checks, mllib, synthetic

WORDS_PER_DOCUMENT = 40
TOPICAL_SHARE = 0.3
"""The other words are drawn alike for all topics."""


class Size(NamedTuple):
    documents: int
    topics: int
    vocabulary: int


SIZES = {
    "tiny": Size(4_000, 5, 2**12),
    "small": Size(800_000, 20, 2**16),
    "large": Size(20_000_000, 50, 2**17),
    "huge": Size(200_000_000, 50, 2**17),
}


def generate(spark: SparkSession, size: Size) -> DataFrame:
    document = F.col("id")

    def word(place: Column) -> Column:
        # A topic has the same words as every other, but its own favourites.
        shift = (F.col("label") + 1) * (size.vocabulary // (size.topics + 1))
        topical = synthetic.uniform("topical", document, place) < TOPICAL_SHARE
        rank = synthetic.zipf(size.vocabulary, "word", document, place)
        number = rank + F.when(topical, shift).otherwise(0)
        return synthetic.word(number % size.vocabulary)

    return (
        synthetic.rows(spark, size.documents, row_bytes=11 * WORDS_PER_DOCUMENT)
        .withColumn("label", synthetic.below(size.topics, "topic", document))
        .withColumn("text", F.array_join(F.transform(synthetic.indices(WORDS_PER_DOCUMENT), word), " "))
    )


def solve(data: DataFrame, size: Size) -> DataFrame:
    words = data.select("id", "label", F.split("text", " ").alias("words"))
    counts = mllib.transform(
        "feature.HashingTF", words, inputCol="words", outputCol="features", numFeatures=size.vocabulary
    )
    return mllib.predict("classification.NaiveBayes", counts)


def check(answer: DataFrame, size: Size) -> None:
    checks.expect_accuracy(answer, size.documents // mllib.HOLD_OUT, least=0.8)
