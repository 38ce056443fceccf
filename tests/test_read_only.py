"""An install with nowhere to keep compiled code gives the same answers."""

import os
import subprocess
import sys

FITS = """
import numpy as np
import polars as pl
import scipy.sparse

import oddsmith
from oddsmith.kernels import compiler, groups, sparse

random = np.random.default_rng(0)
X = scipy.sparse.random_array((4000, 1500), density=0.005, rng=random, format="csr")
y = X @ random.normal(size=1500) + random.logistic(size=4000) > 0
print(oddsmith.LogisticRegression().fit(X, y).coef_.tolist())
table = pl.DataFrame({"y": np.tile(y, 5), "ward": random.integers(100, size=20_000), "x": random.normal(size=20_000)})
print(oddsmith.fit(table, "y ~ x + C(ward)").coefficients().rows())
kernels = [each for module in (groups, sparse) for each in vars(module).values() if isinstance(each, compiler.Kernel)]
print({each.compiled().stats.cache_path is not None for each in kernels if each.compiled().signatures})
"""


def run_fits(**settings):
    result = subprocess.run([sys.executable, "-c", FITS], env=os.environ | settings, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    *answers, cached = result.stdout.splitlines()
    return answers, cached


def test_fits_need_no_writable_cache(tmp_path):
    # Permissions do not bind root, but nobody can make a folder inside a file.
    (tmp_path / "file").touch()
    answers, cached = run_fits(
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR=str(tmp_path / "file/cache")
    )
    assert cached == "{False}"
    assert run_fits() == (answers, "{True}")
