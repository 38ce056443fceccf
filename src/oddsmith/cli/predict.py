"""oddsmith predict"""

from typing import Annotated

import typer

from oddsmith.cli.arguments import (
    DataFile,
    DateOrder,
    Decimal,
    Encoding,
    ModelFile,
    Na,
    Separator,
    Sheet,
    option,
    reading_options,
)
from oddsmith.cli.output import say, show
from oddsmith.progress import task
lazy from oddsmith.export.saved import load
lazy from oddsmith.inference.prediction import open_new_rows
lazy from oddsmith.inference.verdicts import Verdicts, annotate
lazy from oddsmith.tables import ReadOptions, write_table


def predict(
    context: typer.Context,
    model: ModelFile,
    file: DataFile,
    output: Annotated[
        str | None,
        option("OUT", "Write a .csv, .tsv, .parquet or .xlsx file instead of printing CSV.", "--output", "-o"),
    ] = None,
    threshold: Annotated[
        float, typer.Option(metavar="P", help="The probability from which the event is predicted.")
    ] = 0.5,
    na: Na = None,
    encoding: Encoding = None,
    separator: Separator = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
) -> None:
    """Add probabilities and a label to each row of a file.

    Where the file has the target, each row is marked right or wrong and the error rate is reported.
    """
    estimate = load(model)
    with task("Predicting"):
        table = open_new_rows(estimate, file, ReadOptions(**reading_options(context.params)))
        annotated = annotate(estimate, table, threshold)
    write_table(annotated.frame, output, inputs=(*table.paths, model))
    if annotated.warning:
        say(f"Warning: {annotated.warning}")
    if (verdicts := annotated.verdicts) is None:
        return
    if verdicts.unknown_labels:
        say(f"Warning: {verdicts.unknown_labels:,} rows have a label that the model does not know, and no verdict.")
    if verdicts.judged:
        # Without a file to write, standard output holds the table.
        (show if output else say)(_error_rate(verdicts))


def _error_rate(verdicts: Verdicts) -> str:
    wrong, judged = verdicts.wrong, verdicts.judged
    rate = f"{wrong / judged:.2%} ({wrong:,} wrong and {judged - wrong:,} right of {judged:,} rows)"
    if verdicts.on_training_rows:
        return f"Training error rate: {rate}. These look like the rows that were fitted, so expect worse on new ones."
    return f"Error rate: {rate}."
