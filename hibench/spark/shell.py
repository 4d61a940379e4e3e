"""Small pieces of the scripts that run on the target."""

from __future__ import annotations

import re
from collections.abc import Mapping
from shlex import quote

from hibench.errors import WorkloadError

CACHE = '"${XDG_CACHE_HOME:-$HOME/.cache}"/sparktune'


def exports(env: Mapping[str, str]) -> str:
    for name in env:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            shown = name.partition("=")[0]
            raise WorkloadError(f"env: {shown!r} cannot name a variable. Write NAME: value, as in TZ: UTC.")
    return "".join(f"export {name}={quote(value)}\n" for name, value in env.items())


def variables(output: str) -> dict[str, str]:
    """The `name=value` lines that have a value."""
    return dict(re.findall(r"^(\w+)=(.+)$", output, re.MULTILINE))


def locked(name: str, script: str) -> str:
    """`script`, to be run by one process at a time on its machine. A dead owner's lock is free."""
    # macOS has no flock program. The lock belongs to the open file, so it outlives Perl.
    return f"""mkdir -p {CACHE}/locks && exec 8>{CACHE}/locks/{quote(name)} || exit
flock 8 2>/dev/null || perl -e 'open(my $lock, ">&=8") or die; flock($lock, 2) or die' || exit
{script}"""
