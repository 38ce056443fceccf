import numpy as np
import pytest

from oddsmith import OddsmithError
from oddsmith.fitting.options import Options


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"weight": "w"}, "Did you mean 'weights'"),
        ({"zzz": 1}, "Choose from family"),
        ({"family": "poisson"}, "family must be one of"),
        ({"l2": -1}, "l2 must be"),
        ({"l1": float("nan")}, "l1 must be"),
        ({"l2": "auto"}, '"cv"'),
        ({"weights": np.ones(3)}, "name of a column"),
        ({"standardize": "no"}, "True or False"),
        ({"seed": -1}, "seed must be"),
        ({"memory": "plenty"}, "1GB"),
        ({"solver": 3}, "solver must be"),
        ({"family": "ordinal", "order": "abc"}, "a list of labels"),
        ({"l1": 1, "penalty_factors": {"a": -1}}, "penalty_factors"),
        ({"penalty_factors": {"a": 1}}, "l1 and l2 are 0"),
        ({"method": "firth", "l2": 1}, "takes no penalty"),
        ({"weights": "a", "sampling_weights": "b"}, "weights and sampling_weights"),
        ({"cov": "HC3", "cluster": "id"}, "cluster brings"),
        ({"cov": "HC0", "l2": 1}, "has none"),
        ({"family": "conditional"}, "strata"),
        ({"strata": "set"}, "conditional"),
        ({"order": ["a", "b"]}, "order needs a family"),
        ({"trials": "n", "positive": 0}, "Leave positive out"),
        ({"family": "multinomial", "offset": "o"}, "offset is not available"),
        ({"flic": True, "method": "mle"}, "flic"),
    ],
)
def test_bad_options_are_refused_by_name(keywords, words):
    with pytest.raises(OddsmithError, match=words):
        Options.from_keywords(keywords)


def test_values_are_normalised():
    options = Options.from_keywords({"cov": "hc1", "memory": "1.5 GB", "seed": np.int64(3), "na": [-999], "l1": None})
    assert (options.cov, options.memory, options.seed, options.l1) == ("HC1", 1_500_000_000, 3, 0)
    assert options.reading.na == ("-999",)
