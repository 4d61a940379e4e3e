import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the recorded measurements in ../shared")
    return folder


@pytest.fixture(scope="session")
def sparktune():
    """Runs the real command line, and holds every command to the promise of no traceback."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "agent", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    return run
