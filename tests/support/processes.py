"""Waiting for things to happen, and seeing which processes are left."""

import secrets
import time

import psutil


def eventually(condition, seconds=60):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def long_sleep():
    """A command of about five minutes that can be told from any other."""
    return f"sleep 300.{secrets.randbelow(10**9):09}"


def running(text):
    """The command lines that hold `text`."""
    lines = (" ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))
    return [line for line in lines if str(text) in line]
