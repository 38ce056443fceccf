"""Classes drawn from Gaussians with one covariance, for which the logistic model is exactly right."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
lazy from scipy.spatial.distance import pdist

from oddsmith.errors import OddsmithError
from oddsmith.estimate import INTERCEPT
from oddsmith.present.summary_page import Facts, Grid, Page
from oddsmith.records import Floats

TARGET = "y"
MOST_CELLS = 500_000_000
MOST_COLUMNS = 10_000
MOST_CLASSES = 50
_SMALLEST, _LARGEST = 1e-100, 1e100  # of a length, so that its square is still a float


@dataclass(frozen=True, eq=False)
class Population:
    """Every pair of columns has the same `correlation` within a class."""

    means: Floats
    """A row per class."""
    sigma: Floats
    """Each column's standard deviation within a class."""
    priors: Floats
    correlation: float = 0.0

    @property
    def names(self) -> list[str]:
        return [f"x{j + 1}" for j in range(len(self.sigma))]

    @property
    def weights(self) -> pl.DataFrame:
        """The true coefficients by Bayes' rule, in the layout of `Model.coefficients()`."""
        slopes = self._slopes()
        intercepts = np.log(self.priors[1:] / self.priors[0]) - (slopes * (self.means[1:] + self.means[0])).sum(1) / 2
        terms = [INTERCEPT, *self.names]
        table = pl.DataFrame(
            {
                "class": [str(label) for label in range(1, len(self.means)) for _ in terms],
                "term": terms * len(slopes),
                "weight": np.column_stack([intercepts, slopes]).ravel(),
            }
        )
        return table if len(slopes) > 1 else table.drop("class")

    @property
    def best_accuracy(self) -> float | None:
        """That of the true weights, which no rule can beat. It has no closed form beyond two classes."""
        if len(self.means) > 2:
            return None
        mahalanobis = math.sqrt(self._slopes()[0] @ (self.means[1] - self.means[0]))
        if not mahalanobis:
            return float(self.priors.max())
        first, second = self.priors.tolist()
        shift, cdf = math.log(first / second) / mahalanobis, NormalDist().cdf
        return float(first * cdf(mahalanobis / 2 + shift) + second * cdf(mahalanobis / 2 - shift))

    def at_distance(self, distance: float) -> Population:
        """The means moved from or towards their centre, until pairs of them lie this far apart on average."""
        centre = self.means.mean(axis=0)
        return replace(self, means=centre + (self.means - centre) * distance / pdist(self.means).mean())

    def draw(self, rows: int, random: np.random.Generator) -> pl.DataFrame:
        labels = random.choice(len(self.priors), rows, p=self.priors)
        values = self._correlate(random.standard_normal((rows, len(self.sigma))), 0.5)
        values *= self.sigma
        values += self.means[labels]
        return pl.DataFrame(values, self.names, orient="row").with_columns(pl.Series(TARGET, labels))

    def _slopes(self) -> Floats:
        return self._correlate((self.means[1:] - self.means[0]) / self.sigma, -1) / self.sigma

    def _correlate(self, rows: Floats, power: float) -> Floats:
        """Rows times a power of the correlation matrix, which has one eigenvalue along (1, ..., 1) and one across."""
        if not self.correlation:
            return rows
        along, across = 1 + (len(self.sigma) - 1) * self.correlation, 1 - self.correlation
        level = rows.mean(axis=1, keepdims=True)
        return np.asarray(along**power * level + across**power * (rows - level))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Two tables with the columns x1, x2, ... and y, whose classes are 0, 1, ...; and the truth behind them."""

    train: pl.DataFrame
    test: pl.DataFrame
    population: Population

    @property
    def weights(self) -> pl.DataFrame:
        return self.population.weights

    @property
    def best_accuracy(self) -> float | None:
        return self.population.best_accuracy

    def to_dict(self) -> dict[str, Any]:
        population = self.population
        return {
            "rows": self.train.height,
            "test_rows": self.test.height,
            "means": population.means.tolist(),
            "sigma": population.sigma.tolist(),
            "priors": population.priors.tolist(),
            "correlation": population.correlation,
            "weights": self.weights.to_dicts(),
            "best_accuracy": self.best_accuracy,
        }

    def __repr__(self) -> str:
        weights, best = self.weights, self.best_accuracy
        facts = [
            ("Rows", f"{self.train.height:,} to train on and {self.test.height:,} to test on"),
            ("Best possible accuracy", "no closed form beyond two classes" if best is None else f"{best:.2%}"),
        ]
        cells = [[*labels, f"{weight:.4f}"] for *labels, weight in weights.iter_rows()]
        title = f"{len(self.population.priors)} simulated Gaussian classes"
        return repr(Page(title, [Facts(facts), Grid(weights.columns, cells, "True weights, against class 0")]))


def simulate(
    rows: int = 1000,
    *,
    test_rows: int = 500,
    columns: int = 5,
    classes: int = 2,
    sigma: float | Sequence[float] = 0.5,
    distance: float | None = None,
    priors: Sequence[float] | None = None,
    correlation: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Draw each class's means uniformly from (0, 1), and then rows around them.

    `sigma` is one deviation or one per column. `distance` moves the means that far apart. `priors` are the classes'
    shares, in any unit. A seed gives the same means whatever the rows, and the same `train` whatever `test_rows`.
    """
    require_whole("rows", rows, 1, MOST_CELLS)
    require_whole("test_rows", test_rows, 0, MOST_CELLS)
    require_whole("columns", columns, 1, MOST_COLUMNS)
    require_whole("classes", classes, 2, MOST_CLASSES)
    require_whole("seed", seed, 0, 2**64)
    if (rows + test_rows) * (columns + 1) > MOST_CELLS:
        raise OddsmithError(f"The simulator draws at most {MOST_CELLS:,} cells. Ask for fewer rows or columns.")
    lowest = -1 / max(columns - 1, 1)
    if not (isinstance(correlation, int | float | np.floating) and lowest < correlation < 1):
        raise OddsmithError(f"correlation must lie above {lowest:.3g} and below 1, not {correlation!r}.")
    if distance is not None and not (
        isinstance(distance, int | float | np.integer | np.floating) and 0 <= distance < _LARGEST
    ):
        raise OddsmithError(f"distance must be a number from 0 up, not {distance!r}.")
    shares = _positive("priors", 1.0 if priors is None else priors, classes, "class")
    random = np.random.default_rng(seed)
    means, deviations = random.random((classes, columns)), _positive("sigma", sigma, columns, "column")
    population = Population(means, deviations, shares / shares.sum(), float(correlation))
    if distance is not None:
        population = population.at_distance(distance)
    return Simulation(population.draw(rows, random), population.draw(test_rows, random), population)


def require_whole(name: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise OddsmithError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def _positive(name: str, given: float | Sequence[float], count: int, unit: str) -> Floats:
    try:
        values = np.array(given, float) if np.ndim(given) else np.full(count, given, float)
    except TypeError, ValueError:
        values = np.empty(0)
    if values.shape != (count,) or not ((values > _SMALLEST) & (values < _LARGEST)).all():
        raise OddsmithError(f"{name} must be above 0, with one number for each {unit} ({count}), not {given!r}.")
    return values
