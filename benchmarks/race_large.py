"""A fit on a Dask cluster, against dask-glm (which dask-ml calls). It needs `pip install dask-glm`.

Both start from the same rows in the workers' memory. The peer's are already coded as numbers, which is not timed.
"""

import atexit
from functools import partial

import numpy as np

import oddsmith
from benchmarks.harness import Race, race
from benchmarks.large_data import local_cluster, mixed_rows

PARTITIONS = 8


@race("cluster")
def cluster(rows=2_000_000):
    import dask.array as da
    import dask.dataframe as dd
    import pandas as pd
    from dask_glm import algorithms
    from dask_glm.estimators import LogisticRegression
    from distributed import Client, wait
    from scipy.optimize import fmin_l_bfgs_b

    # The peer still passes an argument that SciPy has removed.
    algorithms.fmin_l_bfgs_b = lambda *arguments, iprint, **named: fmin_l_bfgs_b(*arguments, **named)
    workers = local_cluster()
    client = Client(workers)
    atexit.register(workers.close)
    atexit.register(client.close)

    table = mixed_rows(rows, 0).to_pandas()
    coded = pd.get_dummies(table.drop(columns="y"), drop_first=True, dtype=float)
    values, outcomes, chunk = coded.to_numpy(float), table["y"].to_numpy(float), -(-rows // PARTITIONS)
    frame = dd.from_pandas(table, chunksize=chunk).persist()
    X, y = da.from_array(values, (chunk, -1)).persist(), da.from_array(outcomes, chunk).persist()
    wait([frame, X, y])
    client.rebalance()

    def peer(solver):
        return LogisticRegression(solver=solver, lamduh=0.0).fit(X, y)

    def remark(ours, theirs):
        def loss(log_odds):
            return float(np.logaddexp(0, (1 - 2 * outcomes) * np.asarray(log_odds)).sum())

        best = loss(oddsmith.fit(table, "y").log_odds(table))
        gaps = loss(ours.log_odds(table)) - best, loss(values @ theirs.coef_ + theirs.intercept_) - best
        return "loss above the fit in memory: {:.1g} against {:.1g}".format(*gaps)

    peers = {f"dask-glm {solver}": partial(peer, solver) for solver in ("admm", "lbfgs", "newton")}
    return Race(partial(oddsmith.fit, frame, "y"), peers, remark)
