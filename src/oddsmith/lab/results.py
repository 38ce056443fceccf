"""What a study gives."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from oddsmith.errors import OddsmithError
from oddsmith.files import PathLike, atomic_path
from oddsmith.present.plots import style
from oddsmith.present.summary_page import WIDTH
from oddsmith.tables import write_table


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    name: str
    table: pl.DataFrame
    figure: Figure
    finding: str

    def save(self, folder: PathLike) -> tuple[Path, Path]:
        """Write NAME.csv and NAME.png, making the folder if need be, and give their paths."""
        place = Path(folder).expanduser()
        try:
            place.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OddsmithError(f'Cannot make the folder "{folder}": {error.strerror}. Name another.') from None
        table, picture = place / f"{self.name}.csv", place / f"{self.name}.png"
        write_table(self.table, table)
        with atomic_path(picture) as temporary:
            temporary.write_bytes(style.png(self.figure))
        return table, picture

    def __repr__(self) -> str:
        return textwrap.fill(self.finding, WIDTH, break_on_hyphens=False)

    def _repr_png_(self) -> bytes:
        return style.png(self.figure, 110)
