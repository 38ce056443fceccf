"""Finding the rows among the data that sum up others. "Total" may also be a level, as in a total hip replacement."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import reduce
from itertools import islice

import numpy as np
import polars as pl

from oddsmith.records import Floats
from oddsmith.tables.headers import is_numeric
from oddsmith.tables.layout import Layout
from oddsmith.tables.notation import NOT_DIGITS, Kind, kind_of
from oddsmith.tables.pages import PADDING, Cells, words
from oddsmith.tables.spelling import DecimalMark

TOTAL = (
    "(?:(?:grand |sub[- ]?|sous-)?(?:totals?|totaal|totale)|sum|(?:zwischen|gesamt)?summe|gesamt|insgesamt|mean|average"
    "|合计|总计|合計|總計|小计|小計|汇总|平均)"
)
NOTHING = frozenset({"", "-", "--", "–", "—", "n/a", "N/A", "NA"})
_PAGE = "(?:page|seite|第) ?[0-9]+(?: ?(?:of|von|/) ?[0-9]+)? ?页?"
# The word may come before or after the name of the group.
_LABEL = f"(?:{TOTAL}(?:[ :：(].*)?|.* {TOTAL}[ :：]*|.*(?:[小合总總][计計]|汇总)|{_PAGE})"
_PLAIN = f"(?:{TOTAL}(?: for| of)?(?: ?\\(.*\\))?|{_PAGE})[ :：-]*"
_MEAN = "mean|average|平均"
_FILLER = re.compile(r"(?i)totals?|(n ?= ?)?[0-9]+( (rows|records|cases|items))?")
_FEW_CELLS = 100_000
_MOST_NAMES = 100
_JUDGED = 25

type Signs = dict[int, pl.Series]
"""Each column that has a heading or a total's label among its cells, with its other cells null."""


class Lookout:
    """Watches a few columns of every block, the same whichever are read, so that a clean file is not read twice."""

    def __init__(self, layout: Layout, sample: Sequence[Cells], marks: Collection[str], decimal: DecimalMark) -> None:
        self._names, self._decimal, self._width = layout.top.names, decimal, len(layout.header)
        filled = [position for position, column in enumerate(sample) if any(column)] or [0]
        self._sample, self._marks, self._filled = sample, marks, filled
        self._lead = list(islice(filter(self._holds_text, filled), 2))
        self.positions = {filled[0], layout.top.lead, *self._lead} if self._width > 1 else set()
        headings = [pl.escape_regex(name) for name in layout.top.header if name in self._names][:_MOST_NAMES]
        padding = "[" + "".join(f"\\x{{{ord(each):x}}}" for each in PADDING) + "]*"
        self._pattern = f"(?i)^{padding}(?:{'|'.join([_LABEL, *headings])}){padding}$"

    def signs(self, frame: pl.DataFrame, positions: Collection[int] | None = None) -> Signs:
        texts = [str(p) for p in positions or self.positions if frame[str(p)].dtype == pl.String]
        if not texts:
            return {}
        hits = frame.select(pl.col(texts).str.contains(self._pattern))
        return {
            int(column.name): frame[column.name].set(~column.fill_null(False), None) for column in hits if column.any()
        }

    def sees_header(self, signs: Signs) -> bool:
        return any(self._names.intersection(words(cells.drop_nulls().unique().to_list())) for cells in signs.values())

    def without_totals(
        self, frame: pl.DataFrame, signs: Signs, read: Callable[[set[int]], pl.DataFrame]
    ) -> pl.DataFrame | None:
        """All of the block's cells as text, less its totals; None if it has none. `read` gives some columns as text."""
        # A spreadsheet puts the label in the column that it groups by, and leaves the other text empty.
        if len(self._lead) > 1 and self._lead_is_empty(frame).any():
            texts = set(filter(self._holds_text, self._filled))
            if later := texts - self.positions:
                cells = read(texts)
                signs = signs | self.signs(cells.select(pl.when(self._lead_is_empty(cells)).then(pl.all())), later)
        labels = {row: position for position in sorted(signs, reverse=True) for row in _lone_rows(signs[position])}
        # An empty label is as a rule a missing value, so only a small block is read again on its account.
        small = self._width > 1 and frame.height * self._width <= _FEW_CELLS
        if not (labels or (small and self._lead and self._lead_is_empty(frame).any())):
            return None
        cells = read(set(range(self._width)))
        labels = labels or dict.fromkeys(self._lead_is_empty(cells).arg_true().to_list(), self._lead[0])
        numeric = {position for position in self._filled if not self._holds_text(position)}
        totals = _Judge(cells, labels, numeric, set(self._filled) - numeric, self._decimal).totals()
        return cells.filter(~pl.int_range(pl.len()).is_in(totals)) if totals else None

    def _holds_text(self, position: int) -> bool:
        return not is_numeric(self._sample[position], self._marks)

    def _lead_is_empty(self, frame: pl.DataFrame) -> pl.Series:
        sizes = (frame[str(position)].cast(pl.String).str.len_bytes().fill_null(0) for position in self._lead)
        return reduce(operator.add, sizes) == 0


def _lone_rows(labels: pl.Series) -> list[int]:
    """The rows that have a label, unless it fills three rows running somewhere, as only a level does."""
    levels = labels.filter((labels == labels.shift(1)) & (labels == labels.shift(2))).unique()
    return (labels.is_not_null() & ~labels.is_in(levels.implode())).arg_true().to_list()


