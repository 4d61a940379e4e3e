"""An exchange with a child process: a shell here, or the system's ssh."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import IO

from hibench.hosts.shell import CHUNK_BYTES, Exchange


def converse(arguments: Sequence[str], exchange: Exchange) -> int:
    """Return the program's exit code. In a session of its own it can neither prompt nor hear Ctrl-C."""
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as child:
        assert child.stdin
        feeder = Thread(target=_feed, args=(child.stdin, exchange), daemon=True)
        feeder.start()
        try:
            _drain(child, exchange)
            return child.wait()
        except BaseException:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            feeder.join()
            with suppress(BrokenPipeError):
                child.stdin.close()


def _feed(stdin: IO[bytes], exchange: Exchange) -> None:
    with suppress(BrokenPipeError, ValueError):
        stdin.writelines(exchange.feed)
        stdin.flush()


def _drain(child: subprocess.Popen[bytes], exchange: Exchange) -> None:
    assert child.stdout
    assert child.stderr
    began = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ, exchange.stdout)
        selector.register(child.stderr, selectors.EVENT_READ, exchange.stderr)
        while selector.get_map():
            exchange.check_time(began)
            ended = child.poll() is not None
            ready = selector.select(0 if ended else 0.1)
            if ended and not ready:
                return  # Something it left in the background holds the streams open.
            for key, _ in ready:
                if chunk := os.read(key.fd, CHUNK_BYTES):
                    key.data.write(chunk)
                else:
                    selector.unregister(key.fileobj)
