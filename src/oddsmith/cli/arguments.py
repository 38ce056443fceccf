"""Arguments that several commands share."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import typer

DATA_HELP = "A CSV, TSV, xlsx or Parquet file, a quoted glob of them, or - for standard input."


def option(metavar: str, description: str, *names: str) -> Any:
    """An option that takes a value. Its default is None, which leaves the choice to the library."""
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


DataFile = Annotated[str, typer.Argument(metavar="FILE", help=DATA_HELP)]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model that fit --save wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]

FILE_OPTIONS = {
    "na": Annotated[list[str] | None, option("MARKS", "The marks of a missing cell, such as --na=-999,unknown.")],
    "encoding": Annotated[str | None, option("NAME", "The file's encoding, such as utf-8, gbk or cp1252.")],
    "separator": Annotated[str | None, option("CHAR", "The character between cells, or tab.")],
    "sheet": Annotated[str | None, option("SHEET", "The name of a workbook's sheet, or its number from 1.")],
    "decimal": Annotated[str | None, option("MARK", "The decimal mark: . or ,")],
    "date_order": Annotated[str | None, option("ORDER", "dmy or mdy, for dates such as 03/04/2020.")],
}


def with_file_options[Command: Callable[..., None]](command: Command) -> Command:
    """Show Typer the file options in place of the command's last parameter, `**_file_options`."""
    *own, _ = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in FILE_OPTIONS.items()
    ]
    vars(command)["__signature__"] = inspect.Signature([*own, *shared])
    return command


def listed(values: Sequence[str] | None) -> list[str] | None:
    """A list, given once with commas or, where an item holds a comma, by repeating the option."""
    if not values:
        return None
    return values[0].split(",") if len(values) == 1 else list(values)


def reading_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The file options among a command's arguments, as the library takes them."""
    return {name: arguments[name] for name in FILE_OPTIONS} | {"na": listed(arguments["na"])}