class _Judge:
    """Decides on a block's labelled rows. Those with one label stand or fall together, so chance decides nothing."""

    def __init__(
        self, cells: pl.DataFrame, labels: dict[int, int], numeric: set[int], texts: set[int], decimal: DecimalMark
    ) -> None:
        self._cells, self._labels, self._numeric, self._texts = cells, labels, sorted(numeric), texts
        digits = pl.nth(self._numeric).str.replace_all(NOT_DIGITS[decimal], "").str.replace(",", ".", literal=True)
        self._figures: Floats = np.empty((cells.height, 0))
        if numeric:
            self._figures = cells.select(digits.cast(pl.Float64, strict=False)).to_numpy()
        self._ordinary = np.ones(cells.height, bool)
        self._ordinary[list(labels)] = False
        known = np.isfinite(self._figures) & self._ordinary[:, None]
        values = np.where(known, self._figures, 0)
        self._counts, self._sums = (np.pad(each.cumsum(axis=0), ((1, 0), (0, 0))) for each in (known, values))
        self._largest = abs(values).max(axis=0)

    def totals(self) -> list[int]:
        kinds = defaultdict(list)
        starts: dict[int, set[int]] = {}
        last: dict[int, int] = {}
        for row, position in sorted(self._labels.items()):
            kinds[position, self._label(row, position)].append(row)
            starts[row] = {0, last.get(position, -1) + 1, max(last.values(), default=-1) + 1}
            last[position] = row
        found = []
        for (position, label), rows in kinds.items():
            edges, votes = [-1, *rows, self._cells.height], []
            for before, row, after in islice(zip(edges, rows, edges[2:], strict=False), _JUDGED):
                # The total of a single row only repeats it, which is no proof either way.
                if row == before + 2 and self._repeats_row_above(row):
                    continue
                # A total covers all rows above it, those since some earlier total, or those below it.
                spans = [*((start, row) for start in starts[row] | {before + 1}), (row + 1, after)]
                votes.append(self._is_total(row, position, label, spans, first=before < 0))
            # The first group may have begun in the block before, which leaves its total unproven.
            if 2 * sum(votes) > len(votes) or votes == [False, True]:
                found += rows
        return found

    def _label(self, row: int, position: int) -> str:
        """The word of the row's label, if all else in it is the name of the group above; or else the whole label."""
        label: str = (self._cells[row, position] or "").strip(PADDING).lower()
        if not label:
            return label
        above = next((index for index in range(row - 1, -1, -1) if self._ordinary[index]), None)
        names = () if above is None else words([cell or "" for cell in self._cells.row(above)])
        word = re.search(f"{TOTAL}(?![a-z])", label)
        plain = any(re.fullmatch(_PLAIN, label.replace(name, "", 1).strip(" -:")) for name in ("", *names))
        return word[0] if word and (plain or above is None) else label

    def _is_total(self, row: int, position: int, label: str, spans: list[tuple[int, int]], *, first: bool) -> bool:
        cells = [(cell or "").strip(PADDING) for cell in self._cells.row(row)]
        others = [cells[p] for p in self._texts - {position}]
        wordless = all(cell in NOTHING or kind_of(cell) is not Kind.TEXT or _FILLER.fullmatch(cell) for cell in others)
        plain, figures = bool(re.fullmatch(_PLAIN, label)), self._figures[row]
        if position in self._numeric:
            return plain or (wordless and bool(re.fullmatch(_LABEL, label)))
        bare = len(others) > 1 or np.isnan(figures).all() or 2 * np.isnan(figures).sum() > len(figures) > 2
        if plain and wordless and bare and not self._others_are_empty(position):
            return True
        if any(self._sums_up(figures, *span, means=bool(re.search(_MEAN, label))) for span in spans):
            return True
        # Figures far beyond all others are the sums of a group that began in an earlier block.
        beyond = np.count_nonzero(abs(figures) > 10 * self._largest)
        return bool(plain and first and self._ordinary.sum() >= 10 and 0 < 2 * beyond >= np.isfinite(figures).sum())

    def _sums_up(self, figures: Floats, start: int, end: int, *, means: bool) -> bool:
        """Whether most figures are the sums or means of these rows, and one is so by more than coincidence."""
        counts, sums = self._counts[end] - self._counts[start], self._sums[end] - self._sums[start]
        is_sum = np.isclose(figures, sums, rtol=1e-3)
        is_mean = np.isclose(figures, sums / counts.clip(1), rtol=1e-3, atol=0.005)
        # Half will do for the sums of a long run, since the other figures may be rates.
        long = not means and counts.max(initial=0) >= 5
        if 2 * np.count_nonzero(is_sum | is_mean) + long <= np.isfinite(figures).sum():
            return False
        repeated = (self._figures[start:end][self._ordinary[start:end]] == figures).any(axis=0)
        return bool(((is_mean if means else is_sum) & ~repeated & (counts > 1)).any())

    def _repeats_row_above(self, row: int) -> bool:
        above, own = self._figures[row - 1 : row + 1]
        return bool((above == own).any() and ((above == own) | np.isnan(own)).all())

    def _others_are_empty(self, position: int) -> bool:
        """Whether the ordinary rows too have little but this column, as new rows to be scored may."""
        others = self._cells.drop(str(position)).filter(self._ordinary)
        return 2 * sum(int((column.fill_null("") != "").sum()) for column in others) <= others.height * others.width
