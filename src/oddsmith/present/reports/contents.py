"""The one description of a report, which every format writes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path

import polars as pl

from oddsmith.estimate import Estimate
from oddsmith.evaluation.results import Performance
from oddsmith.inference.cautions import cautions
from oddsmith.inference.wald import DEFAULT_LEVEL
from oddsmith.present.performance import FIGURE_NAMES, performance_page, shown
from oddsmith.present.reports.document import Document, Image, Paragraph, Part, Section
from oddsmith.present.reports.method import method_paragraph
from oddsmith.present.summary import summarize
from oddsmith.present.summary_page import Bullets, Facts, Grid
from oddsmith.present.summary_tables import analysis_grid
from oddsmith.present.summary_terms import odds_ratio_grids
from oddsmith.tables.terminal import listed

MOST_PAPER_ROWS = 300
MOST_NOTES = 50
_PAPER_HEADER = ("Variable", "n", "Events", "Unadjusted OR (95% CI)", "p", "Adjusted OR (95% CI)", "p")
_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True, kw_only=True)
class Study:
    """What is known about a model. Whatever could not be had is None, with the reason among `gaps`."""

    estimate: Estimate
    sources: Sequence[Path]
    coefficients: pl.DataFrame
    paper_table: pl.DataFrame | None
    training: Performance | None
    validation: Performance | None
    test: Performance | None
    pictures: Sequence[Image]
    gaps: Sequence[str]

    @property
    def results(self) -> dict[str, Performance]:
        """By the heading of their column, with the most telling first."""
        named = {"Test rows": self.test, "Validated": self.validation, "Training rows": self.training}
        return {name: result for name, result in named.items() if result is not None}


def describe(study: Study, title: str | None) -> Document:
    estimate = study.estimate
    summary = summarize(estimate, DEFAULT_LEVEL)
    account = [item for part in summary.parts if isinstance(part, Facts) for item in part.items]
    if study.sources:
        account.insert(0, ("File", listed((path.name for path in study.sources), 1)))
    tables, pictures = _Numbering("Table"), _Numbering("Figure")
    sections = [
        Section("Data and model", [Facts(account)]),
        Section("Notes", _notes(study)),
        Section("Odds ratios", [grid._replace(title=tables(grid.title)) for grid in _odds_ratios(study)]),
        Section("Performance", [grid._replace(title=tables(grid.title)) for grid in _performance(study)]),
        Section("Pictures", [image._replace(caption=pictures(image.caption)) for image in study.pictures]),
        Section("Method", [Paragraph(method_paragraph(estimate, study.validation, study.test))]),
    ]
    figures = {"Coefficients": study.coefficients}
    if study.paper_table is not None:
        figures["Odds ratios in full"] = study.paper_table
    byline = f"Written by oddsmith {version('oddsmith')} on {date.today()}"
    return Document(title or summary.title, byline, [section for section in sections if section.parts], figures)


@dataclass
class _Numbering:
    name: str
    count: int = 0

    def __call__(self, caption: str) -> str:
        self.count += 1
        return f"{self.name} {self.count}. {caption}"


def _notes(study: Study) -> list[Part]:
    results = [result for result in (study.validation, study.test) if result is not None]
    notes = [*(note.message for note in study.estimate.notes), *cautions(study.estimate)]
    if (rest := len(notes) - MOST_NOTES) > 0:
        notes[MOST_NOTES:] = [f"{rest:,} more notes are in to_dict()."]
    notes += [f"On {result.label}: {note.message}" for result in results for note in result.notes]
    return [Bullets("", items)] if (items := list(dict.fromkeys([*notes, *study.gaps]))) else []


def _odds_ratios(study: Study) -> Iterator[Grid]:
    if (table := study.paper_table) is not None and table.height:
        footer = "OR: odds ratio. CI: confidence interval. Unadjusted: each variable alone. Adjusted: the whole model."
        if (rest := table.height - MOST_PAPER_ROWS) > 0:
            footer += f" {rest:,} more rows are in paper_table() and in the Excel report."
        yield Grid(
            _PAPER_HEADER,
            analysis_grid("paper_table", table.head(MOST_PAPER_ROWS)).rows,
            "Unadjusted and adjusted odds ratios",
            footer,
        )
    for grid in odds_ratio_grids(study.estimate, DEFAULT_LEVEL):
        name = "Cuts" if grid.header[0] == "cut" else "Coefficients"
        header = [heading if heading == "p-value" else heading.capitalize() for heading in grid.header]
        yield grid._replace(header=header, title=f"{name}: {grid.title}" if grid.title else name)


def _performance(study: Study) -> Iterator[Grid]:
    if not (results := study.results):
        return
    best = next(iter(results.values()))
    rows = [["Rows scored", *(f"{result.n:,}" for result in results.values())]]
    if any(result.unscored for result in results.values()):
        rows.append(["Rows not scored", *(f"{sum(result.unscored.values()):,}" for result in results.values())])
    for key, name in FIGURE_NAMES.items():
        if key in best.figures:
            rows.append([name, *(shown(key, result[key]) for result in results.values())])
        if key == "auc" and any(math.isfinite(result["auc_low"]) for result in results.values()):
            rows.append(["AUC, 95% CI", *map(_auc_interval, results.values())])
        if key == "accuracy":
            majorities = (shown(key, result["majority_accuracy"]) for result in results.values())
            rows.append(["Accuracy of the majority class", *majorities])
    figures, *details = (part for part in performance_page(best).parts if isinstance(part, Grid))
    footer = f"{_explained(study)} {figures.footer}".strip()
    yield Grid(["Measure", *results], rows, "Discrimination, calibration and accuracy", footer)
    yield from details
    if best.positive in best.curves:
        yield _thresholds(best)


def _explained(study: Study) -> str:
    sentences = [f"Validated: on {study.validation.label}."] if study.validation else []
    if study.training:
        sentences.append("Figures on the training rows flatter the model, which has seen those rows.")
    thresholds = {name: result.threshold for name, result in study.results.items() if result.threshold is not None}
    if len(set(thresholds.values())) == 1:
        sentences.append(f"The event is predicted from a probability of {max(thresholds.values()):.3g}.")
    else:
        sentences += [f"{name}: the event is predicted from {value:.3g}." for name, value in thresholds.items()]
    return " ".join(sentences)


def _thresholds(result: Performance) -> Grid:
    names = {
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "ppv": "PPV",
        "npv": "NPV",
        "net_benefit": "Net benefit",
    }
    chosen = result.thresholds().filter(pl.col("threshold").round(2).is_in(_THRESHOLDS))
    rows = [[f"{row['threshold']:.2f}", *(shown(name, row[name]) for name in names)] for row in chosen.to_dicts()]
    footer = "PPV and NPV: positive and negative predictive value."
    return Grid(["Threshold", *names.values()], rows, f"Choice of a threshold, on {result.curves_label}", footer)


def _auc_interval(result: Performance) -> str:
    low, high = result["auc_low"], result["auc_high"]
    return f"{low:.3f} to {high:.3f}" if math.isfinite(low) else "-"
