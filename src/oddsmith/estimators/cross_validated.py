"""The drop-in for scikit-learn's LogisticRegressionCV."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import process_routing

from oddsmith.errors import OddsmithError
from oddsmith.estimation.arrays import DEFAULT_TOL, ArrayProblem, Effort
from oddsmith.estimation.tuning import FOLDS, reweighted
from oddsmith.estimators.inputs import Inputs
from oddsmith.estimators.path import checked_alphas
from oddsmith.estimators.scoring import LOG_LOSS, Judge, fold_weights
from oddsmith.estimators.shared import Shared, is_given
from oddsmith.parallel import in_rounds
from oddsmith.records import Floats, Integers

_MOST_WIDENINGS = 8
_WORTH_WIDENING = 1e-4  # gain in score over the grid's last step


@dataclass(frozen=True)
class _Grid:
    """Arrays indexed by fold, l1_ratio and alpha."""

    alphas: Floats
    scores: Floats
    parameters: Floats
    iterations: Integers
    converged: NDArray[np.bool_]

    def joined(self, later: _Grid) -> _Grid:
        return _Grid(
            np.append(self.alphas, later.alphas),
            np.concatenate([self.scores, later.scores], axis=2),
            np.concatenate([self.parameters, later.parameters], axis=2),
            np.concatenate([self.iterations, later.iterations], axis=2),
            np.concatenate([self.converged, later.converged], axis=2),
        )


@dataclass(frozen=True)
class _Search:
    judge: Judge
    folds: list[tuple[Integers, Integers]]
    l1_ratios: Floats
    effort: Effort

    @property
    def _precision(self) -> type[np.floating[Any]]:
        """The paths can be larger than a sparse X, and single precision holds more digits than their gap leaves."""
        rough = self.effort.tol >= DEFAULT_TOL and self.judge.problem.is_wide_and_sparse
        return np.float32 if rough else np.float64

    def over(self, alphas: Floats, starts: Floats | None = None) -> _Grid:
        problem, shape = self.judge.problem, (len(self.folds), len(self.l1_ratios), len(alphas))
        parameters = np.empty((*shape, problem.likelihood.size), self._precision)
        grid = _Grid(alphas, np.empty(shape), parameters, np.empty(shape, np.int32), np.empty(shape, bool))

        def solve_fold(fold: int) -> None:
            likelihood = reweighted(problem.likelihood, fold_weights(self.judge.inputs, self.folds[fold][0]))
            for index, ratio in enumerate(self.l1_ratios):
                start = None if starts is None else starts[fold, index].astype(float)
                for place, solution in problem.path(alphas, ratio, self.effort, start, likelihood):
                    grid.parameters[fold, index, place] = solution.parameters
                    grid.iterations[fold, index, place] = solution.iterations
                    grid.converged[fold, index, place] = solution.converged

        # Sparse passes are too short to share out well, and a ridge's need little memory.
        together = not (problem.likelihood.engine.pilot.X.is_dense or self.l1_ratios.any())
        in_rounds(solve_fold, range(len(self.folds)), together=together)
        for fold, index in np.ndindex(shape[:2]):
            points = grid.parameters[fold, index].astype(float, copy=False)
            grid.scores[fold, index] = self.judge.scores(points, alphas, *self.folds[fold])
        return grid

    def widened(self, grid: _Grid) -> _Grid:
        """Go on past whichever end is best, for as long as the score still rises."""
        for _ in range(_MOST_WIDENINGS if len(grid.alphas) > 1 else 0):
            means = grid.scores.mean(axis=0).max(axis=0)
            edge, inner = (0, 1) if means.argmax() == 0 else (-1, -2)
            if means[edge] < means.max() or means[edge] - means[inner] < _WORTH_WIDENING:
                break
            beyond = self.over(np.array([grid.alphas[edge] ** 2 / grid.alphas[inner]]), grid.parameters[:, :, edge])
            grid = grid.joined(beyond) if edge else beyond.joined(grid)
        return grid


class LogisticRegressionCV(Shared, linear_model.LogisticRegressionCV):  # type: ignore[misc]
    """`LogisticRegression` with alpha, and l1_ratio, chosen by cross-validation on warm-started paths.

    It has the parameters and attributes of scikit-learn's class. Folds are scored by log loss unless `scoring` says
    otherwise. Under log loss, the default grid of alphas is widened while its best value lies at an edge.
    """

    def _alphas(self) -> tuple[Floats, bool]:
        """The grid, and whether it is the default one."""
        default = isinstance(self.alphas, Integral) and self.alphas == 10
        if is_given(self.Cs) and not default:
            raise OddsmithError("You must set either 'alphas' or their inverses 'Cs', but not both.")
        given = self.Cs if is_given(self.Cs) else self.alphas
        if isinstance(given, Integral):
            return np.logspace(4, -4, int(given)), given == 10
        return checked_alphas(given, inverses=is_given(self.Cs)), False

    def _ratios(self) -> Floats:
        ratios = np.array(self.l1_ratios, float)
        if ratios.ndim != 1 or not len(ratios) or not ((ratios >= 0) & (ratios <= 1)).all():
            raise OddsmithError(
                f"l1_ratios must be an array-like of numbers between 0 and 1; got l1_ratios={self.l1_ratios}"
            )
        return ratios

    def _routed(self, weights: Floats | None, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The metadata for the splitter and for the scorer."""
        if sklearn.get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=weights, **params)
            return routed.splitter.split, routed.scorer.score
        self._refuse(params)
        return {}, {} if weights is None else {"sample_weight": weights}

    def _folds(self, inputs: Inputs, y: Any, metadata: dict[str, Any]) -> list[tuple[Integers, Integers]]:
        cv = int(np.clip(np.bincount(inputs.block.y).max(), 2, FOLDS)) if self.cv is None else self.cv
        folds = list(check_cv(cv, y, classifier=True).split(inputs.X, inputs.block.y, **metadata))
        if not folds:
            raise OddsmithError("cv gave no folds. A generator of splits serves only one fit: make it a list.")
        for number, (training, held) in enumerate(folds, 1):
            if not (len(training) and len(held) and fold_weights(inputs, training).any()):
                raise OddsmithError(f"Fold {number} of cv needs held-out rows, and training rows with some weight.")
        return folds

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty on X and y and, with `refit`, fit all rows with it."""
        inputs = self._read(X, y, sample_weight)
        inputs.check_finite(self)  # a row may be in no fold's training rows
        (alphas, default), ratios = self._alphas(), self._ratios()
        for_splitter, for_scorer = self._routed(inputs.block.weights, params)
        folds = self._folds(inputs, y, for_splitter)
        with inputs.solving(self):
            problem = ArrayProblem(inputs.block, len(inputs.classes), self.fit_intercept)
            search = _Search(Judge(problem, inputs, self.scoring, for_scorer), folds, ratios, self._effort(path=True))
            grid = search.over(alphas)
            if default and self.scoring in LOG_LOSS:
                grid = search.widened(grid)
            if failed := np.count_nonzero(~grid.converged):
                message = f"{failed} of the folds' {grid.converged.size} fits failed to converge. Increase max_iter."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            # Ties go to the alpha that comes first.
            scores = grid.scores.swapaxes(1, 2).reshape(len(folds), -1)
            best = np.full(len(folds), scores.sum(axis=0).argmax()) if self.refit else scores.argmax(axis=1)
            alpha_places, ratio_places = np.divmod(best, len(ratios))
            parameters = grid.parameters[np.arange(len(folds)), ratio_places, alpha_places].mean(axis=0, dtype=float)
            chosen = slice(1 if self.refit else None)
            alphas = grid.alphas[alpha_places[chosen]]
            # The folds' choices are averaged on the scale that they were given on.
            self.alpha_ = float(1 / np.mean(1 / alphas) if is_given(self.Cs) and not self.refit else alphas.mean())
            self.l1_ratio_ = float(ratios[ratio_places[chosen]].mean())
            if self.refit:
                solution = problem.solve(self.alpha_, self.l1_ratio_, self._effort(), parameters)
                self._warn_of(problem, solution, self.alpha_)
                parameters = solution.parameters
            self._C_, self._Cs_ = float(np.divide(1, self.alpha_)), 1 / grid.alphas
        self._keep(*problem.to_raw(parameters), inputs)
        self._describe(problem, grid, ratios, inputs.dtype)
        return self

    def _describe(self, problem: ArrayProblem, grid: _Grid, ratios: Floats, dtype: Any) -> None:
        # The paths are turned into raw units where they lie, to spare a copy.
        paths = problem.likelihood.family.split(grid.parameters)[0]
        for point in np.ndindex(grid.scores.shape):
            coefficients, intercepts = problem.to_raw(grid.parameters[point])
            paths[point] = np.column_stack([coefficients, intercepts]) if self.fit_intercept else coefficients
        self.alphas_, self.l1_ratios_ = grid.alphas, ratios.astype(dtype)
        self.scores_: Any = grid.scores.astype(dtype)
        self.coefs_paths_: Any = paths if dtype is np.float64 else paths.astype(dtype, copy=False)
        self.n_iter_ = np.minimum(grid.iterations, self.max_iter)
        if is_given(self.use_legacy_attributes) and self.use_legacy_attributes:
            labels = self.classes_[-paths.shape[3] :]
            self.scores_ = dict.fromkeys(labels, self.scores_.swapaxes(1, 2))
            self.coefs_paths_ = dict(zip(labels, self.coefs_paths_.transpose(3, 0, 2, 1, 4), strict=True))
            self.n_iter_ = self.n_iter_.swapaxes(1, 2)[None]
            for name in ("alpha_", "l1_ratio_", "_C_"):
                setattr(self, name, np.full(len(labels), getattr(self, name)))

    @property
    def C_(self) -> Any:
        """1 / `alpha_`."""
        return self._C_

    @property
    def Cs_(self) -> Any:
        """1 / `alphas_`."""
        return self._Cs_
