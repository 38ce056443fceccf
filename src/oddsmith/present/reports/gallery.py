"""Which pictures a report shows, and their captions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from oddsmith.estimate import Estimate
from oddsmith.evaluation.results import Performance
from oddsmith.formulas import Numeric
from oddsmith.present.plots.style import png
from oddsmith.present.reports.document import Image

_MOST_EFFECTS = 4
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
    yield Wanted("odds", {}, f"Odds ratios from the model{', with 95% confidence intervals' * bounded}.")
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
        yield Wanted("influence", {}, "Influence of the training rows. Rows count from 1 below the file's header.")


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
