"""The Spark on a host, found without starting it."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from shlex import quote
from xml.etree import ElementTree

from hibench.errors import SetupError, SetupProblem, TargetError
from hibench.hosts import Completed, Host, exports
from hibench.spark.java import Version, find_java, parse_version, supported_java
from hibench.spark.shell import variables

_VARIABLES = "PATH|JAVA_HOME|MASTER|DEPLOY_MODE|KUBECONFIG|KRB5[A-Z_]*|(SPARK|PYSPARK|HADOOP|YARN)[A-Z_]*"
_HADOOP_FILES = ("core-site.xml", "yarn-site.xml", "capacity-scheduler.xml")
_INTERACTIVE_LOGIN_SECONDS = 15
_CLASSES_WITH_OPTIONS = "'org/apache/spark/*[cC]onf*' '*/HiveUtils*' '*/SparkLauncher.class'"


@dataclass(frozen=True)
class Installation:
    host: Host
    home: str
    submit: str
    version: Version | None
    java_version: int
    env: Mapping[str, str]
    """What to export before any of Spark's or Hadoop's programs."""
    site: Mapping[str, str]
    """Spark's variables once `spark-env.sh` has been read, and the paths of `python`, `hadoop` and `yarn`."""
    hadoop: Mapping[str, str]
    """The settings of `core-site.xml`, `yarn-site.xml` and `capacity-scheduler.xml`."""

    @property
    def defaults_file(self) -> str:
        return f"{self.site['SPARK_CONF_DIR']}/spark-defaults.conf"

    @property
    def release(self) -> str:
        """Such as 4.1."""
        return ".".join(map(str, (self.version or ())[:2]))

    @property
    def scala(self) -> str:
        """Such as 2.13."""
        return self.site.get("core_jar", "").partition("_")[2].partition("-")[0]

    def program(self, name: str) -> str | None:
        """Shell words that start `hadoop` or `yarn` against the cluster that Spark is set up for."""
        if name not in self.site:
            return None
        folder = self.site.get("HADOOP_CONF_DIR") or self.site.get("YARN_CONF_DIR")
        return quote(self.site[name]) + (f" --config {quote(folder)}" if folder else "")

    def java_class(self, name: str) -> str:
        """Shell words that start a class from Spark's jars."""
        return f"{quote(f'{self.home}/bin/spark-class')} {name}"

    def run(self, script: str, timeout: float = 60) -> Completed:
        return self.host.run(exports(self.env) + script, timeout)

    def problems(self) -> list[SetupProblem]:
        supported = supported_java(self.version)
        if self.java_version in supported:
            return []
        what = f"Java {self.java_version} is newer than this Spark supports."
        return [SetupProblem(what, f"If runs fail, point JAVA_HOME at Java {supported[-1]}.", fatal=False)]

    def option_names(self) -> frozenset[str]:
        """The options named in Spark's own classes. Empty where there is no `unzip`."""
        script = f"""for jar in {quote(self.home)}/jars/spark-*.jar; do
            unzip -p "$jar" {_CLASSES_WITH_OPTIONS}
        done | LC_ALL=C tr -c 'A-Za-z0-9._/-' '\\n' | grep -E '^.?spark[.]' | sort -u"""
        # In a class file a string follows its length, which may look like one more letter.
        return frozenset(re.findall(r"(?m)^.?(spark\.[\w.-]*\w)$", self.host.run(script).stdout))


