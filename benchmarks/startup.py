"""How long `sparktune --help` takes, beside Python importing the argument parser alone."""

import statistics
import subprocess
import sys
import time

REPEATS = 15
COMMANDS = {
    "sparktune --help": [sys.executable, "-m", "agent", "--help"],
    "python -c 'import typer'": [sys.executable, "-c", "import typer"],
}


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(REPEATS)]
    for name, times in zip(COMMANDS, zip(*rounds, strict=True), strict=True):
        print(f"{name:<26}{statistics.median(times):.2f} s (median of {REPEATS})")


if __name__ == "__main__":
    main()
