"""A paragraph on the method, in the words of a manuscript. It claims only what was done."""

from importlib.metadata import version

from oddsmith.estimate import Estimate
from oddsmith.evaluation.results import Performance
from oddsmith.formulas import Numeric
from oddsmith.formulas.expressions import columns_in
from oddsmith.present.summary import ERRORS, penalty_sizes, rows_lost

_MOST_NAMED = 12


def method_paragraph(estimate: Estimate, validation: Performance | None, test: Performance | None) -> str:
    sentences = [
        _model(estimate),
        _splines(estimate),
        *_rows(estimate),
        _estimation(estimate),
        "" if estimate.converged else "The solver was stopped before it reached the optimum.",
        _intervals(estimate),
        _validation(validation) if validation else "",
        f"The model was tested on {test.n:,} rows of a separate table." if test else "",
        _measures(estimate) if validation or test else "",
        f"The analysis used oddsmith {version('oddsmith')}.",
    ]
    return " ".join(filter(None, sentences))


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _model(estimate: Estimate) -> str:
    target, roles = estimate.target, estimate.roles
    name = target.column.name
    event = f"{name} out of {roles.trials.name} trials" if roles.trials else f'{name} being "{target.positive}"'
    subject = {
        "binary": f"the odds of {event} by logistic regression",
        "conditional": f"the odds of {event} by conditional logistic regression, stratified by {roles.strata}",
        "multinomial": f'{name} by multinomial logistic regression, with "{target.classes[0]}" as the reference',
        "ordinal": f"the odds of a higher {name} by proportional-odds logistic regression",
    }[estimate.family]
    blueprint = estimate.blueprint
    terms = [term.label for term, span in zip(blueprint.terms, blueprint.spans, strict=True) if span]
    predictors = f"The model's terms were {_listed(terms)}" if len(terms) > 1 else "The model had no predictors"
    if len(terms) == 1:
        predictors = f"The model's only term was {terms[0]}"
    return f"We modelled {subject}. {predictors}{f', with {roles.offset.name} as an offset' if roles.offset else ''}."


def _splines(estimate: Estimate) -> str:
    parts = (part for term in estimate.blueprint.terms for part in term.parts)
    sizes = {
        " and ".join(columns_in(part.expressions[0])): len(part.expressions)
        for part in parts
        if isinstance(part, Numeric) and part.spline
    }
    curves = [f"{size} degrees of freedom for {label}" for label, size in sizes.items()]
    return f"Curves were restricted cubic splines, with {_listed(curves)}." if curves else ""


def _rows(estimate: Estimate) -> list[str]:
    rows, roles = estimate.rows, estimate.roles
    used = f"All {rows.used:,} rows were analysed."
    if lost := rows_lost(rows):
        used = f"Of {rows.read:,} rows, we left out {_listed(lost)}, and analysed {rows.used:,}."
    filled = "Missing numbers were replaced by the median and marked by an indicator; missing labels formed a level."
    return [
        used,
        filled if estimate.blueprint.indicate else "",
        f"Each row counted as often as {roles.weights.name} says." if roles.weights else "",
        f"Rows were weighted by the sampling weights in {roles.sampling_weights.name}."
        if roles.sampling_weights
        else "",
    ]


def _estimation(estimate: Estimate) -> str:
    if (penalty := estimate.penalty) is not None:
        kind = "an elastic-net" if penalty.l1 and penalty.l2 else "a lasso" if penalty.l1 else "a ridge"
        scaled = " on standardised predictors" * penalty.standardize
        chosen = ", chosen by cross-validated log loss" * (penalty.held_out_loss is not None)
        return f"Coefficients were estimated with {kind} penalty{scaled} ({penalty_sizes(penalty)}){chosen}."
    if estimate.method == "firth":
        reason = ", because the data were separated" * bool(estimate.separated)
        flic = " The intercept was then refitted by maximum likelihood (FLIC)." * bool(estimate.intercept_shift)
        return f"Coefficients were estimated by Firth's penalised likelihood{reason}.{flic}"
    if estimate.method == "generative":
        return "Coefficients were derived from a Gaussian naive Bayes model."
    return "Coefficients were estimated by maximum likelihood."


def _intervals(estimate: Estimate) -> str:
    if (covariance := estimate.covariance) is None:
        return "Odds ratios are given without confidence intervals."
    kind = f"Wald confidence intervals{ERRORS[covariance.kind]}"
    if estimate.roles.cluster:
        kind += f", with clusters defined by {estimate.roles.cluster}"
    if (profile := estimate.profile) is not None:
        others = "" if len(profile.positions) == len(covariance.matrix) else f" for separated terms, and else {kind}"
        kind = f"profile-likelihood confidence intervals{others}"
    return f"Odds ratios are given with 95% {kind}."


def _validation(result: Performance) -> str:
    assert result.resampling is not None
    count = result.resampling.resamples
    scheme = {
        "folds": f"{count:,}-fold cross-validation",
        "leave-one-out": "leave-one-out cross-validation",
        "bootstrap": f"the optimism-corrected bootstrap with {count:,} resamples",
    }[result.basis]
    failed = f" ({result.resampling.failed:,} could not be fitted)" if result.resampling.failed else ""
    return f"The model was validated internally by {scheme}, repeating the whole fit in each resample{failed}."


def _measures(estimate: Estimate) -> str:
    calibration = ", calibration by its intercept and slope," * (estimate.family == "binary")
    return (
        f"Discrimination was measured by the area under the ROC curve{calibration} and overall accuracy by the Brier "
        "score and log loss."
    )
