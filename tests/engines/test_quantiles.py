from functools import partial
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.engines import quantiles
from oddsmith.engines.streamed import Piece, Streamed


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 400), st.integers(0, 3), st.sampled_from([1, 5, 1000]))
def test_quantiles_equal_numpys_on_the_repeated_rows(seed, rows, digits, most_fetched):
    rng = np.random.default_rng(seed)
    values, counts = rng.normal(size=rows).round(digits), rng.integers(1, 4, rows)
    values[1::7] = np.nan
    parts = np.array_split(np.arange(rows), 5)
    pieces = Streamed(lambda: [Piece(len(part), partial(np.copy, part)) for part in parts], window=2)
    probabilities = [0, 0.2, 0.5, 0.75, 1]
    questions = [
        quantiles.Question(lambda part: (values[part], None), probabilities),
        quantiles.Question(lambda part: (values[part], counts[part].astype(float)), probabilities),
    ]
    with mock.patch.object(quantiles, "_MOST_FETCHED", 100 * most_fetched):
        plain, counted = quantiles.exact_quantiles(pieces, np.arange(rows)[1:4], questions)
    np.testing.assert_allclose(plain, np.nanquantile(values, probabilities), atol=1e-14)
    np.testing.assert_allclose(counted, np.nanquantile(np.repeat(values, counts), probabilities), atol=1e-14)
