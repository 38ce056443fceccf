"""From a fit's setup to the estimator's request, and from its optimum to an estimate. Any engine may hold the rows."""

import numpy as np
from msgspec import structs

from oddsmith.engines import Engine
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Covariance, CovarianceKind, Estimate, Penalty, RowCounts
from oddsmith.estimation.choice import check_size, find_optimum
from oddsmith.estimation.optimum import Optimum
from oddsmith.estimation.request import Columns, Request
from oddsmith.families import Binary, Conditional, Family, Multinomial, Ordinal
from oddsmith.fitting.options import refuse_unknown
from oddsmith.fitting.reading import Setup
from oddsmith.formulas import Blueprint
from oddsmith.inference.table import default_profile_positions, profiles_by_default
from oddsmith.records import Floats, Note
lazy from oddsmith.inference.flic import intercept_shift
lazy from oddsmith.inference.influence import row_figures
lazy from oddsmith.inference.sandwich import robust_covariance

_CHECKED_FOR_INFLUENCE = 50_000  # rows x coefficients
MOST_PENALISED_COEFFICIENTS = 5_000_000


def family_of(setup: Setup) -> Family:
    if setup.family in ("binary", "conditional"):
        return Binary() if setup.family == "binary" else Conditional()
    return (Multinomial if setup.family == "multinomial" else Ordinal)(len(setup.target.classes))


def term_factors(setup: Setup) -> dict[str, float]:
    """The user's penalty factors by term label. Those of a factor may be given under its column's name."""
    given = setup.options.penalty_factors
    if not given:
        return {}
    labels = setup.formula.labels
    spellings = {f"C({name})": name for name in setup.formula.factors} | {label: label for label in labels}
    try:
        refuse_unknown(given, spellings, "term")
    except OddsmithError as error:
        raise OddsmithError(f"penalty_factors: {error}") from None
    return {spellings[term]: factor for term, factor in given.items()}


def refuse_oversized(setup: Setup, blueprint: Blueprint, rows: int) -> None:
    """Stop before a design is built that could not be fitted."""
    options, family = setup.options, family_of(setup)
    request = Request(method=options.method, l1=options.l1, l2=options.l2)
    check_size(family, blueprint.intercept, blueprint.width, max(rows, sum(setup.target.counts)), request)
    if (count := blueprint.width * family.predictors) > MOST_PENALISED_COEFFICIENTS:
        raise OddsmithError(
            f"The model has {count:,} coefficients; the limit is {MOST_PENALISED_COEFFICIENTS:,}. "
            "Cross fewer factors, or merge rare levels."
        )


def describe_columns(setup: Setup, blueprint: Blueprint) -> tuple[Columns, Floats | None]:
    """The design's columns as the estimator knows them, and each one's penalty factor if the user gave any."""
    terms = [blueprint.terms[index].label for index in blueprint.term_of]
    given = term_factors(setup)
    factors = np.array([given.get(term, 1.0) for term in terms]) if given else None
    return Columns(blueprint.names, terms, blueprint.is_indicator), factors


def solve(
    engine: Engine, setup: Setup, blueprint: Blueprint, start: Optimum | None = None, *, resampled: bool = False
) -> Optimum:
    options = setup.options
    columns, factors = describe_columns(setup, blueprint)
    request = Request(
        method=options.method,
        l1=options.l1,
        l2=options.l2,
        standardize=options.standardize,
        penalty_factors=factors,
        solver=options.solver,
        seed=options.seed,
        start=None if start is None else start.restart,
        trace=options.trace,
        whole_rows=resampled or options.sampling_weights is not None,
    )
    return find_optimum(engine, family_of(setup), blueprint.intercept, columns, request)


def _errors(setup: Setup, optimum: Optimum) -> tuple[Covariance | None, tuple[Note, ...]]:
    options = setup.options
    if (model := optimum.covariance) is None:
        return None, ()
    kind: CovarianceKind = "cluster" if options.cluster else "survey" if options.sampling_weights else options.cov
    return (Covariance(matrix=model), ()) if kind == "model" else robust_covariance(optimum, kind)


def _count_influential(setup: Setup, optimum: Optimum) -> int:
    """Only a small table is searched, where it costs next to nothing and one row can matter most."""
    small = optimum.problem.likelihood.engine.rows * len(optimum.raw) <= _CHECKED_FOR_INFLUENCE
    if not small or setup.family != "binary" or optimum.solver_covariance is None or optimum.unbounded:
        return 0
    distances = row_figures(optimum, survey=setup.options.sampling_weights is not None)["cooks_distance"]
    return int(np.count_nonzero(distances > 1))


def assemble(setup: Setup, blueprint: Blueprint, optimum: Optimum, rows: RowCounts, means: Floats) -> Estimate:
    """`means` are those of every design column, the aliased too."""
    options = setup.options
    intercepts, slopes = optimum.intercepts, optimum.coefficients
    if setup.family == "multinomial" and len(slopes) < len(setup.target.classes):
        intercepts, slopes = np.insert(intercepts, 0, 0), np.insert(slopes, 0, 0, axis=0)
    penalty = None
    if optimum.method == "penalized":
        penalty = Penalty(
            l1=optimum.l1, l2=optimum.l2, standardize=options.standardize, held_out_loss=optimum.held_out_loss
        )
    covariance, notes = _errors(setup, optimum)
    shift, log_likelihood = 0.0, float(optimum.log_likelihood)
    if options.flic and optimum.method == "firth":
        shift, log_likelihood = intercept_shift(optimum)
    estimate = Estimate(
        family=setup.family,
        method=optimum.method,
        formula=setup.formula.text,
        target=setup.target,
        columns=setup.columns,
        blueprint=blueprint if len(optimum.kept) == blueprint.width else blueprint.drop(optimum.aliased),
        roles=setup.roles,
        na=None if options.reading.na is None else tuple(options.reading.na),
        has_intercept=optimum.problem.intercept,
        intercepts=intercepts + shift,
        intercept_shift=shift,
        influential=_count_influential(setup, optimum),
        slopes=np.ascontiguousarray(slopes.T),
        cuts=optimum.extra,
        means=means[optimum.kept],
        covariance=covariance,
        separated=optimum.separated,
        unbounded=optimum.unbounded,
        penalty=penalty,
        rows=rows,
        log_likelihood=log_likelihood,
        null_log_likelihood=float(optimum.null_log_likelihood),
        converged=bool(optimum.converged),
        iterations=int(optimum.iterations),
        notes=(*setup.notes, *blueprint.notes, *optimum.notes, *notes),
    )
    if estimate.robust or not profiles_by_default(estimate):
        return estimate
    if len(profiled := default_profile_positions(estimate)) == len(estimate.parameters.values):
        return estimate
    scope = "only the separated terms have profile-likelihood bounds and tests, and the others Wald's"
    message = (
        f"""The table is large, so {scope if profiled else "bounds and tests are Wald's"}. """
        'To profile every term, ask for ci="profile".'
    )
    return structs.replace(estimate, notes=(*estimate.notes, Note("profile", message)))
