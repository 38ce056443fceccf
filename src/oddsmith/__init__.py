"""Logistic regression that takes the file as it is and gives the right answer, fast."""

from oddsmith.errors import OddsmithError, OddsmithWarning
lazy from oddsmith.estimators import LogisticRegression, LogisticRegressionCV, regularization_path
lazy from oddsmith.lab import simulate, study
lazy from oddsmith.model import Model, fit, load
lazy from oddsmith.solvers import GradientAscent, StochasticAscent

__all__ = [
    "GradientAscent",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "OddsmithError",
    "OddsmithWarning",
    "StochasticAscent",
    "fit",
    "load",
    "regularization_path",
    "simulate",
    "study",
]
