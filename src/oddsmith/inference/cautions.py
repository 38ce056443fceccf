"""The diagnostics that cost nothing once a model is fitted, and words for those that are a problem."""

import numpy as np

from oddsmith.estimate import Estimate
from oddsmith.linalg import Cholesky
from oddsmith.records import Floats
from oddsmith.tables.terminal import listed, quoted

FEW_EVENTS = 10
HIGH_INFLATION = 10
_WIDEST_CHECKED = 300
_NAMES_SHOWN = 5


def events_per_coefficient(estimate: Estimate) -> float | None:
    """The rows of the rarest class for each slope; for an ordinal model, those on the rarer side of the best cut."""
    counts, width = np.array(estimate.target.counts), estimate.blueprint.width
    if estimate.family == "ordinal":
        counts = np.minimum(counts.cumsum(), counts.sum() - counts.cumsum()).max(keepdims=True)
    return float(counts.min()) / width if width else None


def variance_inflation(estimate: Estimate, covariance: Floats) -> dict[int, tuple[int, float]]:
    """By each term's index, its number of slopes and their generalised inflation factor (Fox and Monette, 1992)."""
    errors = np.sqrt(covariance.diagonal())
    slopes = np.array(estimate.positions(range(estimate.blueprint.width)), np.intp)
    correlations = (covariance / np.outer(errors, errors))[np.ix_(slopes, slopes)]
    precision, factors = Cholesky(correlations).inverse(), {}
    for index, span in enumerate(estimate.blueprint.spans):
        if span:
            own = np.searchsorted(slopes, estimate.positions(span))
            log_factor = sum(np.linalg.slogdet(each[own][:, own])[1] for each in (correlations, precision))
            factors[index] = len(own), float(np.exp(min(log_factor, 700)))
    return factors


def cautions(estimate: Estimate) -> list[str]:
    """A sentence for each diagnostic that is a problem."""
    if (covariance := estimate.covariance) is None:
        return []
    found = []
    events = events_per_coefficient(estimate)
    if estimate.method == "mle" and events is not None and events < FEW_EVENTS:
        way_out = "Use fewer terms" + ("." if estimate.family in ("ordinal", "conditional") else ', or method="firth".')
        found.append(
            f"The rarer outcome has only {np.floor(10 * events) / 10:g} rows for each coefficient, so odds ratios "
            f"may be exaggerated. {way_out}"
        )
    comparable = estimate.has_intercept or estimate.family in ("ordinal", "conditional")
    # The covariance of a few clusters, or of a separated fit, shows overlaps that the columns do not have.
    checkable = not (estimate.roles.cluster or estimate.unbounded) and len(covariance.matrix) <= _WIDEST_CHECKED
    if comparable and checkable and (names := _inflated(estimate, covariance.matrix)):
        shown = listed(map(quoted, names), _NAMES_SHOWN)
        found.append(
            f"Other terms nearly repeat {shown} (variance inflation over {HIGH_INFLATION}), "
            "so their separate effects are uncertain. Predictions are not harmed."
        )
    if count := estimate.influential:
        found.append(
            f"{count:,} {'row moves' if count == 1 else 'rows each move'} the fit a long way (Cook's distance over 1). "
            "Find them with influence() or --influence."
        )
    return found


def _inflated(estimate: Estimate, covariance: Floats) -> list[str]:
    """Terms that share a column, as a square or an interaction does, overlap by design and are not named."""
    terms = estimate.blueprint.terms
    if len(terms) < 2 or not (covariance.diagonal() > 0).all():
        return []
    used = [name for term in terms for name in term.columns]
    return [
        terms[index].label
        for index, (count, factor) in variance_inflation(estimate, covariance).items()
        if factor ** (1 / count) > HIGH_INFLATION and all(used.count(name) == 1 for name in terms[index].columns)
    ]
