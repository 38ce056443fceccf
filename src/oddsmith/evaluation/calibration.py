"""Whether probabilities mean what they say: logistic fits of the outcome on the predicted log odds."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from oddsmith.engines import Engine, InMemory
from oddsmith.evaluation.ranking import NORMAL_95
from oddsmith.evaluation.scored import Chunk, Scored
from oddsmith.families import Binary, Block
from oddsmith.families.binary import expit
from oddsmith.formulas.expressions import Value
from oddsmith.formulas.numbers import Numbers
from oddsmith.formulas.splines import counted_quantiles, natural_basis
from oddsmith.matrices import Dense
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats
from oddsmith.solvers import EXACT, Budget, Likelihood, Solution, newton
from oddsmith.solvers.objective import NotFiniteError

_CURVE_POINTS = 100
_BINS, _WIDEST_BIN = 600, 0.04
_FAINT_RIDGE = 1e-3  # keeps the curve finite where the scores separate the classes


class _Chunked(Engine):
    """Blocks that are made anew in each pass."""

    def __init__(self, makers: Sequence[Callable[[], Block]]) -> None:
        self._makers = makers

    def collect[R](self, function: Callable[[Block], R]) -> list[R]:
        return parallel_map(lambda make: function(make()), self._makers)

    def map(self, function: Callable[[Block], Block]) -> Engine:
        return _Chunked([lambda make=make: function(make()) for make in self._makers])


def _line_block(chunk: Chunk) -> Block:
    scored = chunk()
    columns = np.ones((2, len(scored)))
    columns[1] = scored.scores
    return Block(Dense(columns.T), scored.y, scored.weights)


def _level_block(line: Block) -> Block:
    assert isinstance(line.X, Dense)
    return Block(Dense(line.X.values[:, :1]), line.y, line.weights, line.X.values[:, 1])


def _minimum(likelihood: Likelihood, starts: Sequence[Sequence[float]], tolerance: float) -> Solution | None:
    with np.errstate(all="ignore"):
        for start in starts:
            try:
                solution = newton(likelihood, np.array(start), EXACT, Budget(absolute=tolerance, steps=100))
            except NotFiniteError, np.linalg.LinAlgError:
                continue
            if solution.converged:
                return solution
    return None


def binned(scored: Scored) -> Scored:
    """Many rows as the means of narrow bins, which moves the calibration line by about 1e-5: enough for a resample."""
    scores, weights = scored.scores, scored.weights
    low = scores.min()
    width = (scores.max() - low) / (_BINS - 1)
    if len(scored) < 4 * _BINS or not 0 < width < _WIDEST_BIN:
        return scored
    cells = ((scores - low) / width).astype(np.intp) * 2 + scored.y
    sizes = np.bincount(cells, weights).astype(float)
    filled = np.flatnonzero(sizes)
    sums = np.bincount(cells, scores if weights is None else scores * weights)
    return Scored(sums[filled] / sizes[filled], filled % 2, sizes[filled])


def calibration_line(chunks: Sequence[Chunk], *, has_slope: bool, tolerance: float) -> tuple[float, float]:
    """The intercept with the slope held at 1, and the slope with the intercept free. Perfect are 0 and 1."""
    makers = [lambda chunk=chunk: _line_block(chunk) for chunk in chunks]
    engine = InMemory(makers[0]()) if len(makers) == 1 else _Chunked(makers)
    level = _minimum(Likelihood(engine.map(_level_block), Binary(), True), [[0.0]], tolerance)
    intercept = math.nan if level is None else float(level.parameters[0])
    # Far too bold a model has no curvature left at its own slope, so the second start is a flat line.
    starts = [[0.0 if level is None else intercept, 1.0], [0.0, 0.0]]
    line = _minimum(Likelihood(engine, Binary(), True), starts, tolerance) if has_slope else None
    return intercept, math.nan if line is None else float(line.parameters[1])


def smooth_curve(log_odds: Floats, others: Floats, events: Floats) -> pl.DataFrame:
    """The share of events as a natural spline of the log odds, fitted to narrow bins of rows, with its 95% band."""
    weights = others + events
    rarer = min(others.sum(), events.sum())
    shares = [0.1, 0.5, 0.9] if rarer < 100 else [0.05, 0.35, 0.65, 0.95]
    ends = float(log_odds.min()), float(log_odds.max())
    empty = pl.DataFrame(schema=dict.fromkeys(("predicted", "observed", "low", "high"), pl.Float64))
    if ends[1] - ends[0] < 1e-6:
        return empty
    knots = np.unique(counted_quantiles(log_odds, weights, shares).round(6)).tolist() if len(log_odds) > 4 else []
    basis = natural_basis(Value("x"), knots if len(knots) > 1 else ends)
    # Even steps in probability and in log odds, so that the curve is smooth on either axis.
    chances = np.linspace(expit(log_odds).min(), expit(log_odds).max(), _CURVE_POINTS // 2).clip(1e-300, 1 - 1e-16)
    grid = np.unique(
        np.append(np.linspace(*ends, _CURVE_POINTS // 2), np.log(chances / (1 - chances))[1:-1]).clip(*ends)
    )
    numbers = Numbers(pl.DataFrame({"x": np.append(log_odds, grid)}))
    columns = np.column_stack([numbers.product([function]) for function in basis])
    columns = np.column_stack([np.ones(len(columns)), columns - columns.mean(axis=0)])
    columns[:, 1] /= columns[:, 1].std()
    bins, points = np.split(columns, [len(log_odds)])
    block = Block(Dense(np.vstack([bins, bins])), np.repeat([0, 1], len(bins)), np.append(others, events))
    ridge = np.full(columns.shape[1], _FAINT_RIDGE)
    fit = _minimum(
        Likelihood(InMemory(block), Binary(), True, ridge), [[0.0] * len(ridge)], 1e-12 * float(weights.sum())
    )
    if fit is None or fit.last.inverse is None:
        return empty
    middle = points @ fit.parameters
    reach = NORMAL_95 * np.sqrt((fit.last.inverse.solve(points) * points).sum(axis=1))
    curves = {"predicted": grid, "observed": middle, "low": middle - reach, "high": middle + reach}
    return pl.DataFrame({name: expit(values) for name, values in curves.items()})


def wilson_bounds(shares: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    pull = NORMAL_95**2 / sizes
    middle = (shares + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return (middle - reach).clip(0, shares), (middle + reach).clip(shares, 1)
