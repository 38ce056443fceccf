import subprocess
import sys
from functools import cache
from itertools import pairwise

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import oddsmith
from oddsmith import OddsmithError
from oddsmith.model.picturing import KINDS
from oddsmith.present.plots.style import fonts
from tests.present.pictured import PENGUINS, hostile_model, model, rows, words

REFUSED = {
    "binary": (),
    "lasso": ("influence",),
    "generative": ("influence", "trace"),
    "multinomial": (),
    "ordinal": (),
    "conditional": ("effect", "roc", "precision-recall", "calibration", "decision", "influence", "boundary"),
}


@cache
def reference_fit():
    return sm.GLM.from_formula("y ~ x + z + group", pd.DataFrame(rows()), family=sm.families.Binomial()).fit(tol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_drawn_with_named_axes_or_refused(name, kind):
    if kind in REFUSED[name]:
        with pytest.raises(OddsmithError):
            model(name).plot(kind)
        return
    figure = Figure()
    ax = figure.add_subplot()
    assert model(name).plot(kind, ax=ax) is figure
    assert figure.axes == [ax] and ax.has_data() and ax.get_xlabel()
    assert ax.get_ylabel() or kind == "odds"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_names_are_drawn_as_typed_and_no_setting_changes(kind):
    if len(fonts()) == 1:
        pytest.skip("no font with Chinese characters is installed")
    before = mpl.rcParams.copy()
    figure = hostile_model().plot(kind)
    assert "$x^$" in words(figure) or kind in ("influence", "trace")
    assert not any(text.get_parse_math() for text in figure.findobj(Text) if "$" in text.get_text())
    assert dict.__eq__(before, mpl.rcParams)


def test_a_figure_shows_in_a_notebook_without_pyplot():
    script = f"""import sys, oddsmith
model = oddsmith.fit({str(PENGUINS)!r}, "sex ~ body_mass_g")
assert "matplotlib" not in sys.modules
assert model.plot()._repr_png_().startswith(b"\\x89PNG") and "matplotlib.pyplot" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_forest_shows_statsmodels_odds_ratios():
    ax = model("binary").plot("odds", per={"z": 10}).axes[0]
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == ["x", "z, per 10", "group[a]", "group[b]", "group[c]"]
    bounds = reference_fit().conf_int().loc[["x", "z", "group[T.b]", "group[T.c]"]].to_numpy()
    drawn = np.array(ax.collections[0].get_segments())
    np.testing.assert_allclose(drawn[:, :, 0], np.exp(bounds * [[1], [10], [1], [1]]), rtol=1e-6)
    np.testing.assert_array_equal(drawn[:, 0, 1], ax.get_yticks()[[0, 1, 3, 4]])


@pytest.mark.parametrize("name", ["multinomial", "ridge-multinomial"])
def test_the_forest_of_many_classes_follows_the_table(name):
    table = model(name).coefficients().filter(term="x")
    ax = model(name).plot("odds", terms=["x"]).axes[0]
    np.testing.assert_allclose(ax.lines[1].get_xdata(), table["odds_ratio"][-2:])


def test_sixty_long_names_neither_overlap_nor_leave_the_picture():
    random = np.random.default_rng(0)
    data = {f"{'a rather long name of a measurement ' * (1 + k % 2)}{k}": random.normal(size=600) for k in range(60)}
    figure = oddsmith.fit(data | {"y": random.integers(0, 2, 600)}).plot("odds")
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(boxes) == 60 and all(box.x0 >= 0 for box in boxes)
    assert all(upper.y0 >= lower.y1 for upper, lower in pairwise(boxes))
    assert figure.axes[0].get_window_extent().width > 2 * figure.dpi


def test_the_effect_and_its_band_are_statsmodels():
    ax = model("binary").plot("effect", "x", at={"group": "b", "z": 45}).axes[0]
    x, chance = ax.lines[0].get_data()
    expected = reference_fit().get_prediction(pd.DataFrame({"x": x, "z": 45, "group": "b"}))
    np.testing.assert_allclose(chance, expected.predicted_mean, rtol=1e-6)
    band = ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(band[band[:, 0] == x[50], 1]), expected.conf_int()[50], rtol=1e-6)


def test_observed_shares_count_weights_and_follow_the_event():
    data = {"dose": [1, 1, 2, 2, 3, 3], "y": ["a", "b"] * 3, "w": [1, 3, 2, 2, 9, 1]}
    ax = oddsmith.fit(data, "y ~ dose", weights="w", positive="a").plot("effect").axes[0]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[1, 0.25], [2, 0.5], [3, 0.9]])


def test_the_boundary_lies_where_the_probability_is_the_threshold():
    ax = model("binary").plot("boundary", at={"group": "c"}, threshold=0.3).axes[0]
    x, z = next(lines for lines in ax.collections if not lines.filled).get_paths()[0].vertices.T
    np.testing.assert_allclose(reference_fit().predict(pd.DataFrame({"x": x, "z": z, "group": "c"})), 0.3, atol=1e-3)


def test_curves_say_which_rows_they_show():
    fitted, new = model("binary"), rows(seed=1)
    assert "on training rows" in words(fitted.plot("roc"))
    assert "cross-validation" in words(fitted.plot("calibration", fitted.validate()))
    written = words(fitted.plot("roc", new))
    assert (
        "on new rows" in written
        and f"AUC {roc_auc_score(new['y'], reference_fit().predict(pd.DataFrame(new))):.3f}" in written
    )


def test_influence_names_the_row_of_largest_cooks_distance():
    row = reference_fit().get_influence().cooks_distance[0].argmax() + 1
    assert f"1. Row {row}:" in words(model("binary").plot("influence"))


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_the_path_is_scikit_learns_on_standardised_columns(penalty):
    data = rows()
    ax = oddsmith.fit(data, "y ~ x + z").plot("path", penalty).axes[0]
    X = np.column_stack([(data[name] - data[name].mean()) / data[name].std() for name in "xz"])
    strength = ax.lines[1].get_xdata()[15]
    peer = LogisticRegression(alpha=strength, l1_ratio=float(penalty == "l1"), solver="saga", tol=1e-10, max_iter=10**4)
    drawn = [line.get_ydata()[15] for line in ax.lines[1:3]]
    np.testing.assert_allclose(drawn, peer.fit(X, data["y"]).coef_[0], atol=1e-4)


def test_the_path_passes_through_the_model():
    fitted = model("lasso")
    above, below = fitted.plot("path").axes
    line = above.lines[1 + [text.get_text() for text in above.get_legend().get_texts()].index("x")]
    drawn = dict(line.get_xydata())[fitted.estimate.penalty.l1]
    assert drawn == pytest.approx(fitted.coefficients().filter(term="x")["estimate"][0] * rows()["x"].std(), rel=1e-4)
    assert below.lines[0].get_ydata().min() == fitted.estimate.penalty.held_out_loss


def test_the_trace_ends_at_the_maximum_though_none_was_recorded():
    assert model("binary").plot("trace").axes[0].lines[0].get_ydata()[-1] == pytest.approx(reference_fit().llf)


def test_a_saved_model_draws_what_needs_no_rows(tmp_path):
    model("binary").save(tmp_path / "model.json")
    loaded = oddsmith.load(tmp_path / "model.json")
    assert all(loaded.plot(kind).axes[0].has_data() for kind in ("odds", "effect", "boundary"))
    assert "new rows" in words(loaded.plot("roc", rows(seed=1)))
    for kind in ("roc", "influence", "path", "trace"):
        with pytest.raises(OddsmithError, match="training rows"):
            loaded.plot(kind)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("calibraton", {}, "calibration"),
        ("roc", {"colour": 1}, "data, label, ax"),
        ("roc", {"ax": [1]}, "one Matplotlib Axes"),
        ("odds", {"per": {"group": 2}}, "numeric terms"),
        ("odds", {"per": 10}, "takes a dict"),
        ("odds", {"terms": ["grup"]}, "group"),
        ("effect", {"column": "grup"}, "group"),
        ("effect", {"by": "z"}, "categorical"),
        ("effect", {"at": {"group": "q"}}, '"q"'),
        ("boundary", {"x": "group"}, "two different numeric"),
        ("boundary", {"threshold": 2}, "threshold"),
        ("path", {"penalty": "l3"}, '"l1" or "l2"'),
    ],
)
def test_mistakes_are_named(kind, options, message):
    with pytest.raises(OddsmithError, match=message):
        model("binary").plot(kind, **options)
