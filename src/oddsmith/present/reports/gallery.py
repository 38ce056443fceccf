"""Which pictures a report shows, and their captions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from oddsmith.estimate import Estimate
from oddsmith.evaluation.results import Performance
from oddsmith.formulas import Numeric
from oddsmith.present.plots.odds import drawn_terms
from oddsmith.present.plots.style import png
from oddsmith.present.reports.document import Image

_MOST_EFFECTS = _MOST_FORESTS = 4
_LINES_OF_FOREST = 32
_DOTS_PER_INCH = 180


class Wanted(NamedTuple):
    kind: str
    options: dict[str, Any]
    caption: str

    def image(self, figure: Figure) -> Image:
        width, height = figure.get_size_inches()
        return Image(png(figure, _DOTS_PER_INCH), (width, height), self.caption)


def wanted_pictures(estimate: Estimate, result: Performance | None) -> Iterator[Wanted]:
    """`result` is the most telling performance that is known."""
    bounded = estimate.covariance is not None
    pages = _pages_of_terms(estimate)
    for number, terms in enumerate(pages[:_MOST_FORESTS], 1):
        part = f" (part {number} of {len(pages):,})" if len(pages) > 1 else ""
        rest = " The other parts are left out." if number == _MOST_FORESTS < len(pages) else ""
        yield Wanted("odds", {"terms": terms}, f"Odds ratios{', with 95% confidence intervals' * bounded}{part}.{rest}")
    for name in _most_curved(estimate)[:_MOST_EFFECTS]:
        band = ", with its 95% confidence band" * bounded
        caption = f"Predicted probability along {name}{band}. Other predictors are at their mean or commonest level."
        yield Wanted("effect", {"column": name}, caption)
    if result is not None:
        on, data = f"on {result.curves_label}.", {"data": result}
        yield Wanted("roc", data, f"ROC curve, {on}")
        yield Wanted("precision-recall", data, f"Precision against recall, {on}")
        yield Wanted("calibration", data, f"Calibration, {on} A model that is well calibrated follows the diagonal.")
        if result.positive is not None:
            yield Wanted(
                "decision", data, f"Decision curve, {on} The model helps where it lies above both other lines."
            )
    if estimate.penalty is not None:
        yield Wanted("path", {}, "Coefficients as the penalty weakens, on the training rows.")
    else:
        yield Wanted("influence", {}, "Influence of the training rows. They are numbered from 1, in the table's order.")


def _pages_of_terms(estimate: Estimate) -> list[list[str]]:
    """A long forest plot is cut into parts, which stay legible on paper."""
    blueprint = estimate.blueprint
    repeats = len(estimate.target.classes) - 1 if estimate.family == "multinomial" else 1
    sizes = {term.label: len(span) * repeats for term, span in zip(blueprint.terms, blueprint.spans, strict=True)}
    pages: list[list[str]] = []
    room = 0
    for label in drawn_terms(estimate):
        if sizes[label] > room:
            pages.append([])
            room = _LINES_OF_FOREST
        pages[-1].append(label)
        room -= sizes[label]
    return pages


def _most_curved(estimate: Estimate) -> list[str]:
    """The numeric predictors, led by those that one odds ratio cannot describe."""
    blueprint = estimate.blueprint
    curved = {
        name
        for term in blueprint.terms
        for name in term.columns
        if any(isinstance(part, Numeric) and part.label not in blueprint.numbers for part in term.parts)
    }
    varied = [name for name, number in blueprint.numbers.items() if not _is_flag(number.low, number.high)]
    return sorted(varied, key=lambda name: name not in curved)


def _is_flag(low: float, high: float) -> bool:
    return (low, high) == (0, 1) or low == high
