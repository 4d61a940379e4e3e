"""Small pieces of the scripts that run on the target."""

from __future__ import annotations

import re
from shlex import quote

CACHE = '"${XDG_CACHE_HOME:-$HOME/.cache}"/sparktune'


def variables(output: str) -> dict[str, str]:
    """The `name=value` lines that have a value."""
    return dict(re.findall(r"^(\w+)=(.+)$", output, re.MULTILINE))


def locked(name: str, script: str) -> str:
    """`script`, to be run by one process at a time on its machine. A dead owner's lock is free."""
    # macOS has no flock program. The lock belongs to the open file, so it outlives Perl.
    return f"""mkdir -p {CACHE}/locks && exec 8>{CACHE}/locks/{quote(name)} || exit
flock 8 2>/dev/null || perl -e 'open(my $lock, ">&=8") or die; flock($lock, 2) or die' || exit
{script}"""
