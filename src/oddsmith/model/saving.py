"""A model for later, or for another program."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oddsmith.files import PathLike
from oddsmith.model.describing import Describing
lazy from oddsmith.export import saved
lazy from oddsmith.export.onnx import to_onnx
lazy from oddsmith.export.sql import to_sql
lazy from oddsmith.files import require_extra

if TYPE_CHECKING:
    from onnx import ModelProto


class Saving(Describing):
    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which holds no rows of the data. `oddsmith.load` opens it."""
        saved.save(self._complete(), path, self.sources)

    def to_sql(self, dialect: str = "duckdb", table: str = "data", *, keep: Sequence[str] = ()) -> str:
        """A SELECT statement over `table`, which gives the columns in `keep` and then those of `predict_proba`."""
        return to_sql(self._estimate, dialect, table, keep=keep)

    def to_onnx(self) -> ModelProto:
        """An ONNX model with an input per raw column, which gives the probabilities."""
        require_extra("onnx", "onnx", "Exporting to ONNX")
        return to_onnx(self._estimate)
