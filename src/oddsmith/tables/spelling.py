"""How names, labels, numbers and dates are spelt. The patterns serve both Python's `re` and Polars."""

import re
import string
import unicodedata
from collections.abc import Collection
from typing import Literal
lazy import difflib

from oddsmith.errors import OddsmithError
from oddsmith.tables.terminal import listed, quoted

type DecimalMark = Literal[".", ","]
type DateOrder = Literal["dmy", "mdy"]

# Unicode's white space, with the NUL that pads fixed-width exports, the zero-width space and a byte-order mark.
BLANKS = "\0 \t\r\n\v\f\x85\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
PLAIN_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER)
# East Asian keyboards type these at full width. Their commas and brackets mark lists, as in "1，3", and so stay.
NARROW = {chr(ord(each) + 0xFEE0): each for each in string.digits + string.ascii_letters + ".+-/:"}
_NARROWING = str.maketrans(NARROW)


class UnknownColumnError(OddsmithError):
    """No column goes by `name`."""

    name = ""


def narrow(text: str) -> str:
    """Text with its full-width digits, letters and signs in ASCII."""
    return text if text.isascii() else text.translate(_NARROWING)


def tidy(text: str) -> str:
    """Text without the blanks around it, in composed Unicode form."""
    return unicodedata.normalize("NFC", text.strip(BLANKS))


def fold(text: str) -> str:
    """What is left of text when blanks, case, width and Unicode form do not count."""
    return " ".join(narrow(tidy(text)).casefold().split())


def label_text(value: object) -> str:
    """A value as the name of a level: 1.0 is "1", and True is "true"."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def value_key(text: str) -> str:
    """One spelling for "1", "1.0" and "01"."""
    text = fold(text)
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    return label_text(float(text)) if _PLAIN_NUMBER.fullmatch(text) else text


def find_name(name: str, names: Collection[str]) -> str:
    """The one of `names` that `name` means, whatever its blanks, case or Unicode form."""
    if name in names:
        return name
    for key in (tidy, fold):
        wanted = key(str(name))
        matches = [candidate for candidate in names if key(str(candidate)) == wanted]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise OddsmithError(f"{quoted(name)} could be {' or '.join(map(quoted, matches))}. Spell it exactly.")
    folded = {fold(str(candidate)): candidate for candidate in names}
    if nearest := difflib.get_close_matches(wanted[:200], folded, n=1):
        hint = f"Did you mean {quoted(folded[nearest[0]])}?"
    else:
        hint = f"The columns are {listed(map(quoted, names), 20)}."
    error = UnknownColumnError(f"There is no column {quoted(name)}. {hint}")
    error.name = name
    raise error
