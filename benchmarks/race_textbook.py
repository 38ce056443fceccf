"""Stochastic ascent against scikit-learn's, over the same number of epochs. Our time includes the whole of `fit`."""

import oddsmith
from benchmarks.harness import Race, race


@race("stochastic-ascent")
def stochastic_ascent(rows=100_000, columns=20, epochs=50):
    from sklearn.linear_model import SGDClassifier
    from sklearn.metrics import log_loss

    table = oddsmith.simulate(rows, columns=columns, distance=1.0).train
    X, y = table.drop("y").to_numpy(order="c"), table["y"].to_numpy()

    def remark(ours, theirs):
        losses = log_loss(y, ours.predict_proba(table).to_numpy()), log_loss(y, theirs.predict_proba(X))
        return f"{epochs} epochs; training log loss {losses[0]:.4f} against {losses[1]:.4f}"

    return Race(
        lambda: oddsmith.fit(table, solver=oddsmith.StochasticAscent(epochs=epochs)),
        {"SGDClassifier": lambda: SGDClassifier(loss="log_loss", max_iter=epochs, tol=None, random_state=0).fit(X, y)},
        remark,
    )
