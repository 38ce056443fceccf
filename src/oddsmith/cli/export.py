"""oddsmith export"""

import sys
from pathlib import Path
from typing import Annotated

from oddsmith.cli.arguments import ModelFile, listed, option
from oddsmith.cli.output import show
from oddsmith.errors import OddsmithError
lazy from oddsmith.files import atomic_path
lazy from oddsmith.model import load
lazy from oddsmith.tables import printable


def export(
    model: ModelFile,
    to: Annotated[str | None, option("FORMAT", "sql or onnx. Default: the ending of OUT.")] = None,
    output: Annotated[
        str | None, option("OUT", "The file to write. SQL is otherwise printed.", "--output", "-o")
    ] = None,
    dialect: Annotated[str | None, option("NAME", "sql: duckdb (the default), sqlite, postgres or another.")] = None,
    table: Annotated[str | None, option("NAME", "sql: the table to score. Default: data.")] = None,
    keep: Annotated[list[str] | None, option("COLUMNS", "sql: columns to give beside the probabilities.")] = None,
) -> None:
    """Write a saved model as a SQL query or an ONNX model."""
    output = None if output == "-" else output
    kind = (to or (Path(output).suffix.removeprefix(".") if output else "sql")).lower()
    if kind == "sql":
        query = load(model).to_sql(dialect or "duckdb", table or "data", keep=listed(keep) or ())
        if output is None:
            show(printable(query, keep="\n") if sys.stdout.isatty() else query)
            return
        content = f"{query}\n".encode()
    elif kind == "onnx":
        if dialect or table or keep:
            raise OddsmithError("--dialect, --table and --keep are settings of --to sql. Leave them out.")
        if output is None:
            raise OddsmithError("An ONNX model is not text. Name a file for it, as in -o model.onnx.")
        content = load(model).to_onnx().SerializeToString()
    else:
        raise OddsmithError(f"{f'There is no format {to!r}. ' if to else ''}Choose --to sql or --to onnx.")
    with atomic_path(output, inputs=[model]) as partial:
        partial.write_bytes(content)
