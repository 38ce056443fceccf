"""The first pass over partitions, which learns the columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import polars as pl

from oddsmith.engines.partitions import Partitions
from oddsmith.fitting.plan import Plan
from oddsmith.fitting.spreading import Cells, Spread
from oddsmith.records import Note
from oddsmith.tables import Batch, Roles, Survey, survey
from oddsmith.tables.joined import common_type
from oddsmith.tables.table import Origin


@dataclass(frozen=True, slots=True)
class _Findings:
    survey: Survey
    types: dict[str, frozenset[pl.DataType]]
    heights: list[int]
    notes: tuple[Note, ...]

    def __add__(self, later: _Findings) -> _Findings:
        types = {name: own | later.types[name] for name, own in self.types.items()}
        notes = tuple(dict.fromkeys(self.notes + later.notes))
        return _Findings(self.survey + later.survey, types, self.heights + later.heights, notes)


@dataclass(frozen=True, slots=True)
class Placement:
    """What makes a partition's batch a part of the whole table."""

    origins: Mapping[str, Origin]
    first_rows: tuple[int, ...]

    def batch(self, position: int, cells: Cells) -> Batch:
        batch, first = cells.batch, self.first_rows[position]
        files = tuple((start + first - batch.first_row, file) for start, file in batch.files)
        return replace(batch, origins={**batch.origins, **self.origins}, first_row=first, files=files)


class Scanner:
    """Surveys every partition. Call `release` once the cells have been decoded."""

    cells: Partitions[Cells]
    placement: Placement
    notes: tuple[Note, ...]

    def __init__(self, spread: Spread, plan: Plan) -> None:
        self._spread, self._plan, self._scanned = spread, plan, False
        self.cells = spread.read(plan.names, plan.ids)

    def __call__(self, roles: Roles) -> Survey:
        if self._scanned:
            return self.cells.fold(partial(_look, roles), _Findings.__add__).survey
        found = self._first_look(roles)
        # As in a table that is read whole, a column with text in some batches and numbers in others is all text.
        if mixed := [name for name, types in found.types.items() if types and common_type(types) is None]:
            self.release()
            self.cells = self._spread.read(self._plan.names, [*self._plan.ids, *mixed])
            found = self._first_look(roles)
        first_rows = tuple(accumulate(found.heights, initial=1))
        self.placement = Placement({name: facts.origin for name, facts in found.survey.facts.items()}, first_rows)
        self.notes, self._scanned = found.notes, True
        return found.survey

    def release(self) -> None:
        self.cells.release()

    def _first_look(self, roles: Roles) -> _Findings:
        if not self._spread.keeps_cells:
            return self.cells.fold(partial(_look, roles), _Findings.__add__)
        self.cells, found = self.cells.store(lambda _, cells: (cells, _look(roles, cells)), _Findings.__add__)
        return found


def _look(roles: Roles, cells: Cells) -> _Findings:
    batch = cells.batch

    def types(name: str) -> frozenset[pl.DataType]:
        column = batch.columns[name]
        # Parsed as numbers, a file's "N/A" became a null; among text it is a level.
        parsed = batch.height and batch.origins[name].written and column.dtype != pl.String
        return frozenset([column.dtype] if parsed or column.null_count() < len(column) else [])

    return _Findings(survey(batch, roles), {name: types(name) for name in roles}, [batch.height], cells.notes)
