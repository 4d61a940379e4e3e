"""A study's private folder on a host."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from shlex import quote

from hibench.errors import TargetError
from hibench.hosts.base import Host
from hibench.hosts.job import STOP_SECONDS, plain_name

# The name can be guessed and /tmp is shared, so what is found there may be someone else's.
_MAKE = """
folder=$(cd "${{TMPDIR:-/tmp}}" && pwd -P)/sparktune-$(id -u)-{study_id} || exit
[ -e "$folder" ] || mkdir -m 700 "$folder" || exit
if [ -L "$folder" ] || [ ! -d "$folder" ] || [ ! -O "$folder" ]; then
    echo "$folder is not a folder of yours. Have it removed, or set TMPDIR there." >&2
    exit 1
fi
chmod 700 "$folder" && printf %s "$folder" || exit
"""

_STOP_JOBS = f"""
for job in "$folder"/jobs/*/job.sh; do
    [ ! -e "$job" ] || [ -s "${{job%/*}}/ending" ] || sh "$job" stop {STOP_SECONDS} || exit
done
"""


@contextmanager
def work_folder(host: Host, study_id: str) -> Iterator[str]:
    """The path of a folder that only we can read, which is removed afterwards with any job still in it.

    The same id gives the same folder, so the jobs that a killed process left there are stopped on entry.
    """
    make = _MAKE.format(study_id=plain_name(study_id))
    folder = host.output(make + _STOP_JOBS, "make a work folder", STOP_SECONDS + 30)
    try:
        yield folder
    finally:
        # If the host is gone, jobs end by their deadlines, and this must not hide the first error.
        with suppress(TargetError):
            host.run(f'folder={quote(folder)}{_STOP_JOBS}rm -rf "$folder"', STOP_SECONDS + 30)
