"""One block of delimited text, parsed by Polars."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice

import polars as pl

from oddsmith.tables.layout import Layout
from oddsmith.tables.notation import NUMBERS, Kind, kind_of, shown_decimal
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.pages import Cells
from oddsmith.tables.sources import Text
from oddsmith.tables.spelling import BLANKS, PLAIN_NUMBER, DecimalMark
from oddsmith.tables.subtotals import Lookout
from oddsmith.tables.table import Origin
lazy from oddsmith.tables.rows import has_empty_row, is_regular, mend

# Polars would try to unpack text that starts as a zlib stream does.
_ZLIB = (b"x\x01", b"x^", b"x\xda")
# A float holds any whole number of this many digits.
_EXACT_DIGITS = 15

type Types = Mapping[int, type[pl.DataType]]
type Columns = dict[int, pl.Series]
type LineFinder = Callable[[], int]


class Parser:
    """Columns that start as plain numbers are parsed as such, and fall back to text where that fails."""

    def __init__(
        self, text: Text, layout: Layout, head: list[str], sample: list[Cells], options: ReadOptions, *, sheet: bool
    ) -> None:
        """`head` has the file's first lines, and `sample` the first cells of each column."""
        self._text, self._layout, self._options = text, layout, options
        # Polars would keep the quotes of a cell that follows a blank.
        self._irregular = layout.separator != "\t" and any(f'{layout.separator} "' in line for line in head)
        self._guess_types(sample, sheet=sheet)
        self.decimal: DecimalMark = options.decimal or self.origin.decimal or "."
        self._lookout = Lookout(layout, sample, options.missing_marks(numeric=True), self.decimal)

    def _guess_types(self, sample: list[Cells], *, sheet: bool) -> None:
        marks = self._options.missing_marks(numeric=True)
        numeric = {}
        # Polars would stop at these columns' missing marks, so they are converted after parsing.
        self._marked = {p for p, column in enumerate(sample) if marks.intersection(column) - {"", "NA"}}
        for position, column in enumerate(sample):
            cells = set(column) - marks
            if cells and all(kind_of(cell) in NUMBERS for cell in islice(cells, 3)):
                numeric[position] = cells, set(map(kind_of, cells))
        decimal = shown_decimal({kind for _, kinds in numeric.values() if kinds <= NUMBERS for kind in kinds})
        # A sheet's true numbers arrive with points, whatever its text cells use.
        decimal = None if sheet and decimal == "," else decimal
        self.origin = Origin(written=True, exact=sheet, decimal=decimal, assume_point=self._layout.separator != ";")
        self.types: dict[int, type[pl.DataType]] = {}
        self._widths: dict[int, int] = {}
        for position, (cells, kinds) in numeric.items():
            joined = "\n" + "\n".join(cells)
            if not re.fullmatch(f"(?:\n{PLAIN_NUMBER})++", joined):
                continue
            if re.search(f"\n0[0-9]|\n-?[0-9]{{{_EXACT_DIGITS + 1}}}", joined):
                continue
            mark = self._options.decimal or shown_decimal(kinds) or decimal
            if mark == "." or (kinds == {Kind.WHOLE} and not mark and self.origin.assume_point):
                self.types[position] = pl.Float64
            elif kinds == {Kind.WHOLE}:
                self.types[position] = pl.Int64
            if kinds == {Kind.WHOLE} and len(widths := set(map(len, cells))) == 1:
                self._widths[position] = widths.pop()

    def parse(
        self, block: bytes, line: LineFinder, positions: set[int], types: Types, note: Callable[[str], None]
    ) -> tuple[Columns, int]:
        """These columns of the block's rows of data, and its height, which is the same whichever are chosen."""
        lookout = self._lookout
        wanted = positions | lookout.positions
        # A column of numbers that is read only for the lookout costs least as numbers, which hold no label.
        types = {p: self.types[p] for p in wanted - positions if types and p in self.types} | dict(types)
        frame = None if self._irregular or block.startswith(_ZLIB) else self._try(block, wanted, types)
        sound = frame is not None and self._is_sound(block, frame)
        signs = lookout.signs(frame) if frame is not None and sound else {}
        if frame is None or not sound or lookout.sees_header(signs):
            try:
                block = mend(block.decode(), self._layout, self._text.source.label, line, note)
            except UnicodeError:
                raise self._text.undecodable() from None
            frame = self._strictly(block, wanted, types)
            signs = lookout.signs(frame)
        if (kept := lookout.without_totals(frame, signs, partial(self._strictly, block, types={}))) is not None:
            note("Rows of subtotals, totals or page numbers among the data were left out.")
            block = kept.write_csv(
                include_header=False, separator=self._layout.separator, quote_style="always"
            ).encode()
            frame = self._strictly(block, wanted, types)
        columns = {position: frame[str(position)] for position in positions}
        if doubtful := {p for p in positions if p in types and self._may_lose_digits(p, columns[p])}:
            written = self._strictly(block, doubtful, {})
            columns |= {position: written[str(position)] for position in doubtful}
        return columns, frame.height

    def _strictly(self, block: bytes, positions: set[int], types: Types) -> pl.DataFrame:
        frame = self._try(block, positions, types)
        assert frame is not None, "Sound or mended rows always parse as text."
        return frame

    def _try(self, block: bytes, positions: set[int], types: Types) -> pl.DataFrame | None:
        """The block's columns, each as numbers if its type says so and every cell agrees; None if it is malformed."""
        typed = {p: types[p] for p in positions if p in types}
        direct = {p: dtype for p, dtype in typed.items() if p not in self._marked}
        frame = self._polars(block, positions, direct)
        if frame is None and direct:
            frame, direct = self._polars(block, positions, {}), {}
        if frame is None:
            return None
        marks = list(self._options.missing_marks(numeric=True))
        for position in typed.keys() - direct.keys():
            cells = frame[str(position)].str.strip_chars(BLANKS)
            numbers = cells.cast(typed[position], strict=False)
            if cells.filter(numbers.is_null()).is_in(marks).all():
                frame = frame.with_columns(numbers)
        return frame

    def _polars(self, block: bytes, positions: set[int], types: Types) -> pl.DataFrame | None:
        width = len(self._layout.header)
        schema = {str(position): types.get(position, pl.String) for position in range(width)}
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self._layout.separator,
                schema=schema,
                columns=None if len(positions) == width else sorted(positions) or [0],
                null_values=["NA"] if types and self._options.na is None else None,
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError:
            return None

    def _is_sound(self, block: bytes, frame: pl.DataFrame) -> bool:
        """Whether every row has all its cells and none is empty."""
        width, separator = len(self._layout.header), self._layout.separator
        columns = frame.get_columns()
        full = any(column.dtype != pl.String and not column.has_nulls() for column in columns)
        if width > 1 and not full and has_empty_row(block, separator):
            return False
        # Polars refuses a long row if it reads every column, and a short row would leave a null in the last.
        if frame.width == width and not columns[-1].has_nulls():
            return True
        return is_regular(block, separator, width, frame.height)

    def _may_lose_digits(self, position: int, numbers: pl.Series) -> bool:
        """Whether a column that began with whole numbers of one width goes on to shorter ones, maybe with zeros."""
        if self._widths.get(position, 1) == 1 or numbers.dtype == pl.String:
            return False
        least, most, limit = numbers.min(), numbers.max(), 10 ** self._widths[position]
        return isinstance(least, int | float) and isinstance(most, int | float) and 10 * least < limit > most
