import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from oddsmith import LogisticRegression
from oddsmith.parallel import parallel_map
from tests.problems import draw_classes


def fitted(_=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 12))
    return LogisticRegression().fit(X, draw_classes(rng, X)).coef_.tolist()


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda number: 1 / number, [3, 2, 1, 0, 5])


def test_results_repeat_to_the_bit_on_one_thread_or_from_several():
    before = [pool["num_threads"] for pool in threadpool_info()]
    expected = fitted()
    with threadpool_limits(1):
        assert fitted() == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fitted, range(4))) == [expected] * 4
    assert [pool["num_threads"] for pool in threadpool_info()][: len(before)] == before


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gives_the_same_answer():
    expected = fitted()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted).get(60) == expected
