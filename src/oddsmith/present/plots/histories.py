"""Pictures of how a fit came about: the path of a penalty and the solver's trace."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, MaxNLocator

from oddsmith.estimation.tuning import Tuning
from oddsmith.fitting.histories import PenaltyPath
from oddsmith.present.plots.labels import shortened
from oddsmith.present.plots.style import BLUE, COLOURS, GREY, INK, drawing, legend, line_style, panels
from oddsmith.solvers import Trace

_MOST_NAMED = 2 * len(COLOURS)
_MOST_MARKED_STEPS = 40
_LONGEST_NAME = 40


def draw_path(path: PenaltyPath, tuning: Tuning | None, ax: Axes | None) -> Axes:
    """In a figure of its own, a cross-validated penalty gets a second panel with the held-out loss."""
    width = 5.8 + 0.06 * min(_LONGEST_NAME, max(map(len, path.names)))
    if ax is not None or tuning is None or path.fitted is None:
        with drawing(ax, (width, 4.0)) as ax:
            _coefficients(ax, path)
            ax.set_xlabel(_penalty_name(path))
        return ax
    with panels(1, 2, (width, 2.7), sharex=True, height_ratios=[2, 1]) as (ax, below):
        _coefficients(ax, path)
        strengths = tuning.strengths[:, int(path.penalty == "l2")]
        inside = (strengths >= path.strengths.min()) & (strengths <= path.strengths.max() * 1.001)
        below.plot(strengths[inside], tuning.losses[inside], ".-", color=BLUE)
        below.axvline(path.fitted, color=INK, linestyle=":", linewidth=1)
        below.set(xlabel=_penalty_name(path), ylabel="Held-out log loss")
    return ax


def draw_trace(trace: Trace, ax: Axes | None) -> Axes:
    """In a figure of its own, the gradient's norm gets a second panel."""
    if ax is not None:
        with drawing(ax):
            _steps(ax, trace.log_likelihood, "Log-likelihood")
        return ax
    with panels(2, size=(3.6, 3.2)) as (ax, right):
        _steps(ax, trace.log_likelihood, "Log-likelihood")
        _steps(right, trace.gradient_norm, "Norm of the gradient")
        if max(trace.gradient_norm) > 0:
            right.set_yscale("log", nonpositive="mask")
    return ax


def _penalty_name(path: PenaltyPath) -> str:
    return f"{'Lasso' if path.penalty == 'l1' else 'Ridge'} penalty, {path.penalty} (log scale)"


def _coefficients(ax: Axes, path: PenaltyPath) -> None:
    sizes = abs(path.coefficients).mean(axis=0)
    order = np.argsort(-sizes, kind="stable")
    named, others = order[:_MOST_NAMED], order[_MOST_NAMED:]
    ax.set_xscale("log")
    ax.axhline(0, color=GREY, linewidth=0.8)
    handles = [
        ax.plot(path.strengths, path.coefficients[:, column], linewidth=1.5, **line_style(rank))[0]
        for rank, column in enumerate(named)
    ]
    labels = [shortened(path.names[column], _LONGEST_NAME) for column in named]
    if len(others):
        curves = [np.column_stack([path.strengths, path.coefficients[:, column]]) for column in others if sizes[column]]
        ax.add_collection(LineCollection(curves, color=GREY, linewidth=0.5, alpha=0.5, zorder=1))
        handles += ax.plot([], [], color=GREY, linewidth=0.5)
        labels.append(f"{len(others):,} others")
    if path.fitted is not None:
        handles.append(ax.axvline(path.fitted, color=INK, linestyle=":", linewidth=1))
        labels.append(f"This model, {path.fitted:.3g}")
    ax.set_xlim(float(path.strengths.max()), float(path.strengths.min()))
    if path.strengths.max() < 300 * path.strengths.min():
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.set_ylabel("Coefficient (numbers per SD)")
    legend(ax, handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def _steps(ax: Axes, values: list[float], name: str) -> None:
    ax.plot(values, color=BLUE, marker="o" if len(values) <= _MOST_MARKED_STEPS else "", markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(xlabel="Step", ylabel=name)
