"""Users' text on a terminal."""

import re
from collections.abc import Iterable

# Control characters, line separators, and the marks that reverse the direction of text.
CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def printable(text: str, *, keep: str = "") -> str:
    r"""Spell out each character that a terminal would obey, as \x1b, except those in `keep`."""
    return re.sub(CONTROLS, lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def quoted(value: object) -> str:
    """A name or a cell for a message: in quotes, safe and short. The end stays, as it holds a path's file name."""
    text = str(value)
    return f'"{printable(text if len(text) <= 80 else text[:37] + "..." + text[-40:])}"'


def listed(items: Iterable[str], most: int) -> str:
    """The first items for a message, and the count of the rest."""
    every = list(items)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def cause_of(error: BaseException) -> str:
    """The first line of a library's message, which may quote users' text."""
    return printable(str(error).partition("\n")[0])