def find_installation(host: Host, spark_home: str | None, given: Mapping[str, str]) -> Installation:
    env = {**({} if host.is_local else _login_variables(host)), **given}
    if spark_home:
        env["SPARK_HOME"] = spark_home
    script = exports(env) + _own_spark(host) + f"names={quote(_VARIABLES)}\n"
    site = variables(host.run(script + files(__package__).joinpath("survey.sh").read_text()).stdout)
    if "SPARK_CONF_DIR" not in site:
        raise _not_found(host, env.get("SPARK_HOME"), "submit" in site)
    version = parse_version(site.get("core_jar", "").partition("_")[2].partition("-")[2])
    env |= {name: site[name] for name in ("SPARK_HOME", "JAVA_HOME") if name in site}
    pinned = "JAVA_HOME" in site and (
        "JAVA_HOME" in given or site["JAVA_HOME"] != site.get("java_home_before")
    )
    java = find_java(host, env, version, pinned)
    if java.home or "JAVA_HOME" in env:
        env["JAVA_HOME"] = java.home
    home = site.get("SPARK_HOME", "")
    return Installation(host, home, site["submit"], version, java.version, env, site, _hadoop(host, site))


def own_python(installation: Installation) -> dict[str, str]:
    """Has Python jobs use this interpreter, if Spark is the package beside it and the user chose no other."""
    is_ours = installation.host.is_local and installation.home == _package_home()
    return {"PYSPARK_PYTHON": sys.executable} if is_ours and "PYSPARK_PYTHON" not in installation.site else {}


def _package_home() -> str | None:
    package = find_spec("pyspark")
    return str(Path(package.origin).parent) if package and package.origin else None


def _own_spark(host: Host) -> str:
    home = _package_home() if host.is_local else None
    return f'[ -n "$SPARK_HOME" ] || SPARK_HOME={quote(home)}\n' if home else ""


def _login_variables(host: Host) -> dict[str, str]:
    """What a login adds to the bare shell that sshd gives a command. Sites set Spark up in their profiles."""
    pick = f"grep -E {quote(f'^({_VARIABLES})=')}"
    bare = variables(host.run(f"env | {pick}").stdout)
    show = "echo 'unset HISTFILE; echo; env; exit' | \"${SHELL:-sh}\""
    login = variables(host.run(f"{show} -l | {pick}").stdout)
    # Most ~/.bashrc files return early in any but an interactive shell. There, they may wait for a person.
    by_hand: dict[str, str] = {}
    with suppress(TargetError):
        typed = variables(host.run(f"{show} -l -i | {pick}", _INTERACTIVE_LOGIN_SECONDS).stdout)
        # People point these at a notebook, which cannot run a job.
        by_hand = {
            name: value for name, value in typed.items() if not name.startswith("PYSPARK_DRIVER_PYTHON")
        }
    folders = ":".join(each.get("PATH", "") for each in (bare, login, by_hand)).split(":")
    added = {name: value for name, value in (by_hand | login).items() if name not in bare}
    return added | {"PATH": ":".join(dict.fromkeys(filter(None, folders)))}


def _not_found(host: Host, home: str | None, lacks_bash: bool) -> SetupError:
    if lacks_bash:
        return SetupError(f"Spark's scripts need bash, which {host.name} lacks.", "Install bash there.")
    fix = "Set SPARK_HOME, or target.spark_home in a study file, to the folder that holds bin/spark-submit."
    if home:
        return SetupError(f"There is no {home}/bin/spark-submit on {host.name}.", fix)
    return SetupError(f"No spark-submit was found on {host.name}: not in SPARK_HOME, nor on the PATH.", fix)


def _hadoop(host: Host, site: Mapping[str, str]) -> dict[str, str]:
    folders = [site[name] for name in ("YARN_CONF_DIR", "HADOOP_CONF_DIR", "SPARK_CONF_DIR") if name in site]
    paths = [quote(f"{folder}/{name}") for folder in folders for name in _HADOOP_FILES]
    settings: dict[str, str] = {}
    show_each = f"for file in {' '.join(paths)}; do cat \"$file\"; printf '\\0'; done"
    for text in host.run(show_each).stdout.split("\0"):
        try:
            entries = ElementTree.fromstring(text.strip()).iter("property")
        except ElementTree.ParseError:
            continue  # The file is absent, or Hadoop will itself say what is wrong with it.
        settings |= {
            each.findtext("name", "").strip(): each.findtext("value", "").strip() for each in entries
        }
    return settings
