"""From the target's labels and their counts to a family, its classes and the event."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oddsmith.errors import OddsmithError
from oddsmith.estimate import FamilyName
from oddsmith.fitting.options import Options
from oddsmith.records import Note
from oddsmith.tables.options import MAX_LABELS
from oddsmith.tables.terminal import listed, quoted

MAX_AUTOMATIC_CLASSES = 50
LISTED_LABELS = 12

# Each pair holds the spellings of an event and of its opposite.
KNOWN_PAIRS = (
    (
        {"1", "true", "yes", "y", "t", "是", "有", "ja", "oui", "sí"},
        {"0", "-1", "false", "no", "n", "f", "否", "无", "nein", "non"},
    ),
    ({"case"}, {"control"}),
    ({"dead", "died", "死亡"}, {"alive", "存活"}),
    ({"positive", "pos", "阳性"}, {"negative", "neg", "阴性"}),
    ({"abnormal", "异常"}, {"normal", "正常"}),
)


class Classes(NamedTuple):
    family: FamilyName
    labels: tuple[str, ...]
    positive: str | None
    notes: tuple[Note, ...] = ()


def choose_classes(name: str, counts: Mapping[str, int], options: Options, *, numeric: bool, ordered: bool) -> Classes:
    """Apply the target's rules. `counts` has the rows of each label that occurs, in the column's own order."""
    if len(counts) < 2:
        raise OddsmithError(
            f"The target {quoted(name)} has one class in the rows that can be used: {listing(counts)}. "
            "A model needs rows of at least two. Check that this is the right column, and the whole table."
        )
    family = _automatic_family(name, counts, numeric) if options.family == "auto" else options.family
    if family in ("binary", "conditional") and len(counts) > 2:
        raise OddsmithError(
            f"A {family} model needs two labels, but the target {quoted(name)} has {len(counts):,}: {listing(counts)}. "
            "Correct the stray labels, or name them in na to leave their rows out."
        )
    if family == "ordinal" and not (options.order or numeric or ordered):
        raise OddsmithError(
            f"The labels of {quoted(name)} are text and have no order of their own: {listing(counts)}. "
            "List them from lowest to highest in order=[...] (--order on the command line)."
        )
    labels = _in_order(name, counts, options.order) if options.order else tuple(counts)
    if family in ("multinomial", "ordinal"):
        if options.positive is not None:
            raise OddsmithError(
                f"positive names the event of a two-class target, but {quoted(name)} gets a {family} model of "
                f"{listing(counts)}. Leave positive out, or recode the target to two labels."
            )
        return Classes(family, labels, None)
    if options.positive is not None:
        return Classes(family, labels, _event(name, options.positive, counts))
    if event := _known_event(labels):
        return Classes(family, labels, event)
    message = (
        f'"{labels[1]}" is taken as the event because it comes after "{labels[0]}". '
        f'For the other way round, set positive="{labels[0]}".'
    )
    return Classes(family, labels, labels[1], (Note("positive", message),))


def _measurements(name: str, counts: Mapping[str, int]) -> OddsmithError:
    return OddsmithError(
        f"The target {quoted(name)} has {len(counts):,} different values: {listing(counts)}. They look like "
        "measurements or identifiers, and logistic regression predicts classes. Name another column as the target, "
        f'or group the values. If they are classes, set family="multinomial" or "ordinal" (up to {MAX_LABELS:,}); '
        "if they count successes, set trials."
    )


def listing(counts: Mapping[str, int]) -> str:
    shown = (f"{quoted(label)} ({count:,} row{'s' * (count != 1)})" for label, count in counts.items())
    return listed(shown, LISTED_LABELS)


def _automatic_family(name: str, counts: Mapping[str, int], numeric: bool) -> FamilyName:
    if len(counts) == 2:
        return "binary"
    if len(counts) > MAX_AUTOMATIC_CLASSES:
        raise _measurements(name, counts)
    if numeric and _consecutive([float(label) for label in counts]):
        return "multinomial"
    if _has_stray_labels(tuple(counts)):
        raise OddsmithError(
            f"The target {quoted(name)} has a yes/no pair with other labels: {listing(counts)}. "
            "Correct the stray labels, or name them in na to leave their rows out. "
            'If each is a class, set family="multinomial" or "ordinal".'
        )
    if numeric:
        raise _measurements(name, counts)
    return "multinomial"


def _consecutive(numbers: Sequence[float]) -> bool:
    return all(number.is_integer() for number in numbers) and max(numbers) - min(numbers) == len(numbers) - 1


def _known_event(labels: Sequence[str]) -> str | None:
    """The yes-like label, where its opposite is there too."""
    folded = {label.casefold(): label for label in labels}
    for events, opposites in KNOWN_PAIRS:
        if not opposites.isdisjoint(folded) and (found := events & folded.keys()):
            return folded[min(found)]
    return None


def _has_stray_labels(labels: Sequence[str]) -> bool:
    if "neutral" in map(str.casefold, labels):
        return False
    # Among many labels, Y and N are two letters of the alphabet, and 0 and 1 two numbers.
    return (
        _known_event([label for label in labels if len(labels) <= 4 or len(label) > 1 or not label.isascii()])
        is not None
    )


def _in_order(name: str, counts: Mapping[str, int], order: Sequence[object]) -> tuple[str, ...]:
    # A step of the scale that no row reached has no cut to estimate, and is passed over.
    labels = [label for wanted in order if (label := _match(wanted, tuple(counts))) is not None]
    if unlisted := {label: count for label, count in counts.items() if label not in labels}:
        raise OddsmithError(
            f"order lacks labels of the target {quoted(name)}: {listing(unlisted)}. "
            "List every label, or correct the cells."
        )
    if len(labels) > len(counts):
        raise OddsmithError(f"order names a label of {quoted(name)} twice: {list(order)}. List each label once.")
    return tuple(labels)


def _event(name: str, wanted: object, counts: Mapping[str, int]) -> str:
    if (label := _match(wanted, tuple(counts))) is None:
        raise OddsmithError(f"positive={wanted!r} is not a label of {quoted(name)}. Choose one of {listing(counts)}.")
    return label


def _match(wanted: object, labels: Sequence[str]) -> str | None:
    """The label that the user means: as spelt, in another letter case, or as the same number."""
    text = str(wanted).strip()
    if text in labels:
        return text
    number = _number(text)
    return next((label for label in labels if label.casefold() == text.casefold() or _number(label) == number), None)


def _number(text: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(text.casefold(), text))
    except ValueError:
        return math.nan
