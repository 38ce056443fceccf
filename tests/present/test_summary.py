import re

import numpy as np
import polars as pl
import pytest
from rich.cells import cell_len

import oddsmith
from oddsmith.datasets import WATERMELON
from oddsmith.present.summary_terms import ratio
from tests.samples import FAMILIES, patients


def summary(kind):
    formula, options = FAMILIES[kind]
    return str(oddsmith.fit(patients(), formula, **options))


def test_a_two_by_two_table_shows_woolfs_interval():
    table = {"drug": ["new", "new", "old", "old"], "cured": ["yes", "no"] * 2, "n": [10, 20, 30, 15]}
    text = str(oddsmith.fit(table, "cured ~ drug", weights="n"))
    assert 'whether cured is "yes" (the event) rather than "no"' in text
    assert "4 used; they stand for 75 observations" in text
    assert re.search(r"drug\[new\] +reference\ndrug\[old\] +4\.00 +1\.50 to 10\.7 +0\.006", text)


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("firth", r"profile-likelihood"),
        ("ridge", r"(?s)Ridge \(l2 = 2\).*ward\[east\] +reference"),
        ("multinomial", r'"4" against "1"'),
        ("multinomial-lasso", r'(?s)Lasso.*"2" against "1"'),
        ("ordinal", r"3\|4"),
        ("conditional", r"among the rows of one clinic"),
    ],
)
def test_each_kind_of_fit_says_what_it_is(kind, pattern):
    assert re.search(pattern, summary(kind))


def test_a_spline_takes_one_line():
    assert len(re.findall(r"(?m)^spline", summary("firth"))) == 1


def test_chinese_names_line_up():
    lines = [
        line for line in str(oddsmith.fit(WATERMELON)).splitlines() if re.search(r"\d to \S+ +\S+ +\S+ +\S+$", line)
    ]
    assert len(lines) > 10
    assert len(set(map(cell_len, lines))) == 1


def test_thousands_of_levels_and_terms_stay_short():
    rng = np.random.default_rng(0)
    table = {f"x{k}": rng.normal(size=3000) for k in range(120)}
    table = {"shop": [f"s{k % 1400}" for k in range(3000)], **table, "y": rng.integers(2, size=3000)}
    text = str(oddsmith.fit(table, l2=50))
    assert len(text.splitlines()) < 120
    assert "1,400 coefficients" in text
    assert "more terms" in text


def test_users_text_stays_text():
    table = patients().select("died", pl.col("ward").replace({"west": "<script>\x1b[2J"}).alias("<b>&"))
    model = oddsmith.fit(table, "died")
    assert "\x1b" not in str(model)
    assert "<b>&[<script>\\x1b[2J]" in str(model)
    assert "&lt;b&gt;&amp;[&lt;script&gt;" in model._repr_html_()
    assert "<script>" not in model._repr_html_()


@pytest.mark.parametrize(
    ("value", "text"), [(1.0000234, "1.000023"), (0.5, "0.500"), (12.34, "12.3"), (99.99, "100"), (4e9, "4.00e+09")]
)
def test_ratios_keep_the_digits_that_matter(value, text):
    assert ratio(value) == text
