"""oddsmith evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from oddsmith.cli.arguments import DataFile, Json, ModelFile, option, reading_options, with_file_options
from oddsmith.cli.assessment import FalseNegativeCost, FalsePositiveCost, Threshold, decision_options
from oddsmith.cli.output import show, show_json
lazy from oddsmith.evaluation.scoring import evaluate_table
lazy from oddsmith.export.saved import load
lazy from oddsmith.fitting.options import Options
lazy from oddsmith.inference.prediction import open_new_rows
lazy from oddsmith.present.performance import performance_page
lazy from oddsmith.tables import ReadOptions, write_table


@with_file_options
def evaluate(
    context: typer.Context,
    model: ModelFile,
    file: DataFile,
    json: Json = False,
    threshold: Threshold = None,
    false_positive_cost: FalsePositiveCost = None,
    false_negative_cost: FalseNegativeCost = None,
    thresholds: Annotated[str | None, option("OUT", "Write rates and net benefit at each threshold.")] = None,
    calibration: Annotated[str | None, option("OUT", "Write the smooth calibration curve as a table.")] = None,
    label: Annotated[str | None, option("LABEL", "Which of many classes those two tables describe.")] = None,
    memory: Annotated[str | None, option("SIZE", "The memory to use, such as 1GB.")] = None,
    **_file_options: object,
) -> None:
    """Score a model on a file that has the target."""
    estimate, size = load(model), Options.from_keywords({"memory": memory}).memory
    table = open_new_rows(estimate, file, ReadOptions(**reading_options(context.params)))
    result = evaluate_table(estimate, table, memory=size, **decision_options(context.params))
    inputs: list[Path | str] = [*table.paths, model]
    for name, path in (("thresholds", thresholds), ("calibration", calibration)):
        if path:
            write_table(getattr(result.curves_of(label), name), path, inputs=inputs)
            inputs.append(path)
    if json:
        show_json(result.to_dict())
    else:
        show(performance_page(result))
