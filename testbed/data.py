"""Where measurements that others made are kept. docs/benchmarks.md says where they come from."""

import os
from pathlib import Path

VARIABLE = "SPARKTUNE_MEASUREMENTS"
SHARED = Path(os.environ.get(VARIABLE) or Path(__file__).resolve().parents[2] / "shared")
DATA = SHARED / "data"


def data_folder(name: str, given: Path | None = None) -> Path:
    """For a benchmark, which ends here if the folder is missing."""
    folder = given or DATA / name
    if not folder.is_dir():
        raise SystemExit(
            f"{folder} is missing. Set {VARIABLE} to a folder that holds data/{name}: "
            "docs/benchmarks.md says where to get it."
        )
    return folder
