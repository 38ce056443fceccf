"""A model's pictures."""

from collections.abc import Mapping, Sequence
from typing import Any
lazy import inspect
lazy from annotationlib import Format

from msgspec.structs import replace
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from oddsmith.errors import OddsmithError
from oddsmith.inference.wald import DEFAULT_LEVEL, check_level
from oddsmith.model.evaluating import Evaluating
from oddsmith.model.inferring import Inferring
lazy from oddsmith.evaluation.results import Performance
lazy from oddsmith.fitting.histories import penalty_path, solver_trace
lazy from oddsmith.fitting.options import refuse_unknown
lazy from oddsmith.fitting.rows import Rows
lazy from oddsmith.fitting.slices import typical_slice
lazy from oddsmith.present.plots.boundary import draw_boundary
lazy from oddsmith.present.plots.effect import draw_effect
lazy from oddsmith.present.plots.histories import draw_path, draw_trace
lazy from oddsmith.present.plots.influence import draw_influence
lazy from oddsmith.present.plots.odds import draw_odds
lazy from oddsmith.present.plots.performance import draw_calibration, draw_decision, draw_precision_recall, draw_roc
lazy from oddsmith.present.plots.style import figure_of
lazy from oddsmith.tables import Data

KINDS = (
    "odds",
    "effect",
    "roc",
    "precision-recall",
    "calibration",
    "decision",
    "influence",
    "path",
    "trace",
    "boundary",
)


class Picturing(Evaluating, Inferring):
    def plot(self, kind: str = "odds", *arguments: Any, ax: Axes | None = None, **options: Any) -> Figure:
        """Draw a picture on `ax`, or in a new figure, and give the figure. docs/plots-and-reports.md has the options.

        odds                                          terms, per, ci, level
        effect                                        column, by, at, level
        boundary                                      x, y, at, threshold
        roc, precision-recall, calibration, decision  data (new rows or a result; else the training rows), label
        path                                          penalty
        influence, trace
        """
        refuse_unknown([str(kind)], KINDS, "kind")
        draw = getattr(self, f"_plot_{kind.replace('-', '_')}")
        signature = inspect.signature(draw, annotation_format=Format.STRING)
        names = list(signature.parameters)[1:]
        try:
            signature.bind(ax, *arguments, **options)
        except TypeError as error:
            raise OddsmithError(f'plot("{kind}"): {error}. It takes {", ".join([*names, "ax"])}.') from None
        return figure_of(draw(ax, *arguments, **options))

    @property
    def _rows_at_hand(self) -> Rows | None:
        """The training rows, for the pictures that can do without them."""
        return self._training.rows if self._training is not None and self._training.in_memory else None

    def _performance(self, data: Data | Performance | None) -> Performance:
        return data if isinstance(data, Performance) else self.evaluate(data)

    def _plot_odds(
        self,
        ax: Axes | None,
        terms: Sequence[str] | None = None,
        per: Mapping[str, float] | None = None,
        ci: str | None = None,
        level: float = DEFAULT_LEVEL,
    ) -> Axes:
        check_level(level)
        estimate = replace(self._estimate, profile=self._profile(ci, level))
        return draw_odds(estimate, ax, level, terms, {} if per is None else per)

    def _plot_effect(
        self,
        ax: Axes | None,
        column: str | None = None,
        by: str | None = None,
        at: Mapping[str, object] | None = None,
        level: float = DEFAULT_LEVEL,
    ) -> Axes:
        held = typical_slice(self._estimate, self._rows_at_hand, at)
        return draw_effect(held, self._rows_at_hand, column, by, level, ax)

    def _plot_boundary(
        self,
        ax: Axes | None,
        x: str | None = None,
        y: str | None = None,
        at: Mapping[str, object] | None = None,
        threshold: float = 0.5,
    ) -> Axes:
        held = typical_slice(self._estimate, self._rows_at_hand, at)
        return draw_boundary(held, self._rows_at_hand, x, y, threshold, ax)

    def _plot_roc(self, ax: Axes | None, data: Data | Performance | None = None, label: object = None) -> Axes:
        return draw_roc(self._performance(data), label, ax)

    def _plot_precision_recall(
        self, ax: Axes | None, data: Data | Performance | None = None, label: object = None
    ) -> Axes:
        return draw_precision_recall(self._performance(data), label, ax)

    def _plot_calibration(self, ax: Axes | None, data: Data | Performance | None = None, label: object = None) -> Axes:
        return draw_calibration(self._performance(data), label, ax)

    def _plot_decision(self, ax: Axes | None, data: Data | Performance | None = None, label: object = None) -> Axes:
        return draw_decision(self._performance(data), label, ax)

    def _plot_influence(self, ax: Axes | None) -> Axes:
        return draw_influence(self.influence(), ax)

    def _plot_path(self, ax: Axes | None, penalty: str | None = None) -> Axes:
        training = self._need_rows("The path of a penalty")
        return draw_path(penalty_path(self._estimate, training, penalty), training.optimum.tuning, ax)

    def _plot_trace(self, ax: Axes | None) -> Axes:
        return draw_trace(solver_trace(self._need_training("The solver's trace")), ax)
