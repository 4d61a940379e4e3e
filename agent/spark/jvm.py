"""Options whose value is a line of JVM flags."""

from __future__ import annotations

import re


def holds_flags(name: str) -> bool:
    """Spark puts flags of its own in front of such a value, and the user's may hold a secret."""
    return name.endswith("JavaOptions")


def collectors_in(flags: str) -> str:
    """Only the flags that choose a garbage collector."""
    return " ".join(re.findall(r"-XX:\+Use\w+GC\b", flags))
