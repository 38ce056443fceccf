"""The words on a picture, in the user's names."""

import textwrap

from oddsmith.estimate import Estimate
from oddsmith.tables import printable

LONGEST_NAME = 90


def event_name(estimate: Estimate) -> str:
    """Such as `died = yes`."""
    name = estimate.target.column.name
    if estimate.roles.trials is not None:
        return f"{name} (per trial)"
    return name if estimate.target.positive is None else f"{name} = {estimate.target.positive}"


def shortened(text: str, longest: int) -> str:
    """A name too long loses its middle, as the level at its end tells it apart."""
    text = printable(text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-(longest // 2) :]}"


def wrapped(text: str, width: int, longest: int = LONGEST_NAME) -> str:
    text = shortened(text, longest)
    # A Chinese character is about two letters wide.
    wide = sum(character >= "\u2e80" for character in text)
    return "\n".join(textwrap.wrap(text, max(4, width * len(text) // (len(text) + wide or 1)))) or text
