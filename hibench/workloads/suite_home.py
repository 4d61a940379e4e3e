"""A HiBench installation on the target: its configuration, and what it needs in order to run."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from shlex import quote

from hibench.errors import SetupError, SetupProblem
from hibench.hosts import exports
from hibench.spark.installation import Installation
from hibench.workloads.base import RunTarget
from hibench.workloads.suite_config import SuiteConfig

HADOOP_SECONDS = 180
NO_INPUT = re.compile(r"^du: .*No such file or directory", re.MULTILINE)

_SIZE_LINE = re.compile(r"\d+\s+(\d+\s+)?\S*/")
# NUL parts the fields, so a file saved as UTF-16 must not bring its own.
_SHOW = """
show() { printf '\\0%s\\0' "${1##*/}"; tr '\\0' '?' <"$1"; }
pwd -P
show "conf/workloads/$folder.conf"
rm -rf "$copy" && mkdir -p "$copy" && cp "${HIBENCH_CONF_FOLDER:-conf}"/*.conf "$copy" || exit
for file in "$copy"/*.conf; do show "$file"; done
"""
_HADOOP_JARS = {
    "hibench.hadoop.examples.jar": "hadoop-mapreduce-examples-*.jar",
    "hibench.hadoop.examples.test.jar": "hadoop-mapreduce-client-jobclient*-tests.jar",
}


def read_config(target: RunTarget, home: str, folder: str, copy: str) -> SuiteConfig:
    """Copies the user's files to the folder `copy` and reads them there, so edits cannot disturb a study."""
    host = target.host
    where = '"$HOME"' + quote(home[1:]) if home.startswith("~") else quote(home)
    listing = host.run(f"cd {where}/bin/workloads && ls -d */*/spark/run.sh")
    folders = [line.removesuffix("/spark/run.sh") for line in listing.stdout.splitlines()]
    if not folders:
        fix = "Set workload.home to the folder that holds bin/workloads."
        raise SetupError(f"There is no HiBench in {home} on {host.name}.", fix)
    if folder not in folders:
        raise SetupError(f"{home} has no Spark workload {folder}.", f"Choose from {', '.join(folders)}.")
    done = host.run(f"{exports(target.env)}cd {where}; folder={quote(folder)} copy={quote(copy)}{_SHOW}")
    if done.exit_code:
        what = f"Cannot copy HiBench's configuration: {done.stderr.strip()}"
        raise SetupError(what, "Make its conf/*.conf readable, or correct HIBENCH_CONF_FOLDER.")
    real_home, _, workload_file, *files = done.stdout.split("\0")
    return SuiteConfig(
        real_home.strip(), dict(zip(files[::2], files[1::2], strict=True)), workload_file, target.env
    )


def measure_input(values: Mapping[str, str]) -> str:
    """The command with which HiBench itself sizes the input. It fails if there is none."""
    hadoop = [values["hibench.hadoop.executable"], "--config", values["hibench.hadoop.configure.dir"]]
    return shlex.join([*hadoop, "fs", "-du", "-s", values["hibench.workload.input"]])


def missing_needs(spark: Installation, folder: str, values: Mapping[str, str]) -> list[SetupProblem]:
    needs = list(_needs(folder, values, spark.host.name))
    script = "".join(f"({test}) >/dev/null 2>&1 || echo {number}\n" for number, (test, _) in enumerate(needs))
    found = [needs[int(number)][1] for number in spark.run(script).stdout.split()]
    return found + list(_hadoop_problems(spark, values))


def _needs(folder: str, values: Mapping[str, str], host: str) -> Iterator[tuple[str, SetupProblem]]:
    """Shell tests, each with what is wrong if it fails."""
    home = values["hibench.home"]
    functions = quote(f"{home}/bin/functions")
    prepare = quote(f"{home}/bin/workloads/{folder}/prepare/prepare.sh")
    # Some forks have moved to Python 3.
    yield (
        f"! grep -q python2 {functions}/load_config.py || python2 -c 'print 0'",
        SetupProblem(
            f"HiBench needs Python 2 under the name python2, which {host} lacks.",
            "Install Python 2.7 there, or add its folder to PATH under target.env.",
        ),
    )
    yield (
        "command -v bc",
        SetupProblem(f"HiBench needs bc for its report, and {host} lacks it.", "Install bc there."),
    )
    build = "Build HiBench with Maven, or correct {} in its conf/hibench.conf."
    for key, unneeded in (
        ("hibench.sparkbench.jar", "false"),
        ("hibench.hibench.datatool.dir", f"! grep -q DATATOOLS {prepare}"),
    ):
        if jar := values.get(key):
            yield f"{unneeded} || [ -f {quote(jar)} ]", SetupProblem(f"There is no {jar}.", build.format(key))
    jars = f"{values['hibench.hadoop.home']}/share/hadoop/mapreduce"
    for key, pattern in _HADOOP_JARS.items():
        if not values.get(key):
            probed = f"grep -qF {key} {functions}/load_config.py"
            yield (
                f'! {probed} || {{ set -- {quote(jars)}/{pattern}; [ $# = 1 ] && [ -e "$1" ]; }}',
                SetupProblem(
                    f"HiBench needs exactly one {pattern} in {jars}.", f"Set {key} in conf/hadoop.conf."
                ),
            )


def _hadoop_problems(spark: Installation, values: Mapping[str, str]) -> Iterator[SetupProblem]:
    if not values.get("hibench.workload.input"):
        return
    done = spark.run(measure_input(values), HADOOP_SECONDS)
    if done.exit_code and not NO_INPUT.search(done.stderr):
        cause = done.stderr.strip().rpartition("\n")[2]
        fix = "HiBench needs it with every master. Check conf/hadoop.conf, and that the file system is up."
        yield SetupProblem(f"`hadoop fs` does not work on {spark.host.name}: {cause}", fix)
    noise = (line for line in done.stdout.splitlines() if not _SIZE_LINE.match(line))
    if any(word.isdigit() for line in noise for word in line.split()):
        what = (
            "`hadoop fs` prints other numbers before the size, and HiBench takes the first for the input's."
        )
        yield SetupProblem(
            what, "Send those lines to stderr, or throughputs will be out of scale.", fatal=False
        )
