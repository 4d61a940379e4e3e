"""Places where Spark keeps files: paths on the host, or URIs that `hadoop fs` reaches."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from hibench.spark.installation import Installation


def host_path(location: str) -> str | None:
    """The path on the host, if that is where `location` is."""
    if location.startswith("file:"):
        return unquote(urlsplit(location).path)
    return None if re.match(r"[A-Za-z][\w+.-]*:/", location) else location


def hadoop_fs(installation: Installation) -> str:
    """Shell words for `hadoop fs`. Spark's jars hold the same program, for hosts without Hadoop's scripts."""
    hadoop = installation.program("hadoop")
    return f"{hadoop} fs" if hadoop else installation.java_class("org.apache.hadoop.fs.FsShell")


def shared_folder(installation: Installation) -> str | None:
    """A folder of ours that every machine of the cluster can reach, if one is known."""
    if chosen := installation.site.get("SPARKTUNE_SHARED"):
        return chosen.rstrip("/")
    default = installation.hadoop.get("fs.defaultFS", "file:///")
    if host_path(default) is not None:
        return None
    user = installation.site.get("HADOOP_USER_NAME", installation.site["user"])
    return f"{default.removesuffix('/')}/user/{user}/.sparktune"
