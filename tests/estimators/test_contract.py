from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import LogisticRegression, LogisticRegressionCV


@parametrize_with_checks([LogisticRegression(), LogisticRegression(l1_ratio=0.5), LogisticRegressionCV()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
