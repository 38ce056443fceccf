import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith import OddsmithError
from oddsmith.formulas import parse

NAMES = ["a", "b", "c", "suppl.income", "body mass (g)", "年龄", "y"]


@pytest.mark.parametrize(
    ("right", "labels"),
    [
        ("b + a + b", ["b", "a"]),
        ("a * b * c", ["a", "b", "a:b", "c", "a:c", "b:c", "a:b:c"]),
        ("a:b + b:a + a:a", ["a:b", "a"]),
        ("(a + b):c", ["a:c", "b:c"]),
        ("a * b:c", ["a", "b:c", "a:b:c"]),
        ("a:b * c", ["a:b", "c", "a:b:c"]),
        ("(a + b + c)**2 - a:c", ["a", "b", "c", "a:b", "b:c"]),
        ("(a + b)^2", ["a", "b", "a:b"]),
        ("(a + b) / c", ["a", "b", "a:b:c"]),
        ("`body mass (g)` + suppl.income:年龄", ["body mass (g)", "suppl.income:年龄"]),
        ("I(a**2) + I(a ** 2) + log(`body mass (g)`)", ["I(a**2)", "log(body mass (g))"]),
        ("C(a, reference='x') + spline(b, df=3)", ["a", "spline(b, df=3)"]),
        ("A + ` b `", ["a", "b"]),
        ("1", []),
    ],
)
def test_terms_keep_the_order_written(right, labels):
    assert list(parse(f"y ~ {right}", NAMES).labels) == labels


@pytest.mark.parametrize(
    ("right", "intercept"),
    [("a", True), ("a - 1", False), ("-1 + a", False), ("0 + a", False), ("a + -1", False), ("a - 1 + 1", True)],
)
def test_intercept(right, intercept):
    assert parse(f"y ~ {right}", NAMES).intercept is intercept


@pytest.mark.parametrize("text", ["body mass (g)", "`body mass (g)`", "Body mass (g) ~ .", "body mass (g) ~ . - 1"])
def test_a_target_needs_no_backticks(text):
    formula = parse(text, NAMES)
    assert formula.target == "body mass (g)"
    assert parse(formula.text, NAMES).labels == formula.labels == ("a", "b", "c", "suppl.income", "年龄", "y")


def test_no_formula_means_the_last_column_that_no_option_uses():
    assert parse(None, ["a", "y", "w"], ["w"]).text == "y ~ ."


def test_dot_leaves_out_options_factors_and_splines():
    formula = parse("y ~ . + C(a) + spline(b) + log(c) - e", [*"abcdefwy"], ["w"])
    assert formula.labels == ("c", "d", "f", "a", "spline(b)", "log(c)")
    assert (formula.factors, formula.numbers, formula.dotted) == ({"a"}, {"b", "c"}, ("d", "f"))
    assert formula.without(["d"]).columns == ("c", "f", "a", "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ suppl.incom", 'Did you mean "suppl.income"'),
        ("a + b", "needs a ~"),
        ("~ a", "no target"),
        ("y ~", "ends too soon"),
        ("y ~ (a + b", "ends too soon"),
        ("y ~ a b", "character 7"),
        ("y ~ a ~ b", "character 7"),
        ("y ~ print('hello')", "never run as Python"),
        ("y ~ np.log(a)", "no function"),
        ("y ~ I(a[0])", "not Python code"),
        ("y ~ I(a if b else c)", "not Python code"),
        ("y ~ a**2", r"I\(x\*\*2\)"),
        ("y ~ 2 * a", r"inside I\(\)"),
        ("y ~ I(2)", "no column"),
        ("y ~ I(a * 1e999)", "finite numbers"),
        ("y ~ log(a, 2)", "one argument"),
        ("y ~ log(C(a))", "outermost"),
        ("y ~ offset(a)", "option offset"),
        ("y ~ C(a + b)", "cannot be read"),
        ("y ~ C(a, base=1)", "reference="),
        ("y ~ C(a, 1) + C(a, 2):b", "two reference levels"),
        ("y ~ C(a) + log(a)", "Choose one"),
        ("y ~ spline(a, df=2.5)", "whole number"),
        ("y ~ a + y", "also a predictor"),
        ("a + b ~ c", "one column"),
        ("y ~ 0", "nothing to fit"),
        (3, "is text"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(OddsmithError, match=message):
        parse(text, NAMES)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("x1 + " * 30_000 + "x1", "characters"),
        ("(" * 5_000 + "x1" + ")" * 5_000, "nested"),
        ("-" * 5_000 + "x1", "nested"),
        ("I(" + "x1+" * 5_000 + "x1)", "parts"),
        ("*".join(f"x{i}" for i in range(40)), "interaction of over 8"),
        (".:.", "too many terms"),
        (".+" * 2_000 + ".", "too many terms"),
    ],
    ids=range(7),
)
def test_limits(right, message):
    with pytest.raises(OddsmithError, match=message):
        parse(f"y ~ {right}", ["y", *(f"x{i}" for i in range(1_000))])


PIECES = [*"aby~+-*/:().,=`'01 ", "**", "C(", "I(", "log(", "spline(", "df=", "reference="]


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "y~" + "".join(pieces)))
def test_any_text_is_a_formula_or_a_clear_error(text):
    try:
        formula = parse(text, NAMES)
    except OddsmithError as error:
        assert len(str(error)) > 20
    else:
        assert set(formula.columns) <= set(NAMES) - {formula.target}


def test_plain_formulas_do_not_load_the_parser():
    code = (
        "import sys; from oddsmith.formulas import parse\n"
        "for text in (None, 'a b', 'y ~ .', 'y ~ x + z'): parse(text, ['a b', 'x', 'z', 'y'])\n"
        "assert 'lark' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
