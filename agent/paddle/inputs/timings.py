"""The two tables of `select`: problems' features, and every option's time on the same problems."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from agent.errors import InputError
from agent.paddle.inputs.columns import Inputs, choose_inputs
from agent.paddle.inputs.source import InputTable
from agent.paddle.select import families_by_name


@dataclass(frozen=True)
class Timings:
    """Rows match by position."""

    inputs: Inputs
    times: pd.DataFrame
    families: pd.Series[str] | None
    warnings: tuple[str, ...]


def join_timings(
    features: InputTable, times: InputTable, key: str, group: str | None, ignore: Sequence[str]
) -> Timings:
    for name in ignore:
        if not times.table.get(name):
            features.table.find(name)  # Refuses a name that neither table has.
    options = times.input_names([key, *filter(times.table.get, [*ignore, group or key])])
    labels = [name for name in options if not times.table.is_numeric(name)]
    seconds = _read_times(times, [name for name in options if name not in labels]).set_axis(_keys(times, key))
    timed = seconds.dropna(how="all")

    keys = _keys(features, key)
    matched = keys.isin(timed.index)
    if not matched.any():
        raise InputError(f"No {key!r} of {features.path} has a time in {times.path}. Check --key.")
    # An option's time is not known for a new problem, so it is no feature even if both tables hold it.
    hidden = filter(features.table.get, [*ignore, *seconds.columns])
    inputs = choose_inputs(features.frame(features.input_names([key, group, *hidden]))[matched])
    families = features.text(group)[matched] if group else families_by_name(features.text(key)[matched])

    warnings = [*features.warnings, *times.warnings, *inputs.warnings]
    if labels:
        warnings.append(f"Left out of {times.path} (text, not times): {', '.join(labels)}.")
    if unmatched := len(keys.union(seconds.index)) - matched.sum():
        warnings.append(f"Left out {unmatched:,} of the problems, for want of features or of any time.")
    return Timings(inputs, timed.loc[keys[matched]], families, tuple(warnings))


def read_new_rows(source: InputTable, key: str, like: pd.DataFrame) -> pd.DataFrame:
    """The features of problems that have not been timed, typed as in the table that was learned from."""
    numbers = source.numbers(like.select_dtypes("number").columns)
    words = source.frame(like.select_dtypes(exclude="number").columns)
    _keys(source, key)  # Refuses empty and repeated names.
    return numbers.join(words, how="outer").set_axis(source.text(key))


def _read_times(times: InputTable, options: Sequence[str]) -> pd.DataFrame:
    for name in options:
        times.require_positive(name, "is not a time above 0. Leave the cell empty if the run failed.")
    seconds = times.numbers(options).dropna(axis=1, how="all")
    if seconds.shape[1] < 2:
        raise InputError(f"{times.path} needs a column of times for each of at least two options.")
    return seconds


def _keys(source: InputTable, key: str) -> pd.Index[str]:
    cells = source.text(key)
    keys = pd.Index(cells.str.casefold())
    if "" in keys:
        raise source.table.error(key, "", "names no problem. Fill it in, or remove the row.")
    if keys.has_duplicates:
        repeated = cells[keys.duplicated()].iloc[0]
        raise source.table.error(key, repeated, "stands on more than one row. Give each problem one row.")
    return keys
