import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import average_precision_score, f1_score, log_loss, make_scorer
from sklearn.model_selection import GridSearchCV

from oddsmith import LogisticRegressionCV, OddsmithError

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 3))
y = (X[:, 0] + rng.logistic(size=150) > 0.7).astype(int)
ALPHAS = [30, 3, 0.3]
EXACT = {"solver": "newton-cholesky", "tol": 1e-12}
FIRST, REST = np.split(np.arange(150), [100])


@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes")])
@pytest.mark.parametrize("named", ["pos_label", "labels", "ranked"])
def test_a_scorer_names_classes_by_their_labels(labels, named):
    scorer = {
        "pos_label": make_scorer(f1_score, pos_label=labels[0]),
        "labels": make_scorer(f1_score, labels=labels[:1], pos_label=None, average="macro"),
        "ranked": make_scorer(average_precision_score, response_method="predict_proba", pos_label=labels[0]),
    }[named]
    target = np.array(labels)[y]
    ours = LogisticRegressionCV(alphas=ALPHAS, scoring=scorer).fit(X, target)
    search = GridSearchCV(linear_model.LogisticRegression(**EXACT), {"alpha": ALPHAS}, scoring=scorer).fit(X, target)
    assert_allclose(ours.scores_.mean(axis=0)[0], search.cv_results_["mean_test_score"])


def test_a_scorer_sees_the_penalty():
    model = LogisticRegressionCV(alphas=ALPHAS, scoring=lambda model, X, y: model.alpha).fit(X, y)
    assert model.scores_[0, 0].tolist() == ALPHAS


def test_a_class_that_a_fold_never_saw_does_not_sway_its_score():
    rare = np.append(y[:-1], 2)
    ours = LogisticRegressionCV(alphas=ALPHAS, cv=[(FIRST, REST)]).fit(X, rare)
    # Two symmetric rows of coefficients bear half the penalty of their difference.
    fits = [linear_model.LogisticRegression(alpha=alpha / 2, **EXACT).fit(X[FIRST], y[FIRST]) for alpha in ALPHAS]
    expected = [-log_loss(y[REST[:-1]], fit.predict_proba(X[REST[:-1]])) for fit in fits]
    assert_allclose(ours.scores_[0, 0], expected, rtol=1e-7)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("legacy", [False, np.True_])
@pytest.mark.parametrize("grid", ["Cs", "alphas"])
def test_without_a_refit_the_folds_are_averaged_as_in_scikit_learn(grid, legacy):
    shared = {grid: [0.01, 0.1, 1, 10], "cv": 6, "refit": False, "scoring": "neg_log_loss"}
    ours = LogisticRegressionCV(use_legacy_attributes=legacy, **shared).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(use_legacy_attributes=legacy, **shared, **EXACT).fit(X, y)
    for name in ("alpha_", "C_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, strict=True)


def test_folds_that_stop_short_warn():
    with pytest.warns(ConvergenceWarning, match="folds"):
        LogisticRegressionCV(max_iter=1, refit=False).fit(X, y)


@pytest.mark.parametrize("cv", [[], [(FIRST, REST[:0])], [(FIRST[:0], REST)], [(REST, FIRST)]])
def test_empty_folds_are_refused(cv):
    with pytest.raises(OddsmithError, match="cv"):
        LogisticRegressionCV(cv=cv).fit(X, y, np.arange(150) < 100)


def test_a_frame_with_numbered_columns_is_scored_quietly():
    frame = pd.DataFrame({0: X[:, 0], 1: pd.Categorical(X[:, 1] > 0)})
    with warnings.catch_warnings(action="error"):
        LogisticRegressionCV(alphas=ALPHAS, scoring="roc_auc").fit(frame, y)
