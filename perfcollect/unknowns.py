"""Arithmetic in which an unknown stays unknown and never turns into 0."""

from __future__ import annotations


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def known(**values: float | None) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None}
