"""From the spellings in a column to a factor's levels."""

from collections import Counter, defaultdict
from collections.abc import Callable

from oddsmith.errors import OddsmithError
from oddsmith.records import Note
from oddsmith.tables.columns import Factor, LabelType
from oddsmith.tables.facts import Facts
from oddsmith.tables.notation import NUMBERS, Kind, kind_of, parse_number, shown_decimal
from oddsmith.tables.options import MAX_LABELS, ReadOptions
from oddsmith.tables.spelling import fold, label_text, tidy, value_key
from oddsmith.tables.terminal import listed, quoted


def are_codes(facts: Facts) -> bool:
    """Whether the cells are whole numbers of one width with leading zeros, such as postcodes."""
    return facts.leading_zero and len(facts.widths) == 1 and facts.kinds.keys() <= {Kind.WHOLE, Kind.MARK}


def make_factor(
    name: str, facts: Facts, options: ReadOptions, *, target: bool
) -> tuple[Factor, tuple[int, ...], list[Note]]:
    """The factor, the rows at each of its levels, and a note if spellings were merged."""
    origin, counts = facts.origin, facts.counts or Counter()
    numeric = facts.label_type not in ("text", "bool") and facts.kinds.keys() <= NUMBERS | {Kind.MARK}
    if origin.written:
        marks = options.missing_marks(numeric=numeric or target)
        counts = Counter({s: n for s, n in counts.items() if not (tidy(s) in marks or options.declares_missing(s))})
    level_of = {spelling: tidy(spelling) for spelling in counts}
    label_type: LabelType = facts.label_type or "text"
    notes = []
    key: Callable[[str], float | str] = str
    if numeric and counts and not are_codes(facts):
        level_of = _by_value(level_of, facts, options) if origin.written else level_of
        whole = all(level.lstrip("-").isdigit() for level in level_of.values())
        label_type = facts.label_type or ("int" if whole else "float")
        key = int if whole else float
    elif not origin.category:
        merged = _by_case(level_of, counts)
        if changes := sorted({(level_of[s], level) for s, level in merged.items() if level != level_of[s]}):
            shown = listed((f"{quoted(spelling)} as {quoted(level)}" for spelling, level in changes), 5)
            notes.append(
                Note("labels", f"In {quoted(name)}, labels that differ only in case or width are one level: {shown}.")
            )
        level_of = merged
    if origin.order:
        positions = {tidy(level): position for position, level in enumerate(origin.order)}
        key = positions.__getitem__
    totals = _totals(level_of, counts)
    if target and len(totals) > MAX_LABELS:
        commonest = sorted(totals, key=lambda label: (-totals[label], label))[:5]
        raise OddsmithError(
            f"The target {quoted(name)} has over {MAX_LABELS:,} different values, such as "
            f"{', '.join(f'{quoted(label)} ({totals[label]:,})' for label in commonest)}: measurements or ids, "
            "not classes. Name the outcome's column in the formula, or cut these values into classes first."
        )
    levels = tuple(sorted(totals, key=key))
    variants = {spelling: level for spelling, level in sorted(level_of.items()) if spelling != level}
    factor = Factor(name, levels, origin.order is not None, label_type, variants, target)
    return factor, tuple(totals[level] for level in levels), notes


def _by_value(level_of: dict[str, str], facts: Facts, options: ReadOptions) -> dict[str, str]:
    """Written numbers in one spelling each. Bare digits never pass through a float, which would round long ones."""
    decimal = options.decimal or shown_decimal(facts.kinds) or facts.origin.decimal or "."
    return {
        spelling: value_key(cell) if cell.isdigit() else label_text(parse_number(cell, kind_of(cell), decimal))
        for spelling, cell in level_of.items()
    }


def _by_case(level_of: dict[str, str], counts: Counter[str]) -> dict[str, str]:
    totals = _totals(level_of, counts)
    groups = defaultdict(list)
    for level in totals:
        groups[fold(level)].append(level)
    # Where case is all that tells the labels apart, as in genotypes, it is meant.
    if len(groups) in (1, len(totals)):
        return level_of
    commonest = {key: min(group, key=lambda level: (-totals[level], level)) for key, group in groups.items()}
    return {spelling: commonest[fold(level)] for spelling, level in level_of.items()}


def _totals(level_of: dict[str, str], counts: Counter[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for spelling, count in counts.items():
        totals[level_of[spelling]] += count
    return totals
