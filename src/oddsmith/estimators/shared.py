"""What both estimators add to scikit-learn's classes, from which they inherit parameters and attributes."""

import inspect
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils._param_validation import validate_parameter_constraints
from sklearn.utils.validation import check_is_fitted, validate_data

from oddsmith.errors import OddsmithError, OddsmithWarning
from oddsmith.estimation.arrays import ArrayProblem, Effort
from oddsmith.estimators.frames import frame_matrix
from oddsmith.estimators.inputs import Inputs, read_inputs
from oddsmith.records import Floats
from oddsmith.solvers import Solution
lazy from oddsmith.export.onnx import array_to_onnx

if TYPE_CHECKING:
    from onnx import ModelProto

_DEFAULT_STEPS = 100


@cache
def _defaults(constructor: Any) -> list[tuple[str, Any]]:
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    return [(each.name, each.default) for each in parameters if each.kind is not each.VAR_KEYWORD]


def is_given(value: Any) -> bool:
    """Whether a parameter that scikit-learn is retiring was set."""
    return not (isinstance(value, str) and value == "deprecated")


class Shared(LogisticRegression):  # type: ignore[misc]
    def _read(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        # Checking only what differs from the defaults spares a small fit a quarter of its time.
        given = {
            name: value
            for name, default in _defaults(type(self).__init__)
            if type(value := getattr(self, name)) is not type(default) or value != default
        }
        validate_parameter_constraints(self._parameter_constraints, given, type(self).__name__)
        if y is None:
            raise OddsmithError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        inputs = read_inputs(X, y, sample_weight, self.class_weight, self)
        if type(X) is np.ndarray:
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)
        self.classes_, self.categories_, self.solver_ = inputs.classes, inputs.categories, self.solver
        return inputs

    def _refuse(self, params: dict[str, Any]) -> None:
        if params:
            raise OddsmithError(
                f"{type(self).__name__}.fit cannot use {', '.join(params)}. Passing metadata on is only supported if "
                "enable_metadata_routing=True, and only to LogisticRegressionCV's splitter and scorer."
            )

    def _effort(self, *, path: bool = False) -> Effort:
        # Our steps are not those of the solver that max_iter was chosen for, so only a small one is a limit.
        return Effort(self.tol, self.max_iter if self.max_iter < _DEFAULT_STEPS else max(self.max_iter, 1000), path)

    def _keep(self, coefficients: Floats, intercepts: Floats, inputs: Inputs) -> None:
        self.coef_, self.intercept_ = coefficients.astype(inputs.dtype), intercepts.astype(inputs.dtype)

    def _coefficients(self) -> Floats:
        """`coef_` as an array, also after `sparsify`."""
        stored: Any = self.coef_
        return np.asarray(stored if isinstance(stored, np.ndarray) else stored.toarray())

    def _warn_of(self, problem: ArrayProblem, solution: Solution, alpha: float) -> None:
        if not alpha and self.max_iter >= _DEFAULT_STEPS and problem.is_separated(solution):
            message = (
                "The classes are separated, so without a penalty there is no finite optimum and the coefficients' "
                "sizes mean nothing. Set alpha above 0, or use oddsmith.fit for Firth's estimate."
            )
        elif not solution.converged:
            message = f"The fit failed to converge after {solution.iterations} iteration(s). Increase max_iter."
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class, or with more classes a score for each."""
        check_is_fitted(self)
        if not getattr(self, "categories_", None):
            plain: Floats = super().decision_function(X)
            return plain
        validate_data(self, X, reset=False, skip_check_array=True)
        coefficients = self._coefficients()
        scores: Floats = frame_matrix(X, self.categories_).times(coefficients).T + self.intercept_
        return scores[:, 0] if len(coefficients) == 1 else scores

    def to_onnx(self) -> ModelProto:
        """An ONNX model from a matrix of doubles, `X`, to probabilities."""
        check_is_fitted(self)
        if self.categories_:
            raise OddsmithError(
                "An estimator exports one numeric matrix, and this one has categorical columns. "
                "Fit with oddsmith.fit, whose to_onnx takes the raw columns."
            )
        coefficients = self._coefficients()
        return array_to_onnx(coefficients, self.intercept_, [str(label) for label in self.classes_])

    def set_callbacks(self, *callbacks: Any) -> Self:
        warnings.warn("oddsmith's estimators call no callbacks.", OddsmithWarning, stacklevel=2)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        tags.classifier_tags.multi_class = True
        return tags
