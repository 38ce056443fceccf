"""The summary of a fit, described once for the terminal and the notebook."""

import math
from typing import Any

import polars as pl
from msgspec.structs import asdict

from oddsmith.estimate import Estimate, Penalty, RowCounts
from oddsmith.inference.cautions import cautions
from oddsmith.present.summary_page import Bullets, Facts, Grid, Page
from oddsmith.present.summary_terms import odds_ratio_grids
from oddsmith.tables.terminal import listed

MAX_LISTED_CLASSES = 12
MAX_NOTES = 20
MAX_SENTENCE = 700

TITLES = {
    "binary": "Logistic regression",
    "multinomial": "Multinomial logistic regression",
    "ordinal": "Ordinal logistic regression",
    "conditional": "Conditional logistic regression",
}
METHODS = {
    "mle": "Maximum likelihood",
    "firth": "Firth's bias-reduced estimate",
    "generative": "Gaussian naive Bayes, written as logistic weights",
}
ERRORS = {
    "model": "",
    "HC0": " from robust (HC0) errors",
    "HC1": " from robust (HC1) errors",
    "HC3": " from robust (HC3) errors",
    "cluster": " from clustered errors",
    "jackknife": " from the cluster jackknife",
    "survey": " from survey (sandwich) errors",
}


def summarize(estimate: Estimate, level: float) -> Page:
    """Describe a fit. It shows `estimate.profile` where there is one, and Wald's intervals elsewhere."""
    facts = [
        ("Predicts", _prediction(estimate)),
        ("Formula", _clipped(estimate.formula)),
        ("Rows", _rows(estimate)),
        ("Classes", _classes(estimate)),
        ("Method", _method(estimate)),
    ]
    parts: list[Facts | Grid | Bullets] = [Facts(facts), *odds_ratio_grids(estimate, level)]
    parts.append(Facts([("On the training rows", _figures(estimate))]))
    if notes := [*map(_clipped, [*(note.message for note in estimate.notes), *cautions(estimate)])]:
        rest = [f"{len(notes) - MAX_NOTES:,} more are in to_dict() and --json."] if len(notes) > MAX_NOTES else []
        parts.append(Bullets("Notes", notes[:MAX_NOTES] + rest))
    return Page(f"{TITLES[estimate.family]} of {estimate.target.column.name}", parts)


def plain_values(estimate: Estimate, coefficients: pl.DataFrame) -> dict[str, Any]:
    """The same account for a program: values that JSON can hold, with None for a figure that is not finite."""
    figures = {"log_likelihood": estimate.log_likelihood, "aic": estimate.aic, "bic": estimate.bic}
    return {
        "family": estimate.family,
        "method": estimate.method,
        "formula": estimate.formula,
        "target": estimate.target.column.name,
        "n": estimate.rows.used,
        "classes": list(estimate.target.classes),
        "positive": estimate.target.positive,
        **{name: value if value is not None and math.isfinite(value) else None for name, value in figures.items()},
        "converged": estimate.converged,
        "iterations": estimate.iterations,
        "covariance": estimate.covariance and estimate.covariance.kind,
        "penalty": estimate.penalty and asdict(estimate.penalty),
        "coefficients": coefficients.to_dicts(),
        "cautions": cautions(estimate),
        "notes": [asdict(note) for note in estimate.notes],
    }


def _prediction(estimate: Estimate) -> str:
    target, roles = estimate.target, estimate.roles
    name = target.column.name
    within = f", among the rows of one {roles.strata}" if roles.strata else ""
    if roles.trials is not None:
        return f"the chance of success in one trial: {name} out of {roles.trials.name}{within}"
    if estimate.family == "multinomial":
        return f'the class of {name}; odds are each class\'s against "{target.classes[0]}"'
    if estimate.family == "ordinal":
        return f'the odds of a higher {name}, on a scale from "{target.classes[0]}" up to "{target.classes[-1]}"'
    other = next(label for label in target.classes if label != target.positive)
    return f'whether {name} is "{target.positive}" (the event) rather than "{other}"{within}'


