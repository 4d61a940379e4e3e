"""Packs the programs for a machine that has nothing of ours installed."""

from __future__ import annotations

import shutil
from pathlib import Path
from zipfile import ZipFile

_SOURCES = Path(__file__).parent


def write_bundle(folder: Path) -> tuple[Path, Path]:
    """Write the script for spark-submit and the archive for its `--py-files`."""
    script, archive = folder / "main.py", folder / "jobs.zip"
    shutil.copyfile(_SOURCES / "main.py", script)
    with ZipFile(archive, "w", strict_timestamps=False) as packed:
        packed.writestr("hibench/__init__.py", "")
        for source in sorted(_SOURCES.glob("*.py")):
            packed.write(source, f"hibench/jobs/{source.name}")
    return script, archive
