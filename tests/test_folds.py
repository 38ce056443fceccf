import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oddsmith.folds import assign_folds, held_out_weights


@given(seed=st.integers(0, 1000), folds=st.integers(2, 7))
def test_each_class_is_shared_out_evenly(seed, folds):
    y = np.random.default_rng(seed).choice(3, 83, p=[0.7, 0.25, 0.05])
    assigned = assign_folds(y, folds, seed)
    assert all(np.ptp(np.bincount(assigned[y == k], minlength=folds)) <= 1 for k in range(3))


def test_a_group_stays_in_one_fold():
    rng = np.random.default_rng(1)
    groups = rng.integers(0, 20, 200) * 7
    assigned = assign_folds(rng.integers(0, 2, 200), 5, 0, groups)
    assert all(len(set(assigned[groups == group])) == 1 for group in groups)
    assert set(assigned) == set(range(5))


def test_every_unit_of_weight_is_held_out_once():
    y = np.array([0, 1, 0, 1])
    for weights in ([3.0, 4, 1, 9], [0.5, 1, 2, 3], [1e8, 3e8, 5, 2e7]):
        assert sum(held_out_weights(y, np.array(weights), 3, 0)).tolist() == weights
