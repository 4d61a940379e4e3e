import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

import pyspark
import pytest

from hibench.jobs import NAMES, SCALES
from hibench.jobs.bundle import write_bundle


@pytest.mark.parametrize("name", NAMES)
def test_every_program_has_every_scale_in_rising_order(name):
    sizes = import_module(f"hibench.jobs.{name}").SIZES
    assert tuple(sizes) == SCALES
    assert list(sizes.values()) == sorted(set(sizes.values()))


def test_the_programs_are_written_in_python_3_8(tmp_path):
    with ZipFile(write_bundle(tmp_path)[1]) as archive:
        assert {f"hibench/jobs/{name}.py" for name in NAMES} <= set(archive.namelist())
        for name in archive.namelist():
            ast.parse(archive.read(name), name, feature_version=(3, 8))


def test_the_archive_needs_only_what_comes_with_spark(tmp_path):
    spark = Path(pyspark.__file__).parent
    path = [write_bundle(tmp_path)[1], *spark.glob("python/lib/*.zip")]
    imports = ", ".join(f"hibench.jobs.{name}" for name in (*NAMES, "main"))
    # -S leaves out every installed package, sparktune and numpy among them.
    command = [sys.executable, "-S", "-c", f"import {imports}"]
    subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": ":".join(map(str, path))}, check=True)


def test_listing_and_packing_do_not_import_pyspark():
    script = "import sys, hibench.jobs.bundle; sys.exit('pyspark' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
