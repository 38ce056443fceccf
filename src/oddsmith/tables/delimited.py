"""CSV, TSV and their kin, read a block at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.tables.footers import trim_footer
from oddsmith.tables.headers import columns_of
from oddsmith.tables.layout import find_layout
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.parsing import Columns, LineFinder, Parser, Types
from oddsmith.tables.sources import Source, Text
from oddsmith.tables.spelling import UnknownColumnError, fold
from oddsmith.tables.table import BATCH_BYTES, Batch, Table
from oddsmith.tables.terminal import quoted
lazy from oddsmith.tables.rows import page_break

_HEAD_LINES = 150
_BLOCK = 16 << 20


class DelimitedTable(Table):
    """A text file, or a sheet that was written out as one."""

    def __init__(self, source: Source, options: ReadOptions, *, sheet: bool = False):
        self._options = options
        self._text = Text(source, "utf-8" if sheet else options.encoding)
        head = self._text.head(_HEAD_LINES)
        self._layout = layout = find_layout(head, options, source.label, "," if sheet else options.separator)
        self._line_bytes = max(1, sum(map(len, head[layout.skip :])) // max(1, len(head) - layout.skip))
        sample = columns_of([[""] * len(layout.header), *layout.sample])[: len(layout.header)]
        blank = {position for position, cells in enumerate(sample) if not any(cells)}
        self._name_columns(layout.header, f"{source.label}, on line {layout.header_line},", blank)
        if layout.units:
            self._note(f"Line {layout.units.end}, under the header, was taken for units and left out.")
        self._parser = Parser(self._text, layout, head, sample, options, sheet=sheet)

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

    def read(self, names: Iterable[str]) -> Batch:
        wanted = self._locate(names)
        columns, height = self._read_all(set(wanted.values()), self._parser.types)
        return self._batch(wanted, columns, height, lambda positions: self._read_all(positions, {})[0], 1)

    def batches(self, names: Iterable[str], size: int = BATCH_BYTES) -> Iterator[Batch]:
        wanted, first_row = self._locate(names), 1
        row_bytes = self._line_bytes + 16 * len(wanted)
        for block, line in self._blocks(size * self._line_bytes // row_bytes):
            columns, height = self._parser.parse(block, line, set(wanted.values()), self._parser.types, self._note)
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
        return Batch(named, dict.fromkeys(wanted, self._parser.origin), height, self._options, cells, verbatim, row)

    def _as_written(self, block: bytes, line: LineFinder, positions: set[int]) -> Columns:
        return self._parser.parse(block, line, positions, {}, self._note)[0]

    def _read_all(self, positions: set[int], types: Types) -> tuple[Columns, int]:
        parts, height, types = [], 0, dict(types)
        for block, line in self._blocks(_BLOCK):
            columns, rows = self._parser.parse(block, line, positions, types, self._note)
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
                block, cut = trim_footer(ended, self._layout, self._parser.decimal, complete=index == 0)
                if cut:
                    self._note(f"Totals or remarks below the table were left out: {', '.join(map(quoted, cut))}.")
            else:
                end = page_break(block, self._layout)
                block, carried = block[:end], block[end:]
            yield block, line
