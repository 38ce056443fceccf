"""oddsmith simulate"""

import os
from typing import Annotated

import typer

from oddsmith.cli.arguments import Json, option
from oddsmith.cli.output import say, show, show_json
from oddsmith.errors import OddsmithError
lazy from oddsmith.lab import simulator
lazy from oddsmith.tables import write_table


def simulate(
    context: typer.Context,
    output: Annotated[str, option("OUT", "The .csv, .tsv, .parquet or .xlsx file of training rows.", "--output", "-o")],
    test: Annotated[str | None, option("FILE", "Also write test rows, to this file.")] = None,
    rows: Annotated[int | None, option("N", "Training rows. Default: 1000.")] = None,
    test_rows: Annotated[int | None, option("N", "Test rows. Default: 500.")] = None,
    columns: Annotated[int | None, option("N", "Predictors. Default: 5.")] = None,
    classes: Annotated[int | None, option("N", "Classes. Default: 2.")] = None,
    sigma: Annotated[
        str | None, option("SIZE", "The deviation within a class, or each column's. Default: 0.5.")
    ] = None,
    distance: Annotated[float | None, option("SIZE", "Move the classes' means this far apart.")] = None,
    priors: Annotated[str | None, option("SHARES", "The classes' shares, such as 0.9,0.1. Default: equal.")] = None,
    correlation: Annotated[float | None, option("R", "Of every pair of columns within a class. Default: 0.")] = None,
    seed: Annotated[int | None, option("N", "The seed of the means and the rows. Default: 0.")] = None,
    json: Json = False,
) -> None:
    """Draw rows from Gaussian classes, and print the true weights."""
    if test is None and test_rows:
        raise OddsmithError("Test rows need a file of their own. Name it with --test.")
    if test is not None and os.path.realpath(test) == os.path.realpath(output):
        raise OddsmithError("The training and test rows would go to the same file. Give --test another name.")
    printed = "-" in (output, test)
    if printed and json:
        raise OddsmithError("With --json, standard output cannot hold the rows too. Name a file for them.")
    settings = {
        name: context.params[name] for name in ("rows", "columns", "classes", "distance", "correlation", "seed")
    }
    settings |= {
        "test_rows": test_rows if test else 0,
        "sigma": _numbers("sigma", sigma),
        "priors": _numbers("priors", priors),
    }
    simulation = simulator.simulate(**{name: value for name, value in settings.items() if value is not None})
    write_table(simulation.train, output)
    if test:
        write_table(simulation.test, test, inputs=[output])
    if json:
        show_json(simulation.to_dict())
    else:
        (say if printed else show)(str(simulation))


def _numbers(name: str, text: str | None) -> float | list[float] | None:
    if text is None:
        return None
    try:
        numbers = [float(each) for each in text.split(",")]
    except ValueError:
        raise OddsmithError(f"--{name} takes numbers with commas between them, not {text!r}.") from None
    return numbers[0] if name == "sigma" and len(numbers) == 1 else numbers
