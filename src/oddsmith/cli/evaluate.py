"""oddsmith evaluate, and the options that it shares with oddsmith fit"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from oddsmith.cli.arguments import DataFile, Json, ModelFile, option, reading_options, with_file_options
from oddsmith.cli.output import show, show_json
from oddsmith.errors import OddsmithError
lazy from oddsmith.evaluation.scoring import evaluate_table
lazy from oddsmith.evaluation.validation import check_resampling
lazy from oddsmith.export.saved import load
lazy from oddsmith.fitting.options import Options
lazy from oddsmith.inference.prediction import open_new_rows
lazy from oddsmith.model import Model
lazy from oddsmith.present.performance import performance_page
lazy from oddsmith.present.reports import writer_for
lazy from oddsmith.tables import ReadOptions, open_table, write_table
lazy from oddsmith.tables.terminal import quoted

Threshold = Annotated[float | None, option("P", "The probability from which the event is predicted. Default: 0.5.")]
FalsePositiveCost = Annotated[float | None, option("COST", "What a false positive costs. Costs set the threshold.")]
FalseNegativeCost = Annotated[float | None, option("COST", "What a false negative costs. One left out is 1.")]


def decision_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The threshold and the costs among a command's arguments, as the library takes them."""
    costs = {mistake: arguments[f"{mistake}_cost"] for mistake in ("false_positive", "false_negative")}
    given = {mistake: cost for mistake, cost in costs.items() if cost is not None}
    return {"threshold": arguments["threshold"], "costs": given or None}


def check_assessment(arguments: Mapping[str, Any]) -> None:
    """Refuse what `fit` cannot do with these arguments, before the time of a fit is spent."""
    resampling = _resampling(arguments)
    if resampling:
        check_resampling(resampling["folds"], resampling["bootstrap"])
    has_rule = any(value is not None for value in decision_options(arguments).values())
    if has_rule and not (resampling or arguments["test"] or arguments["report"]):
        raise OddsmithError("A threshold or a cost applies to scored rows. Add --validate or --test FILE.")
    if arguments["report"]:
        writer_for(arguments["report"])
    outputs = [arguments[name] for name in ("save", "trace", "influence", "report") if arguments[name]]
    outputs += arguments["intervals"][1:] if arguments["intervals"] else []
    taken = set()
    if arguments["test"] == "-" == arguments["file"]:
        raise OddsmithError("Standard input can be read only once. Give --test a file.")
    if arguments["test"] not in (None, "-"):
        taken = {
            path.resolve() for path in open_table(arguments["test"], ReadOptions(**reading_options(arguments))).paths
        }
    for output in outputs:
        if (place := Path(output).expanduser().resolve()) in taken:
            raise OddsmithError(f"{quoted(output)} is named twice, and writing would destroy it. Choose another name.")
        taken.add(place)


def _resampling(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What was asked of `validate`, if anything. A report validates by itself, but knows no threshold or costs."""
    folds, bootstrap = arguments["folds"], arguments["bootstrap"]
    has_rule = any(value is not None for value in decision_options(arguments).values())
    if folds is None and bootstrap is None and not arguments["validate"] and not (arguments["report"] and has_rule):
        return {}
    return {"folds": int(folds) if folds and folds.isdecimal() and len(folds) < 20 else folds, "bootstrap": bootstrap}


def assess(model: Model, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The results of `fit --validate` and `fit --test`, by their keys in the JSON."""
    results, rule = {}, decision_options(arguments)
    if arguments["test"]:
        results["test"] = model.evaluate(
            arguments["test"], memory=arguments["memory"], **rule, **reading_options(arguments)
        )
    if resampling := _resampling(arguments):
        results = {"validation": model.validate(**resampling, **rule)} | results
    return results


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
    show_json(result.to_dict()) if json else show(performance_page(result))
