"""Polars takes some column names for patterns."""

import oddsmith


def test_a_name_like_a_pattern_fits_as_any_other():
    cells, y = [1.0, 2, None, 4, 5, 6], [0, 1, 1, 0, 1, 0]
    odd, plain = (oddsmith.fit({name: cells, "y": y}, missing="indicate", l2=1) for name in ("^a.*$", "a"))
    assert odd.coefficients()["estimate"].equals(plain.coefficients()["estimate"])
