"""What some rows show about a column, in a form that adds up over batches."""

from collections import Counter
from dataclasses import dataclass

import msgspec
import polars as pl

from oddsmith.tables.columns import LabelType
from oddsmith.tables.notation import Kind
from oddsmith.tables.spelling import BLANKS
from oddsmith.tables.table import Origin

FEW_VALUES = 9
# Past this many distinct cells, a predictor keeps only its smallest hashes, which still tell how many there are.
SKETCH = 50_000


@dataclass(frozen=True, slots=True)
class Wholes:
    """A stretch of rows whose numbers are all whole."""

    few: frozenset[float] | None = frozenset()  # the values, unless there are many
    run: tuple[float, float] | None = None  # the first and last, if they count up by one

    def __add__(self, later: Wholes) -> Wholes:
        few = None if self.few is None or later.few is None else self.few | later.few
        run = (self.run[0], later.run[1]) if self.run and later.run and later.run[0] == self.run[1] + 1 else None
        return Wholes(few if few is None or len(few) <= FEW_VALUES else None, run)


class Facts(msgspec.Struct, frozen=True):
    """What some rows show about one column."""

    origin: Origin
    kinds: Counter[Kind]
    label_type: LabelType | None = None  # None where the cells are written, or all missing
    examples: dict[Kind, str] = {}  # the first cell of each kind, with its place
    counts: Counter[str] | None = None  # the rows of each spelling, where they were kept
    hashes: pl.Series | None = None
    wholes: Wholes | None = None
    widths: frozenset[int] = frozenset({0})  # of bare whole numbers; 0 stands for any other number
    leading_zero: bool = False
    percents: int = 0
    currencies: frozenset[str] = frozenset()

    def merge(self, later: Facts, *, keep_counts: bool) -> Facts:
        counts = None if self.counts is None or later.counts is None else self.counts + later.counts
        if counts and len(counts) > SKETCH and not keep_counts:
            counts = None
        sketches = [] if counts is not None else [s for s in (self.sketch(), later.sketch()) if s is not None]
        types = {self.label_type, later.label_type} - {None}
        return Facts(
            self.origin.merge(later.origin),
            self.kinds + later.kinds,
            "text" if "text" in types else "float" if "float" in types else next(iter(types), None),
            later.examples | self.examples,
            counts,
            _smallest(pl.concat(sketches)) if sketches else None,
            self.wholes + later.wholes if self.wholes and later.wholes else None,
            self.widths | later.widths,
            self.leading_zero or later.leading_zero,
            self.percents + later.percents,
            self.currencies | later.currencies,
        )

    def sketch(self) -> pl.Series | None:
        return self.hashes if self.counts is None else sketch_of(pl.Series(list(self.counts), dtype=pl.String))


def sketch_of(cells: pl.Series) -> pl.Series:
    return _smallest(cells.str.strip_chars(BLANKS).hash())


def _smallest(hashes: pl.Series) -> pl.Series:
    """The SKETCH smallest distinct hashes. A first cut, which is enough for distinct cells, spares most of the work."""
    if len(hashes) > 4 * SKETCH:
        lowest = hashes.filter(hashes < int(2**64 * 3 * SKETCH / len(hashes))).unique()
        hashes = lowest if len(lowest) >= SKETCH else hashes
    return hashes.unique().sort().head(SKETCH)
