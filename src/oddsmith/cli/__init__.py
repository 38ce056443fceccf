"""The command line: arguments in, text out. Its imports wait for `main`, which ends quietly on Ctrl-C."""

import gc
import signal
import sys
from collections.abc import Sequence

lazy from oddsmith.cli.program import app, run

__all__ = ["app", "main"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit."""
    # Imports make many objects and no garbage, so searching for it would only slow the start.
    gc.set_threshold(200_000)
    status = 0

    def stop(number: int, _: object) -> None:
        nonlocal status
        status = 128 + number
        # Leaving by an exception lets a half-written file be removed.
        raise KeyboardInterrupt

    # A shell has its background jobs ignore Ctrl-C.
    heeded = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, stop) for number in heeded}
    try:
        run(arguments)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        # A compiled library that is interrupted while it loads raises an error of its own, which this replaces.
        if status:
            sys.exit(status)
