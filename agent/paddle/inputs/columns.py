"""Which of a table's columns are fit to be inputs."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agent.errors import InputError
from agent.paddle.arrays import Floats

MAX_COLUMNS = 2000
IDENTIFIER = re.compile(r"(?i:(^|[^a-z])(id|idx|index|row|run|trial|timestamp))$|[a-z]I[dD]$|^Unnamed")
# Closer than any two measurements agree, but not so close that rounding hides a copy.
RESTATES = 0.99999

CONSTANT = "empty or constant"
NAMES_ROWS = "identifies the row"
RESTATES_TARGET = "restates the target"


@dataclass(frozen=True)
class Inputs:
    frame: pd.DataFrame
    left_out: dict[str, str]
    """Why, for each column that was."""

    @property
    def warnings(self) -> list[str]:
        warnings = []
        for reason in dict.fromkeys(self.left_out.values()):
            names = [name for name, why in self.left_out.items() if why == reason]
            more = f" and {len(names) - 5} more" if len(names) > 5 else ""
            warnings.append(f"Left out ({reason}): {', '.join(names[:5])}{more}.")
        return warnings


def choose_inputs(frame: pd.DataFrame, target: Floats | None = None) -> Inputs:
    if frame.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"The table has {frame.shape[1]:,} input columns, and the limit is {MAX_COLUMNS:,}. Remove some."
        )
    left_out = {name: reason for name in frame.columns if (reason := _flaw(frame, name, target))}
    inputs = Inputs(frame.drop(columns=list(left_out)), left_out)
    if inputs.frame.shape[1] == 0:
        raise InputError(" ".join(["No column is left to learn from.", *inputs.warnings]))
    return inputs


def _flaw(frame: pd.DataFrame, name: str, target: Floats | None) -> str | None:
    column = frame[name]
    if column.nunique() < 2:
        return CONSTANT
    if column.dtype == object:
        return NAMES_ROWS if column.nunique() > column.count() / 2 else None
    numbers = column.to_numpy(float)
    if target is not None and _restates(numbers, target):
        return RESTATES_TARGET
    # A sweep such as threads = 1, 2, 3 also counts rows, but then there is little else in the table.
    counts_rows = frame.shape[1] > 3 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    named_so = IDENTIFIER.search(name) and column.is_unique and (numbers % 1 == 0).all()
    return NAMES_ROWS if counts_rows or named_so else None


def _restates(numbers: Floats, target: Floats) -> bool:
    """Whether the column is the target in another unit, or its reciprocal, power or logarithm."""
    known = ~np.isnan(numbers)
    column, target = numbers[known], target[known]
    if len(np.unique(target)) < 5:
        return bool(np.array_equal(column, target))
    forms = [[side, np.log(side)] if side.min() > 0 else [side] for side in (column, target)]
    return any(abs(np.corrcoef(a, b)[0, 1]) > RESTATES for a in forms[0] for b in forms[1])
