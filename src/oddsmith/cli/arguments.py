"""Arguments that several commands share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

DATA_HELP = "A CSV, TSV, xlsx or Parquet file, a quoted glob of them, or - for standard input."


def option(metavar: str, description: str, *names: str) -> Any:
    """An option that takes a value. Its default is None, which leaves the choice to the library."""
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


DataFile = Annotated[str, typer.Argument(metavar="FILE", help=DATA_HELP)]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model that fit --save wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]

Na = Annotated[list[str] | None, option("MARKS", "The marks of a missing cell, such as --na=-999,unknown.")]
Encoding = Annotated[str | None, option("NAME", "The file's encoding, such as utf-8, gbk or cp1252.")]
Separator = Annotated[str | None, option("CHAR", "The character between cells, or tab.")]
Sheet = Annotated[str | None, option("SHEET", "The name of a workbook's sheet, or its number from 1.")]
Decimal = Annotated[str | None, option("MARK", "The decimal mark: . or ,")]
DateOrder = Annotated[str | None, option("ORDER", "dmy or mdy, for dates such as 03/04/2020.")]


def listed(values: Sequence[str] | None) -> list[str] | None:
    """A list, given once with commas or, where an item holds a comma, by repeating the option."""
    if not values:
        return None
    return values[0].split(",") if len(values) == 1 else list(values)


def reading_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The file options among a command's arguments, as the library takes them."""
    plain = {name: arguments[name] for name in ("encoding", "separator", "sheet", "decimal", "date_order")}
    return plain | {"na": listed(arguments["na"])}
