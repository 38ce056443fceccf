"""The summary's tables of odds ratios, kept to a length that a person can read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from oddsmith.estimate import INTERCEPT, Estimate
from oddsmith.formulas import Indicators, Numeric
from oddsmith.inference.table import coefficient_figures
from oddsmith.inference.wald import joint_test
from oddsmith.present.summary_page import Grid
from oddsmith.records import Floats

MAX_ROWS = 90
MAX_ROWS_OF_TERM = 25
MAX_CLASSES = 6
WHOLE_TABLE = "coefficients() and --json have them all"

type Row = list[str]


def odds_ratio_grids(estimate: Estimate, level: float) -> list[Grid]:
    """One table or, for a multinomial model, one per class; an ordinal model's cuts get their own."""
    table = _Table(estimate, coefficient_figures(estimate, level, estimate.profile), level)
    width = estimate.has_intercept + estimate.blueprint.width
    classes = estimate.target.classes
    if estimate.family == "ordinal":
        return [table.grid(0, MAX_ROWS), table.cuts(width)]
    if estimate.family != "multinomial":
        return [table.grid(0, MAX_ROWS)]
    shown = range(1, min(len(classes), MAX_CLASSES + 1))
    grids = [
        table.grid((k - estimate.first_estimated_class) * width, MAX_ROWS // len(shown))._replace(
            title=f'"{classes[k]}" against "{classes[0]}"'
        )
        for k in shown
    ]
    if rest := len(classes) - shown.stop:
        grids[-1] = grids[-1]._replace(footer=f"{rest:,} more classes are not shown; {WHOLE_TABLE}.")
    return grids


def figure(value: float) -> str:
    """Three significant digits, without an exponent where that is easy to read."""
    if not math.isfinite(value):
        return "–"
    if value and not 1e-3 <= abs(value) < 1e6:
        return f"{value:.2e}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z#.3g}".removesuffix(".")


def ratio(value: float) -> str:
    """Like `figure`, with the further digits that tell a ratio near 1 from 1 itself."""
    if value == math.inf:
        return ">1e+308"
    if value == 0:
        return "<1e-308"
    if 0 < abs(value - 1) < 0.1:
        return f"{value:.{min(9, max(3, 1 - math.floor(math.log10(abs(value - 1)))))}f}"
    return figure(value)


def p_value(value: float) -> str:
    return "–" if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


@dataclass(frozen=True)
class _Table:
    estimate: Estimate
    figures: dict[str, Floats]
    level: float

    @property
    def header(self) -> Row:
        if self.estimate.covariance is None:
            return ["term", "odds ratio", "coefficient"]
        return ["term", "odds ratio", f"{100 * self.level:g}% interval", "p-value", "coefficient", "std. error"]

    def grid(self, start: int, limit: int) -> Grid:
        """The linear predictor whose parameters begin at position `start`."""
        estimate, blueprint = self.estimate, self.estimate.blueprint
        first_slope = start + estimate.has_intercept
        terms = [index for index, span in enumerate(blueprint.spans) if span]
        remarks = []
        if estimate.penalty is not None and estimate.penalty.l1 and blueprint.width > MAX_ROWS_OF_TERM:
            ratios = self.figures["odds_ratio"][first_slope:]
            alive = [index for index in terms if (ratios[blueprint.spans[index]] != 1).any()]
            remarks += [f"{len(terms) - len(alive):,} terms that the penalty set to zero"] * (len(alive) < len(terms))
            terms = alive
        rows = [self._row(f"{INTERCEPT} (baseline odds)", start)] if estimate.has_intercept else []
        for count, index in enumerate(terms):
            if len(rows) >= limit:
                remarks.append(f"{len(terms) - count:,} more terms")
                break
            rows += self._term(index, first_slope, min(MAX_ROWS_OF_TERM, limit))
        return Grid(self.header, rows, footer=f"Not shown: {' and '.join(remarks)}; {WHOLE_TABLE}." if remarks else "")

    def cuts(self, start: int) -> Grid:
        names = self.estimate.parameters.names
        columns = ["estimate"] if self.estimate.covariance is None else ["estimate", "std_error"]
        rows = [[names[k], *(figure(self.figures[name][k]) for name in columns)] for k in range(start, len(names))]
        footer = (
            f"{rest:,} more cuts are not shown; {WHOLE_TABLE}." if (rest := len(rows) - MAX_ROWS_OF_TERM) > 0 else ""
        )
        return Grid(["cut", "log odds", "std. error"][: 1 + len(columns)], rows[:MAX_ROWS_OF_TERM], footer=footer)

    def _term(self, index: int, first_slope: int, limit: int) -> list[Row]:
        blueprint = self.estimate.blueprint
        term, span = blueprint.terms[index], blueprint.spans[index]
        if any(isinstance(part, Numeric) and part.spline for part in term.parts):
            return [self._curve(term.label, [first_slope + column for column in span])]
        rows = list(islice(self._coefficients(index, first_slope), limit + 1))
        if len(rows) <= limit:
            return rows
        return [*rows[: limit // 2], [f"{term.label} …", f"{len(span):,} coefficients; {WHOLE_TABLE}"]]

    def _coefficients(self, index: int, first_slope: int) -> Iterator[Row]:
        blueprint = self.estimate.blueprint
        reference = None
        match blueprint.terms[index].parts:
            case [Indicators(label, full)] if not full or blueprint.penalized:
                factor = blueprint.factors[label]
                reference = f"{label}[{factor.levels[factor.reference]}]"
                if not full:
                    yield [reference, "reference", *[""] * (len(self.header) - 2)]
        for column in blueprint.spans[index]:
            row = self._row(blueprint.names[column], first_slope + column)
            yield [row[0], "reference", *row[2:]] if row[0] == reference else row

    def _row(self, name: str, position: int) -> Row:
        at = {column: float(values[position]) for column, values in self.figures.items()}
        if self.estimate.covariance is None:
            return [name, ratio(at["odds_ratio"]), figure(at["estimate"])]
        interval = f"{ratio(at['odds_ratio_low'])} to {ratio(at['odds_ratio_high'])}"
        tested = [interval, p_value(at["p_value"]), figure(at["estimate"]), figure(at["std_error"])]
        return [name, ratio(at["odds_ratio"]), *tested]

    def _curve(self, label: str, positions: Sequence[int]) -> Row:
        covariance = self.estimate.covariance
        remark = f"a curve of {len(positions)} coefficients"
        # Wald's test says nothing about a separated term.
        if covariance is not None and set(positions).isdisjoint(self.estimate.unbounded):
            block = covariance.matrix[np.ix_(positions, positions)]
            _, p = joint_test(self.figures["estimate"][positions], block, covariance.degrees_of_freedom)
            remark += f"; joint Wald p-value {p_value(p)}"
        return [label, remark]
