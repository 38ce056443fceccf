"""oddsmith study"""

from typing import Annotated

import typer

from oddsmith.cli.arguments import option
from oddsmith.cli.output import say, show
lazy from oddsmith.lab import catalogue


def study(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Leave it out for a list.", show_default=False)
    ] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FOLDER", help="Where NAME.csv and NAME.png go.")
    ] = "studies",
    draws: Annotated[int | None, option("N", "How often to repeat the experiment.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of all randomness.")] = 0,
) -> None:
    """Run an experiment, write its table and picture, and print its finding."""
    if name is None:
        show("\n".join(f"{each:14}{entry.shows}" for each, entry in catalogue.STUDIES.items()))
        return
    result = catalogue.study(name, draws=draws, seed=seed)
    table, picture = result.save(output)
    show(result)
    say(f"Wrote {table} and {picture}.")
