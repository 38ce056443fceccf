"""Results go to standard output, and all else to standard error."""

import sys

lazy import msgspec

from oddsmith.errors import OddsmithError
lazy from oddsmith.tables import printable


def show(result: object) -> None:
    """Print a result that has already made users' text safe, as summaries have."""
    try:
        # Flushed here, a closed pipe is met inside Typer, which ends quietly.
        print(result, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OddsmithError(f"Cannot write to standard output: {error.strerror}.") from None


def show_json(values: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(values), indent=2).decode()
    # JSON escapes the ASCII controls, but leaves others that a terminal obeys.
    unsafe = {ord(each): f"\\u{ord(each):04x}" for each in set(text) if printable(each, keep="\n") != each}
    show(text.translate(unsafe))


def say(message: str) -> None:
    print(printable(message, keep="\n"), file=sys.stderr, flush=True)
