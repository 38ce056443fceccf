"""Which estimate answers a request, and which requests are refused."""

from oddsmith.engines import Engine
from oddsmith.errors import OddsmithError
from oddsmith.estimation.optimum import Optimum
from oddsmith.estimation.problem import pose
from oddsmith.estimation.request import Columns, Request
from oddsmith.estimation.unpenalised import fit_unpenalised
from oddsmith.families import Family
from oddsmith.parallel import solving
lazy from oddsmith.estimation.budgeted import fit_on_budget
lazy from oddsmith.estimation.generative import fit_generative
lazy from oddsmith.estimation.penalised import fit_penalised, pose_penalised

MOST_COEFFICIENTS = 10_000
"""Without a penalty. The information matrix grows with the square of their number, and solving it with the cube."""


def check_size(family: Family, intercept: bool, width: int, rows: float, request: Request) -> None:
    """Refuse an unpenalised design that is too wide. It needs only the counts, so it can come before the matrix."""
    if request.is_penalised or request.method == "generative":
        return
    per_predictor = width + (intercept and not family.absorbs_intercept)
    coefficients = per_predictor * family.predictors
    way_out = 'Add a penalty such as l2="cv", or use fewer columns or levels.'
    if per_predictor > rows:
        raise OddsmithError(f"The model has more coefficients ({coefficients:,}) than rows ({rows:,.0f}). {way_out}")
    if coefficients > MOST_COEFFICIENTS:
        raise OddsmithError(
            f"The model has {coefficients:,} coefficients; "
            f"without a penalty the limit is {MOST_COEFFICIENTS:,}. {way_out}"
        )


def _check_request(engine: Engine, family: Family, intercept: bool, request: Request) -> None:
    if family.absorbs_intercept:
        if request.method in ("firth", "generative"):
            raise OddsmithError(
                f'The {family.name} family does not offer method="{request.method}". '
                "Leave method out; for separated or sparse data add a penalty such as l2=1."
            )
        if request.is_on_budget:
            raise OddsmithError(
                f'The {family.name} family takes solver="newton", "lbfgs" or "gradient" only. Leave solver out.'
            )
    if request.method == "generative" and (not intercept or engine.pilot.offset is not None):
        raise OddsmithError(
            'method="generative" always has an intercept and takes no offset. Leave out "- 1" and offset.'
        )
    if request.l1 and request.solver not in ("auto", "newton"):
        raise OddsmithError("The lasso's exact zeros need the default solver. Leave solver out, or use l2 alone.")
    if request.method == "firth" and request.is_on_budget:
        raise OddsmithError(
            'Gradient and stochastic ascent climb the plain likelihood. Leave out solver or method="firth".'
        )


def find_optimum(engine: Engine, family: Family, intercept: bool, columns: Columns, request: Request) -> Optimum:
    """Fit a design in raw units, without its intercept's column. Give a multinomial family its reference class."""
    _check_request(engine, family, intercept, request)
    with solving():
        check_size(family, intercept, len(columns.names), max(engine.rows, engine.total_weight), request)
        if request.method == "generative":
            return fit_generative(pose(engine, family, intercept, drop_aliased=False), columns)
        if request.is_penalised:
            problem = pose_penalised(engine, family, intercept, columns, request)
        else:
            problem = pose(engine, family, intercept)
        if request.is_on_budget:
            return fit_on_budget(problem, columns, request)
        return (fit_penalised if request.is_penalised else fit_unpenalised)(problem, columns, request)
