"""The scikit-learn front. Only this package imports scikit-learn."""

from oddsmith.estimators.cross_validated import LogisticRegressionCV
from oddsmith.estimators.logistic import LogisticRegression
from oddsmith.estimators.path import RegularizationPath, regularization_path

__all__ = ["LogisticRegression", "LogisticRegressionCV", "RegularizationPath", "regularization_path"]
