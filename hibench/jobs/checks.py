"""How the programs judge their answers.

Settings change the order of float sums and MLlib's random draws, so limits on a model's quality
lie well below what any run reaches, and well above what guessing does.
"""

from __future__ import annotations

import math

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F


class WrongAnswer(Exception):  # noqa: N818
    """The job ran to its end, but its result is not right."""


def summarise(answer: DataFrame, **aggregates: Column) -> Row:
    """Take all the aggregates in one pass, since a second one would compute the answer again."""
    return answer.agg(*(column.alias(name) for name, column in aggregates.items())).collect()[0]


def expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise WrongAnswer(complaint)


def expect_equal(what: str, found: object, expected: object) -> None:
    expect(found == expected, f"{what} is {found}, not {expected}")


def expect_close(what: str, found: float | None, expected: float) -> None:
    close = found is not None and math.isclose(found, expected, rel_tol=1e-6)
    expect(close, f"{what} is {found}, not {expected}")


def expect_at_least(what: str, found: float | None, least: float) -> None:
    expect(found is not None and found >= least, f"{what} is {found}, and should be at least {least}")


def expect_accuracy(answer: DataFrame, rows: int, least: float) -> None:
    found = summarise(answer, rows=F.count("*"), right=F.count_if(F.col("prediction") == F.col("label")))
    expect_equal("the number of predictions", found.rows, rows)
    expect_at_least("the accuracy on held-out rows", found.right / rows, least)


def expect_r2(answer: DataFrame, rows: int, least: float) -> None:
    error = F.avg((F.col("prediction") - F.col("label")) ** 2)
    found = summarise(answer, rows=F.count("prediction"), r2=1 - error / F.var_pop("label"))
    expect_equal("the number of predictions", found.rows, rows)
    expect_at_least("R2 on held-out rows", found.r2, least)
