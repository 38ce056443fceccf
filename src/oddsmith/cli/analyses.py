"""The options of `oddsmith fit` that ask for tests, effects and diagnostics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import typer
lazy import polars as pl

from oddsmith.cli.arguments import option, reading_options
from oddsmith.errors import OddsmithError
lazy from oddsmith.model import Model
lazy from oddsmith.present.summary_page import Page
lazy from oddsmith.present.summary_tables import analysis_page
lazy from oddsmith.tables import write_table


def _flag(name: str, description: str) -> Any:
    return typer.Option(name, help=description)


Drop1 = Annotated[bool, _flag("--drop1", "Test each term as a whole.")]
Compare = Annotated[str | None, option("FORMULA", "Test the model against a smaller or larger one.")]
Nonlinearity = Annotated[bool, _flag("--nonlinearity", "Test whether each spline bends.")]
ProportionalOdds = Annotated[bool, _flag("--proportional-odds", "Test an ordinal model's assumption.")]
Effects = Annotated[bool, _flag("--effects", "Average marginal effects.")]
OddsRatio = Annotated[list[str] | None, option("COLUMN", "Odds ratios of a column: stage, age/10 or age=50,70.")]
Risks = Annotated[list[str] | None, option("COLUMN", "Adjusted risks, differences and ratios: stage or age=50,70.")]
At = Annotated[list[str] | None, option("COLUMN=VALUE", "Hold a column here for --odds-ratio and --risks.")]
PaperTable = Annotated[bool, _flag("--table", "Counts, and unadjusted and adjusted odds ratios.")]
Diagnostics = Annotated[bool, _flag("--diagnostics", "Deviance, pseudo-R², variance inflation and more.")]
Influence = Annotated[str | None, option("OUT", "Write each row's residuals, leverage and Cook's distance.")]
Intervals = Annotated[tuple[str, str] | None, option("FILE OUT", "Write a file's probabilities with their bounds.")]


@dataclass
class Results:
    """Each result under the name of the model's method that gives it."""

    found: dict[str, pl.DataFrame | dict[str, Any]] = field(default_factory=dict)

    def values(self) -> dict[str, Any]:
        return {name: each if isinstance(each, dict) else each.to_dicts() for name, each in self.found.items()}

    def pages(self) -> list[Page]:
        return [analysis_page(name, each) for name, each in self.found.items()]


def run(model: Model, arguments: Mapping[str, Any], refit: Callable[[str], Model]) -> Results:
    """Do what the arguments ask for. `refit` fits another formula to the same file with the same options."""
    if arguments["at"] and not (arguments["odds_ratio"] or arguments["risks"]):
        raise OddsmithError("--at holds a column for --odds-ratio or --risks. Add one of them, or leave it out.")
    at = dict(map(_held, arguments["at"] or ()))
    jobs: list[tuple[str, str, Callable[[Any], pl.DataFrame | dict[str, Any]]]] = [
        ("table", "paper_table", lambda _: model.paper_table()),
        ("drop1", "drop1", lambda _: model.drop1()),
        ("compare", "compare", lambda formula: model.compare(refit(formula))),
        ("nonlinearity", "nonlinearity", lambda _: model.nonlinearity()),
        ("proportional_odds", "proportional_odds", lambda _: model.proportional_odds()),
        ("effects", "marginal_effects", lambda _: model.marginal_effects()),
        ("odds_ratio", "odds_ratios", lambda texts: pl.concat(_odds_ratios(model, text, at) for text in texts)),
        ("risks", "risks", lambda texts: pl.concat(model.risks(*_values(model, text), at=at) for text in texts)),
        ("diagnostics", "diagnostics", lambda _: model.diagnostics()),
        ("diagnostics", "variance_inflation", lambda _: model.variance_inflation()),
    ]
    results = Results({name: job(arguments[flag]) for flag, name, job in jobs if arguments[flag]})
    if arguments["influence"]:
        write_table(model.influence(), arguments["influence"], inputs=model.sources)
    if arguments["intervals"]:
        source, out = arguments["intervals"]
        reading = {name: value for name, value in reading_options(arguments).items() if value is not None}
        write_table(model.predict_interval(source, **reading), out, inputs=(*model.sources, source))
    return results


def _held(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise OddsmithError(f"--at takes COLUMN=VALUE, such as sex=male, not {text!r}.")
    return name, value


def _values(model: Model, text: str) -> tuple[str, list[str] | None]:
    if text in model.estimate.columns or "=" not in text:
        return text, None
    name, values = text.split("=", 1)
    return name, values.split(",")


def _odds_ratios(model: Model, text: str, at: Mapping[str, object]) -> pl.DataFrame:
    name, values = _values(model, text)
    if values or name in model.estimate.columns or "/" not in name:
        return model.odds_ratios(name, values, at=at)
    name, step = name.rsplit("/", 1)
    try:
        per = float(step)
    except ValueError:
        raise OddsmithError(f"--odds-ratio takes COLUMN/STEP, such as age/10, not {text!r}.") from None
    return model.odds_ratios(name, per=per, at=at)
