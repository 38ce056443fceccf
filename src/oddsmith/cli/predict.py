"""oddsmith predict"""

import sys
from contextlib import closing, nullcontext
from typing import Annotated

import typer

from oddsmith.cli.arguments import DataFile, ModelFile, option, reading_options, with_file_options
from oddsmith.cli.output import say, show
from oddsmith.progress import reporting
lazy from oddsmith.export.saved import load
lazy from oddsmith.inference.explanation import REASONS, Explainer
lazy from oddsmith.inference.prediction import open_new_rows
lazy from oddsmith.inference.verdicts import Annotator, Verdicts
lazy from oddsmith.tables import ReadOptions, write_table
lazy from oddsmith.tables.terminal import quoted


@with_file_options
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
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each term's contribution to the log odds, and the strongest reasons.")
    ] = False,
    reasons: Annotated[int | None, option("N", "Explain, with this many reasons per row. Default: 3.")] = None,
    **_file_options: object,
) -> None:
    """Add probabilities and a label to each row of a file.

    Where the file has the target, each row is marked right or wrong and the error rate is reported.
    """
    estimate = load(model)
    explainer = Explainer(estimate, REASONS if reasons is None else reasons) if explain or reasons is not None else None
    annotator = Annotator(estimate, threshold, explainer)
    table = open_new_rows(estimate, file, ReadOptions(**reading_options(context.params)))
    printed = output in (None, "-")
    # A progress bar would write over rows that go to the same terminal.
    with (
        reporting(None) if printed and sys.stdout.isatty() else nullcontext(),
        closing(annotator.annotate(table)) as frames,
    ):
        write_table(frames, output, inputs=(*table.paths, model))
    if warning := annotator.faults.message():
        say(f"Warning: {warning}")
    verdicts = annotator.verdicts
    if verdicts.unknown_labels:
        say(f"Warning: {verdicts.unknown_labels:,} rows have a label that the model does not know, and no verdict.")
    if verdicts.judged:
        (say if printed else show)(_error_rate(verdicts, training=verdicts.are_of_training_rows(estimate)))


def _error_rate(verdicts: Verdicts, *, training: bool) -> str:
    wrong, judged = verdicts.wrong, verdicts.judged
    weighted = f", weighted by {quoted(verdicts.weighted_by)}" if verdicts.weighted_by else ""
    rate = f"{verdicts.error_rate:.2%}{weighted} ({wrong:,} wrong and {judged - wrong:,} right of {judged:,} rows)"
    if training:
        return f"Training error rate: {rate}. These look like the rows that were fitted, so expect worse on new ones."
    return f"Error rate: {rate}."
