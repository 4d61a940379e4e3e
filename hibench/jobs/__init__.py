"""The ten built-in PySpark programs. They run on the target, whose Python may be as old as 3.8.

Each is a module with the same four names:

    SIZES                   the size of the problem at each scale
    generate(spark, size)   the input, a pure function of the row number
    solve(data, size)       the answer, as a DataFrame
    check(answer, size)     reads the answer once, and raises `WrongAnswer`

This file and `bundle` are all that the tuner imports, so neither imports PySpark.
"""

import re

NAMES = ("wordcount", "terasort", "als", "bayes", "kmeans", "lr", "linear", "rf", "pagerank", "nweight")
SCALES = ("tiny", "small", "large", "huge")

DATA_VERSION = 1
"""Part of a data folder's name. Raise it when a generator or a size changes, so old data is not reused."""

INPUT_BYTES = re.compile(r"^input bytes: (\d+)$", re.MULTILINE)
"""Finds the size of the input in a program's output."""
