"""oddsmith fit"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Annotated, Any

import typer

from oddsmith.cli import analyses
from oddsmith.cli.arguments import DataFile, Json, listed, option, reading_options, with_file_options
from oddsmith.cli.assessment import FalseNegativeCost, FalsePositiveCost, Threshold, assess, check_assessment
from oddsmith.cli.output import show, show_json
from oddsmith.errors import OddsmithError
lazy from oddsmith.fitting.options import Options
lazy from oddsmith.model import fit as fit_model
lazy from oddsmith.solvers import GradientAscent, StochasticAscent
lazy from oddsmith.tables import write_table

FORMULA_HELP = 'Such as "died ~ age + sex". A name alone is predicted from all other columns; the default is the last.'
SOLVER_SETTINGS = (
    "step",
    "start",
    "steps",
    "stop_gradient",
    "stop_change",
    "epochs",
    "schedule",
    "floor",
    "batch",
    "replace",
)


@with_file_options
def fit(
    context: typer.Context,
    file: DataFile,
    formula: Annotated[str | None, typer.Argument(metavar="FORMULA", help=FORMULA_HELP, show_default=False)] = None,
    # Outputs
    save: Annotated[str | None, option("MODEL", "Write the model as JSON.")] = None,
    json: Json = False,
    ci: Annotated[str | None, option("KIND", "Bounds and tests: wald or profile.")] = None,
    trace: Annotated[str | None, option("OUT", "Write the solver's steps as a table.")] = None,
    report: Annotated[str | None, option("PATH", "Write the study as .html, .docx or .xlsx.")] = None,
    # How good it is
    test: Annotated[str | None, option("FILE", "Score the model on held-out rows.")] = None,
    validate: Annotated[bool, typer.Option("--validate", help="Cross-validate, with 5 folds by default.")] = False,
    folds: Annotated[str | None, option("N", "Validate with this many folds, or loo to leave one out.")] = None,
    bootstrap: Annotated[int | None, option("N", "Validate with this many bootstrap resamples.")] = None,
    threshold: Threshold = None,
    false_positive_cost: FalsePositiveCost = None,
    false_negative_cost: FalseNegativeCost = None,
    # Further analyses
    drop1: analyses.Drop1 = False,
    compare: analyses.Compare = None,
    nonlinearity: analyses.Nonlinearity = False,
    proportional_odds: analyses.ProportionalOdds = False,
    effects: analyses.Effects = False,
    odds_ratio: analyses.OddsRatio = None,
    risks: analyses.Risks = None,
    at: analyses.At = None,
    table: analyses.PaperTable = False,
    diagnostics: analyses.Diagnostics = False,
    influence: analyses.Influence = None,
    intervals: analyses.Intervals = None,
    # The target
    family: Annotated[str | None, option("NAME", "binary, multinomial, ordinal or conditional.")] = None,
    positive: Annotated[str | None, option("LABEL", "The label that is the event.")] = None,
    order: Annotated[list[str] | None, option("LABELS", "The labels from lowest to highest: low,mid,high.")] = None,
    strata: Annotated[str | None, option("COLUMN", "The matched sets of a conditional model.")] = None,
    # The estimate
    method: Annotated[
        str | None, option("NAME", "mle, firth or generative. Default: mle, or firth if separated.")
    ] = None,
    flic: Annotated[bool, typer.Option("--flic", help="Correct the intercept of Firth's estimate.")] = False,
    l1: Annotated[str | None, option("SIZE", "The lasso penalty, or cv to choose it.")] = None,
    l2: Annotated[str | None, option("SIZE", "The ridge penalty, or cv to choose it.")] = None,
    standardize: Annotated[bool, typer.Option(help="Penalise columns on a common scale.")] = True,
    penalty_factor: Annotated[list[str] | None, option("TERM=NUMBER", "Scale a term's penalty; 0 frees it.")] = None,
    # The rows
    weights: Annotated[str | None, option("COLUMN", "Counts of like rows.")] = None,
    sampling_weights: Annotated[str | None, option("COLUMN", "Survey weights.")] = None,
    trials: Annotated[str | None, option("COLUMN", "Numbers of trials; the target then counts successes.")] = None,
    offset: Annotated[str | None, option("COLUMN", "A known part of the log odds.")] = None,
    cov: Annotated[str | None, option("KIND", "Robust errors: HC0, HC1 or HC3.")] = None,
    cluster: Annotated[str | None, option("COLUMN", "Ids of groups whose rows depend on each other.")] = None,
    missing: Annotated[str | None, option("RULE", "drop, error or indicate. Default: drop up to a quarter.")] = None,
    # The work
    seed: Annotated[int | None, option("N", "The seed of all randomness.")] = None,
    memory: Annotated[str | None, option("SIZE", "The memory to use, such as 1GB.")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "A Dask scheduler.")] = None,
    solver: Annotated[str | None, option("NAME", "newton, lbfgs, gradient or sgd.")] = None,
    step: Annotated[float | None, option("SIZE", "gradient, sgd: the step.")] = None,
    start: Annotated[str | None, option("WEIGHTS", "gradient, sgd: one starting weight, or all, with commas.")] = None,
    steps: Annotated[int | None, option("N", "gradient: the budget of steps.")] = None,
    stop_gradient: Annotated[float | None, option("NORM", "gradient: stop under this norm of the gradient.")] = None,
    stop_change: Annotated[
        float | None, option("CHANGE", "gradient: stop under this change in log-likelihood.")
    ] = None,
    epochs: Annotated[int | None, option("N", "sgd: the passes over the rows.")] = None,
    schedule: Annotated[str | None, option("NAME", "sgd: classic, constant, inverse or root.")] = None,
    floor: Annotated[float | None, option("SIZE", "sgd: the least step of the classic schedule.")] = None,
    batch: Annotated[int | None, option("ROWS", "sgd: the rows in each step.")] = None,
    replace: Annotated[bool | None, typer.Option("--replace", help="sgd: draw rows with replacement.")] = None,
    **_file_options: object,
) -> None:
    """Fit a model to a file and print its summary."""
    options = _library_options(context.params)
    check_assessment(context.params)
    model = fit_model(file, formula, **options)
    assessed = assess(model, context.params)
    extra = analyses.run(model, context.params, lambda other: fit_model(file, other, **options))
    result = model.to_dict(ci) if json else model.summary(ci)
    if save:
        model.save(save)
    if trace:
        write_table(model.trace(), trace, inputs=(*model.sources, *filter(None, [save])))
    if report:
        model.report(report, **assessed)
    if isinstance(result, dict):
        show_json(result | extra.values() | {name: each.to_dict() for name, each in assessed.items()})
    else:
        show("\n\n".join(map(str, [result, *extra.pages(), *assessed.values()])))


def _library_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    options = {each.name: arguments.get(each.name) for each in fields(Options) if each.name in arguments}
    return (
        options
        | reading_options(arguments)
        | {name: _number_or_word(arguments[name]) for name in ("l1", "l2")}
        | {
            "order": listed(arguments["order"]),
            "penalty_factors": _penalty_factors(arguments["penalty_factor"] or ()),
            "solver": _solver(arguments),
            "trace": arguments["trace"] is not None,
        }
    )


def _number_or_word(text: str | None) -> float | str | None:
    """A word is passed on, for the library to accept or refuse."""
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _penalty_factors(pairs: Sequence[str]) -> dict[str, float | str | None] | None:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise OddsmithError(f"--penalty-factor takes TERM=NUMBER, such as age=0, not {wrong[0]!r}.")
    return {term: _number_or_word(factor) for term, factor in (pair.rsplit("=", 1) for pair in pairs)} or None


def _solver(arguments: Mapping[str, Any]) -> object:
    """The solver's name or, once a setting is given, its textbook form with those settings."""
    name = arguments["solver"]
    settings = {setting: value for setting in SOLVER_SETTINGS if (value := arguments[setting]) is not None}
    if not settings:
        return name
    kinds = {"gradient": GradientAscent, "sgd": StochasticAscent}
    for setting in settings:
        owners = [owner for owner, kind in kinds.items() if setting in {each.name for each in fields(kind)}]
        if name not in owners:
            flag = setting.replace("_", "-")
            raise OddsmithError(
                f"--{flag} is a setting of --solver {' or '.join(owners)}. Choose that, or leave it out."
            )
    if "start" in settings:
        settings["start"] = [_number_or_word(weight) for weight in settings["start"].split(",")]
    return kinds[name](**settings)
