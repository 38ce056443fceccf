"""The options that judge a model: thresholds and costs, and the validation and test of `oddsmith fit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from oddsmith.cli.arguments import option, reading_options
from oddsmith.errors import OddsmithError
lazy from oddsmith.evaluation.validation import check_resampling
lazy from oddsmith.model import Model
lazy from oddsmith.present.reports import writer_for
lazy from oddsmith.tables import ReadOptions, open_table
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
    if _has_rule(arguments) and not (resampling or arguments["test"] or arguments["report"]):
        raise OddsmithError("A threshold or a cost applies to scored rows. Add --validate or --test FILE.")
    if arguments["report"]:
        writer_for(arguments["report"])
    _refuse_clashing_files(arguments)


def _refuse_clashing_files(arguments: Mapping[str, Any]) -> None:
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


def _has_rule(arguments: Mapping[str, Any]) -> bool:
    return any(value is not None for value in decision_options(arguments).values())


def _resampling(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What was asked of `validate`, if anything. A report validates by itself, but knows no threshold or costs."""
    folds, bootstrap = arguments["folds"], arguments["bootstrap"]
    if (
        folds is None
        and bootstrap is None
        and not arguments["validate"]
        and not (arguments["report"] and _has_rule(arguments))
    ):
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
