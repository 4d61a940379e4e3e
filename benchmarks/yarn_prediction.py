"""How near `advise --what-if` comes to what YARN then charges.

    testbed/hadoop/hadoop.sh with DIR python -m benchmarks.yarn_prediction [--out DIR]

Two jobs run at three sizes each, in cluster mode. From each run's log the other two are predicted.
The same command resumes.
"""

from __future__ import annotations

import argparse
import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from pathlib import Path
from statistics import median

from benchmarks.yarn_runs import SPARK_HOME, SPARKTUNE, Charge, light_settings
from testbed.yarn import applications, naps_jar

SIZES = ((3, "2g"), (2, "1g"), (1, "2g"))


def settings_of(executors: int, heap: str) -> dict[str, str]:
    return {"spark.executor.instances": str(executors), "spark.executor.memory": heap}


def charged(job: Sequence[str], settings: Mapping[str, str], folder: Path) -> Charge:
    kept, logs = folder / "charge.json", folder / "logs"
    if not kept.exists():
        logs.mkdir(parents=True, exist_ok=True)
        flags = [
            f"--conf={key}={value}"
            for key, value in {**light_settings("cluster", logs.as_uri()), **settings}.items()
        ]
        with (folder / "output.log").open("w") as output:
            subprocess.run(
                [f"{SPARK_HOME}/bin/spark-submit", *flags, *job], stdout=output, stderr=output, check=True
            )
        Charge.of(applications()[-1]).save(kept)
    return Charge.load(kept)


def errors(name: str, job: Sequence[str], out: Path) -> Iterator[float]:
    folders = {size: out / f"{name}-{size[0]}x{size[1]}" for size in SIZES}
    charges = {size: charged(job, settings_of(*size), folder) for size, folder in folders.items()}
    for logged, wanted in permutations(SIZES, 2):
        question = [f"--what-if={key}={value}" for key, value in settings_of(*wanted).items()]
        said = subprocess.check_output([*SPARKTUNE, "advise", folders[logged] / "logs", "--json", *question])
        predicted, cost = json.loads(said)["predicted"]["cost"], charges[wanted].cost
        print(f"{name:<6} {logged} -> {wanted}: {predicted:.5f} USD predicted, {cost:.5f} USD charged")
        yield predicted / cost - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("sparktune-yarn-prediction"))
    (out := parser.parse_args().out.resolve()).mkdir(parents=True, exist_ok=True)
    jar = str(naps_jar(out))
    for name, job in {"busy": [jar, "2", "6", "6"], "idle": [jar, "2", "1", "20"]}.items():
        found = list(errors(name, job, out))
        print(f"{name}: median {median(map(abs, found)):.1%}, from {min(found):+.1%} to {max(found):+.1%}\n")


if __name__ == "__main__":
    main()