def rows_lost(rows: RowCounts) -> list[str]:
    causes = {
        "with missing values": rows.missing,
        "of zero weight": rows.zero_weight,
        "in strata with one outcome": rows.uninformative,
    }
    return [f"{count:,} {cause}" for cause, count in causes.items() if count]


def penalty_sizes(penalty: Penalty) -> str:
    return ", ".join(f"{name} = {size:.4g}" for name, size in (("l1", penalty.l1), ("l2", penalty.l2)) if size)


def _rows(estimate: Estimate) -> str:
    rows, roles = estimate.rows, estimate.roles
    clauses = [f"{rows.used:,} used" + (f" of {rows.read:,}" if rows.read > rows.used else "")]
    clauses += [f"{loss} left out" for loss in rows_lost(rows)]
    if roles.trials or roles.weights:
        clauses.append(f"they stand for {_count(estimate.total_weight)} {'trials' if roles.trials else 'observations'}")
    if roles.sampling_weights:
        clauses.append(f"weighted by {roles.sampling_weights.name}")
    if roles.cluster:
        clauses.append(f"clustered by {roles.cluster}")
    if roles.offset:
        clauses.append(f"offset by {roles.offset.name}")
    return "; ".join(clauses)


def _classes(estimate: Estimate) -> str:
    target, total = estimate.target, estimate.total_weight
    labels = ("failures", "successes") if estimate.roles.trials else target.classes
    shares = [f"{label}: {_count(n)} ({n / total:.1%})" for label, n in zip(labels, target.counts, strict=True)]
    return _clipped(listed(shares, MAX_LISTED_CLASSES))


def _method(estimate: Estimate) -> str:
    text = _penalty(estimate) if estimate.method == "penalized" else METHODS[estimate.method]
    if estimate.intercept_shift:
        text += ", with the intercept corrected (FLIC)"
    if not estimate.converged:
        text += ", stopped short of the optimum"
    if (covariance := estimate.covariance) is None:
        return text + "; no intervals or tests"
    wald = f"Wald intervals and tests{ERRORS[covariance.kind]}"
    if covariance.degrees_of_freedom is not None:
        wald += f" (t, {covariance.degrees_of_freedom} degrees of freedom)"
    if estimate.profile is None:
        return f"{text}; {wald}"
    if len(estimate.profile.positions) == len(covariance.matrix):
        return f"{text}; profile-likelihood intervals and tests"
    return f"{text}; profile likelihood for the separated terms, and otherwise {wald}"


def _penalty(estimate: Estimate) -> str:
    if (penalty := estimate.penalty) is None:
        return "Penalised likelihood"
    kind = "Elastic net" if penalty.l1 and penalty.l2 else "Lasso" if penalty.l1 else "Ridge"
    scale = "standardised columns" if penalty.standardize else "the data's own units"
    text = f"{kind} ({penalty_sizes(penalty)}) on {scale}"
    if penalty.held_out_loss is not None:
        text += f", chosen by cross-validation with a held-out log loss of {penalty.held_out_loss:.4f}"
    return text


def _figures(estimate: Estimate) -> str:
    weighted = "weighted " if estimate.roles.sampling_weights else ""
    figures = [f"{weighted}log-likelihood {estimate.log_likelihood:,.2f}"]
    if estimate.aic is not None and estimate.bic is not None:
        figures += [f"AIC {estimate.aic:,.2f}", f"BIC {estimate.bic:,.2f}"]
    if estimate.null_log_likelihood < 0:
        figures.append(f"McFadden's R² {1 - estimate.log_likelihood / estimate.null_log_likelihood:z.3f}")
    return ", ".join(figures)


def _count(weight: float) -> str:
    return f"{weight:,.0f}" if math.isclose(weight, round(weight)) else f"{weight:,.1f}"


def _clipped(text: str) -> str:
    half = MAX_SENTENCE // 2
    return text if len(text) <= MAX_SENTENCE else f"{text[:half]} … {text[-half:]}"
