"""Random models with awkward new rows, for checking each export against the library's own predictions."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import strategies as st

import oddsmith
from oddsmith.estimate import Estimate, Roles, RowCounts, Target
from oddsmith.formulas import design_means
from oddsmith.inference.prediction import predict_frame
from oddsmith.tables import Factor, Number
from tests.formulas.frames import Learned

ODD = 'se"lect; --\\'
LEVELS = {"a": ["AA", "Aa", "aa"], "b": ["no", "yes"], ODD: ["it's", "back\\slash\\", '"q" %s ?', "Été", "NULL"]}
SCHEMA = {"x": pl.Float64, "z": pl.Float64, "n": pl.Int64, "shift": pl.Float64} | dict.fromkeys(LEVELS, pl.String)
VARIABLES = [
    *["x", "z", "n", "a", "b", f"`{ODD}`", "C(a, reference='aa')", "spline(x)", "spline(log(z), df=2)"],
    *["log(z)", "log2(z)", "log10(n)", "log1p(z / 1e6)", "sqrt(z)", "exp(-x)", "abs(x - -1)", "I(x**2)", "I(1 / n)"],
    *["I(n / 2 - (x - z) / (n * 3))", "I(z**x)", "I(z**-0.5 * n**-1)", "I(x**n / 1e3)", "I(-(x + z) * (n - 1))"],
]


@dataclass
class Case:
    estimate: Estimate
    rows: pl.DataFrame
    expected: np.ndarray


def make_case(right, family="binary", *, seed=0, offset=False, scale=1.0, **options):
    rng = np.random.default_rng(seed)

    def draw(rows):
        numbers = {"x": rng.normal(size=rows), "z": rng.uniform(0.2, 3, rows), "n": rng.integers(1, 6, rows)}
        labels = {name: rng.permutation(np.resize(levels, rows)) for name, levels in LEVELS.items()}
        return {name: cells.tolist() for name, cells in (numbers | {"shift": rng.normal(size=rows)} | labels).items()}

    training, new = draw(30), draw(30)
    if options.get("indicate"):
        training["x"][0] = training["a"][1] = None
    awkward = [(name, None) for name in SCHEMA] + [(name, "unseen") for name in LEVELS]
    awkward += [("x", 9.0), ("x", -9.0), ("x", 0.0), ("z", 0.0), ("z", -2.0), ("n", 0), ("n", -3)]
    for row, (name, cell) in enumerate(awkward):
        new[name][row] = cell
    learned = Learned(right, training, **options)
    blueprint, binary = learned.blueprint, family == "binary"
    classes = ("no", "it's") if binary else ("a", 'b"', "c", "d")
    predictors = len(classes) if family == "multinomial" else 1
    estimate = Estimate(
        family=family,
        method="penalized" if blueprint.penalized else "mle",
        formula=learned.formula.text,
        target=Target(
            column=Factor("y", classes),
            classes=classes,
            positive=classes[seed % 2] if binary else None,
            counts=(1.0,) * len(classes),
        ),
        columns={name: learned.columns[name] for name in learned.formula.columns},
        blueprint=blueprint,
        roles=Roles(offset=Number("shift") if offset and predictors == 1 else None),
        has_intercept=True,
        intercepts=rng.normal(size=predictors),
        slopes=rng.normal(size=(blueprint.width, predictors)) * scale * (rng.random((blueprint.width, 1)) < 0.8),
        cuts=np.array([-1.0, 0.2, 1.5] if family == "ordinal" else []),
        means=design_means(blueprint, learned.frame),
        rows=RowCounts(used=30),
        log_likelihood=-1.0,
        null_log_likelihood=-2.0,
        converged=True,
        iterations=1,
    )
    frame = learned.encode(new)
    expected = predict_frame(estimate, frame, frame["shift"].to_numpy()).probabilities().T
    return Case(estimate, pl.DataFrame(new, schema=SCHEMA), expected)


_variables = st.sampled_from(VARIABLES)
_terms = _variables | st.builds("{}{}{}".format, _variables, st.sampled_from(":*"), _variables)
cases = st.builds(
    make_case,
    st.builds("{}{}".format, st.lists(_terms, min_size=1, max_size=3).map(" + ".join), st.sampled_from(["", " - 1"])),
    st.sampled_from(["binary", "multinomial", "ordinal"]),
    seed=st.integers(0, 1000),
    offset=st.booleans(),
    scale=st.sampled_from([0.5, 1000.0]),
    penalized=st.booleans(),
    indicate=st.booleans(),
)
EVERY_VARIABLE = " + ".join(VARIABLES) + f" + a:b:`{ODD}`"


def fitted_case(**options):
    """A model from `fit`, with every type of column, judged by `predict_proba`."""
    rng, rows = np.random.default_rng(0), 200
    table = pl.DataFrame(
        {
            "y": rng.choice(["no", "yes"], rows),
            "day": pl.Series(rng.integers(19_000, 20_000, rows)).cast(pl.Date),
            "moment": pl.Series(rng.integers(1_600_000_000, 1_700_000_000, rows) * 1000).cast(pl.Datetime("ms")),
            "flag": rng.random(rows) < 0.5,
            "grade": rng.choice([1, 2, 3, -999], rows, p=[0.3, 0.3, 0.36, 0.04]),
            "dose": rng.choice([0.1, 0.25, 1.0], rows),
            "age": np.where(rng.random(rows) < 0.04, -999, rng.integers(20, 80, rows)),
            "town": rng.choice(["Leeds", "LEEDS", "York", "unknown"], rows, p=[0.4, 0.1, 0.46, 0.04]),
        }
    )
    model = oddsmith.fit(table, "y ~ . + C(grade) + C(dose)", na=["-999", "unknown"], **options)
    new = pl.concat([table[:80], table.clear(1), table[:1].with_columns(grade=pl.lit(7, pl.Int64))])
    with pytest.warns(oddsmith.OddsmithWarning):
        return Case(model._estimate, new, model.predict_proba(new).to_numpy())
