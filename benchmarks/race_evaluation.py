"""Scoring a large table, and the bootstrap."""

import numpy as np
import polars as pl

import oddsmith
from benchmarks.harness import Race, race


def table_of(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    y = (X @ np.linspace(0.1, 0.5, columns) + random.logistic(size=rows) > 1).astype(np.int8)
    return X, y, pl.DataFrame(X).with_columns(y=y)


def auc_gap(ours, theirs):
    return f"AUC differs by {abs(ours['auc'] - theirs['auc']):.1g}"


@race("evaluate")
def evaluate(rows=10_000_000):
    """The peer is handed the probabilities. Ours also predicts, and adds the AUC's interval and calibration."""
    from sklearn import metrics

    _, y, table = table_of(rows, 3)
    model = oddsmith.fit(table.head(min(rows // 2, 100_000)))
    p = model.predict_proba(table)["1"].to_numpy()

    def peer():
        return {
            "auc": metrics.roc_auc_score(y, p),
            "average_precision": metrics.average_precision_score(y, p),
            "log_loss": metrics.log_loss(y, p),
            "brier": metrics.brier_score_loss(y, p),
            "confusion": metrics.confusion_matrix(y, p >= 0.5),
        }

    return Race(lambda: model.evaluate(table), {"scikit-learn": peer}, auc_gap)


@race("bootstrap")
def bootstrap(rows=10_000, resamples=200):
    """Both correct the AUC of the same resamples. Ours corrects a dozen more figures."""
    import statsmodels.api as sm
    from sklearn.metrics import roc_auc_score

    X, y, table = table_of(rows, 20)
    model, X = oddsmith.fit(table), sm.add_constant(X)

    def peer():
        gaps = []
        for index in range(resamples):
            drawn = np.random.default_rng([0, index]).integers(rows, size=rows)
            eta = X @ sm.Logit(y[drawn], X[drawn]).fit(disp=False).params
            gaps.append(roc_auc_score(y[drawn], eta[drawn]) - roc_auc_score(y, eta))
        return {"auc": roc_auc_score(y, X @ sm.Logit(y, X).fit(disp=False).params) - np.mean(gaps)}

    return Race(lambda: model.validate(bootstrap=resamples), {"statsmodels": peer}, auc_gap)
