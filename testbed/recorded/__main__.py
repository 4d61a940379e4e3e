"""python -m testbed.recorded SPARK-SUBMIT NAME... [-- FLAGS]

Records the named jobs. `hive` needs --conf spark.sql.catalogImplementation=hive. `iceberg` and the Delta jobs
need their jars and extensions, and `iceberg` a catalog named `lake`. `under_comet` needs Comet switched on.
"""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.recorded import log_path

SETTINGS = ("sql.shuffle.partitions=4", "eventLog.compress=false", "eventLog.rolling.enabled=false")
KEPT_PROPERTIES = ("spark.master", "spark.app.name", "spark.sql.shuffle.partitions")


def trimmed(event):
    """The event without the machine's environment and without what no reader needs."""
    if "Spark Properties" in event:
        kept = {name: event["Spark Properties"][name] for name in KEPT_PROPERTIES}
        return {"Event": event["Event"], "Spark Properties": kept}
    if "Properties" in event:
        about_the_job = ("callSite", "spark.job", "spark.sql.execution.", "sql.streaming")
        event["Properties"] = {n: v for n, v in event["Properties"].items() if n.startswith(about_the_job)}
    event.get("Task Info", {}).pop("Accumulables", None)
    return event


def record(submit, names, flags):
    with TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).with_name("jobs.py"), folder)
        flags += [f"--conf=spark.{setting}" for setting in SETTINGS]
        line = [submit, "--master=local[2]", *flags, "jobs.py", f"{folder}/lake", f"{folder}/logs", *names]
        subprocess.run(line, cwd=folder, check=True)
        for name in names:
            [log] = Path(folder, "logs", name).glob("local-*")
            events = [json.loads(line) for line in log.read_text().replace(folder, "").splitlines()]
            lines = [json.dumps(trimmed(event)) for event in events if "TaskStart" not in event["Event"]]
            path = log_path(name, events[0]["Spark Version"].rpartition(".")[0])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0))


if __name__ == "__main__":
    words = [*sys.argv[1:], "--"]
    record(words[0], words[1 : words.index("--")], words[words.index("--") + 1 : -1])
