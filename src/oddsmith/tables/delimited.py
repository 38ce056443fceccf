"""CSV, TSV and their kin, parsed by Polars a block at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.tables.footers import trim_footer
from oddsmith.tables.headers import columns_of
from oddsmith.tables.layout import find_layout
from oddsmith.tables.notation import NUMBERS, Kind, kind_of, shown_decimal
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.pages import Cells
from oddsmith.tables.sources import Source, Text
from oddsmith.tables.spelling import BLANKS, PLAIN_NUMBER, DecimalMark, UnknownColumnError, fold
from oddsmith.tables.subtotals import Lookout
from oddsmith.tables.table import BATCH_BYTES, Batch, Origin, Table
from oddsmith.tables.terminal import quoted
lazy from oddsmith.tables.rows import has_empty_row, is_regular, mend, page_break

_HEAD_LINES = 150
_BLOCK = 16 << 20
# A float holds any whole number of this many digits.
_EXACT_DIGITS = 15

type Types = Mapping[int, type[pl.DataType]]
type Columns = dict[int, pl.Series]
type LineFinder = Callable[[], int]


class DelimitedTable(Table):
    """Columns that start as plain numbers are parsed as such, and fall back to text where that fails."""

    def __init__(self, source: Source, options: ReadOptions, *, sheet: bool = False):
        self._options, self._label = options, source.label
        self._text = Text(source, "utf-8" if sheet else options.encoding)
        head = self._text.head(_HEAD_LINES)
        self._layout = layout = find_layout(head, options, source.label, "," if sheet else options.separator)
        self._line_bytes = max(1, sum(map(len, head[layout.skip :])) // max(1, len(head) - layout.skip))
        # Polars would keep the quotes of a cell that follows a blank.
        self._irregular = layout.separator != "\t" and any(f'{layout.separator} "' in line for line in head)
        sample = columns_of([[""] * len(layout.header), *layout.sample])[: len(layout.header)]
        blank = {position for position, cells in enumerate(sample) if not any(cells)}
        self._name_columns(layout.header, f"{source.label}, on line {layout.header_line},", blank)
        if layout.units:
            self._note(f"Line {layout.units.end}, under the header, was taken for units and left out.")
        self._guess_types(sample, sheet=sheet)
        self._decimal: DecimalMark = options.decimal or self._origin.decimal or "."
        self._lookout = Lookout(layout, sample, options.missing_marks(numeric=True), self._decimal)

    def find(self, name: str) -> str:
        try:
            return super().find(name)
        except UnknownColumnError as error:
            layout = self._layout
            under = layout.units.cells if layout.units else next(iter(layout.sample), ())
            if fold(str(name)) not in set(map(fold, under)) - set(map(fold, self.names)):
                raise
            raise OddsmithError(
                f"{error} Line {layout.header_line} was taken for the header, and {quoted(name)} stands in the row "
                "under it. If that line is a title, delete it."
            ) from None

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
        self._origin = Origin(written=True, exact=sheet, decimal=decimal, assume_point=self._layout.separator != ";")
        self._types: dict[int, type[pl.DataType]] = {}
        self._widths: dict[int, int] = {}
        for position, (cells, kinds) in numeric.items():
            joined = "\n" + "\n".join(cells)
            if not re.fullmatch(f"(?:\n{PLAIN_NUMBER})++", joined):
                continue
            if re.search(f"\n0[0-9]|\n-?[0-9]{{{_EXACT_DIGITS + 1}}}", joined):
                continue
            mark = self._options.decimal or shown_decimal(kinds) or decimal
            if mark == "." or (kinds == {Kind.WHOLE} and not mark and self._origin.assume_point):
                self._types[position] = pl.Float64
            elif kinds == {Kind.WHOLE}:
                self._types[position] = pl.Int64
            if kinds == {Kind.WHOLE} and len(widths := set(map(len, cells))) == 1:
                self._widths[position] = widths.pop()

    def read(self, names: Iterable[str]) -> Batch:
        wanted = self._locate(names)
        columns, height = self._read_all(set(wanted.values()), self._types)
        return self._batch(wanted, columns, height, lambda positions: self._read_all(positions, {})[0], 1)

    def batches(self, names: Iterable[str], size: int = BATCH_BYTES) -> Iterator[Batch]:
        wanted, first_row = self._locate(names), 1
        row_bytes = self._line_bytes + 16 * len(wanted)
        for block, line in self._blocks(size * self._line_bytes // row_bytes):
            columns, height = self._parse(block, line, set(wanted.values()), self._types)
            yield self._batch(wanted, columns, height, partial(self._as_written, block, line), first_row)
            first_row += height

    def estimate_rows(self) -> int:
        return self._text.source.estimate_size() // self._line_bytes

    def _batch(
        self, wanted: Mapping[str, int], columns: Columns, height: int, texts: Callable[[set[int]], Columns], row: int
    ) -> Batch:
        def cells() -> pl.DataFrame:
            header, every = self._layout.header, texts(set(range(len(self._layout.header))))
            names = {position: name for name, position in self._positions.items()}
            return pl.DataFrame({names.get(p, header[p]): every[p] for p in range(len(header))})

        def verbatim(name: str) -> pl.Series:
            position = wanted[name]
            return columns[position] if columns[position].dtype == pl.String else texts({position})[position]

        named = {name: columns[position] for name, position in wanted.items()}
        return Batch(named, dict.fromkeys(wanted, self._origin), height, self._options, cells, verbatim, row)

    def _as_written(self, block: bytes, line: LineFinder, positions: set[int]) -> Columns:
        return self._parse(block, line, positions, {})[0]

    def _read_all(self, positions: set[int], types: Types) -> tuple[Columns, int]:
        parts, height, types = [], 0, dict(types)
        for block, line in self._blocks(_BLOCK):
            columns, rows = self._parse(block, line, positions, types)
            types = {p: dtype for p, dtype in types.items() if p in columns and columns[p].dtype != pl.String}
            parts.append(columns)
            height += rows
        if len(parts) == 1:
            return parts[0], height
        changed = {p for p in positions if parts[0][p].dtype != parts[-1][p].dtype}
        joined = {p: pl.concat([part[p] for part in parts], rechunk=False) for p in positions - changed}
        return joined | (self._read_all(changed, {})[0] if changed else {}), height

    def _blocks(self, size: int) -> Iterator[tuple[bytes, LineFinder]]:
        def first_line(index: int, carried: int) -> int:
            earlier = islice(self._text.blocks(self._layout.skip, size), index)
            return self._layout.skip + 1 + sum(block.count(b"\n") for block, _ in earlier) - carried

        carried = b""
        for index, (block, last) in enumerate(self._text.blocks(self._layout.skip, size)):
            line, block = partial(first_line, index, carried.count(b"\n")), carried + block
            if last:
                ended = block.removesuffix(b"\x1a") + b"\n"
                block, cut = trim_footer(ended, self._layout, self._decimal, complete=index == 0)
                if cut:
                    self._note(f"Totals or remarks below the table were left out: {', '.join(map(quoted, cut))}.")
            else:
                end = page_break(block, self._layout)
                block, carried = block[:end], block[end:]
            yield block, line

    def _parse(self, block: bytes, line: LineFinder, positions: set[int], types: Types) -> tuple[Columns, int]:
        lookout = self._lookout
        wanted = positions | lookout.positions
        # A column of numbers that is read only for the lookout costs least as numbers, which hold no label.
        types = {p: self._types[p] for p in wanted - positions if types and p in self._types} | dict(types)
        frame = None if self._irregular else self._try(block, wanted, types)
        sound = frame is not None and self._is_sound(block, frame)
        signs = lookout.signs(frame) if frame is not None and sound else {}
        if frame is None or not sound or lookout.sees_header(signs):
            try:
                block = mend(block.decode(), self._layout, self._label, line, self._note)
            except UnicodeError:
                raise self._text.undecodable() from None
            frame = self._strictly(block, wanted, types)
            signs = lookout.signs(frame)
        if (kept := lookout.without_totals(frame, signs, partial(self._strictly, block, types={}))) is not None:
            self._note("Rows of subtotals, totals or page numbers among the data were left out.")
            block = kept.write_csv(include_header=False, separator=self._layout.separator).encode()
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
