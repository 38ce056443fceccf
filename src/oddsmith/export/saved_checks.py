"""Whether the parts of a loaded estimate agree with each other."""

from collections.abc import Iterator

import numpy as np

from oddsmith.estimate import Estimate
from oddsmith.formulas import FactorInput, Indicators
from oddsmith.formulas.blueprint import MISSING_CODE
from oddsmith.formulas.expressions import columns_in
from oddsmith.tables import Factor, Number


def contradiction(estimate: Estimate) -> str | None:
    """The first fault, if there is one. Each check may rely on those before it."""
    checks = (check for group in (_target, _design, _figures) for check in group(estimate))
    return next((fault for holds, fault in checks if not holds), None)


def _target(estimate: Estimate) -> Iterator[tuple[bool, str]]:
    target = estimate.target
    classes = target.classes
    has_event = estimate.family in ("binary", "conditional")
    yield (
        len(set(classes)) == len(classes) >= 2 and (len(classes) == 2 or not has_event),
        "its classes do not suit its family",
    )
    yield target.positive in classes if has_event else target.positive is None, "its event is not one of two classes"
    yield len(target.counts) == len(classes) and min(target.counts) > 0, "its class counts are not those of its classes"
    levels = target.column.levels if isinstance(target.column, Factor) else ("0", "1")
    yield levels == classes and _has_labels(target.column), "its classes are not the target's labels"
    yield (estimate.family == "conditional") == (estimate.roles.strata is not None), "its strata do not suit its family"


def _has_labels(column: Number | Factor) -> bool:
    try:
        return isinstance(column, Number) or bool(column.labels and column.spellings)
    except ValueError, KeyError:
        return False


def _design(estimate: Estimate) -> Iterator[tuple[bool, str]]:
    blueprint = estimate.blueprint
    for name, column in estimate.columns.items():
        yield name == column.name and _has_labels(column), f"the description of column {name!r} is inconsistent"
    for source in blueprint.inputs:
        described = estimate.columns.get(source.name)
        if isinstance(source, FactorInput):
            count = len(described.levels) if isinstance(described, Factor) else 0
            known = count > 0 and all(0 <= code < count or code == MISSING_CODE for code in source.codes)
        else:
            known = isinstance(described, Number)
        yield known, f"its terms and columns disagree about {source.name!r}"
    for term in blueprint.terms:
        fault = f"the term {term.label!r} is inconsistent"
        yield bool(term.parts), fault
        cells = 1
        for part in term.parts:
            if isinstance(part, Indicators):
                yield part.label in blueprint.factors, fault
            else:
                names = {name for expression in part.expressions for name in columns_in(expression)}
                yield bool(part.expressions) and names <= blueprint.numbers.keys(), fault
            cells *= blueprint.part_width(part)
        yield len({cell for cell in term.dropped if 0 <= cell < cells}) == len(term.dropped), fault


def _figures(estimate: Estimate) -> Iterator[tuple[bool, str]]:
    width, classes = estimate.blueprint.width, len(estimate.target.classes)
    predictors = classes if estimate.family == "multinomial" else 1
    shapes = {
        "intercepts": (predictors,),
        "slopes": (width, predictors),
        "cuts": (classes - 1 if estimate.family == "ordinal" else 0,),
        "means": (width,),
    }
    for name, shape in shapes.items():
        values = getattr(estimate, name)
        yield values.shape == shape, f"its {name} have the shape {values.shape}, where its terms need {shape}"
        yield bool(np.isfinite(values).all()), f"one of its {name} is not a number"
    yield bool((np.diff(estimate.cuts) >= 0).all()), "its cuts are out of order"
    count = len(estimate.parameters.values)
    positions = [*estimate.separated, *estimate.unbounded]
    if (covariance := estimate.covariance) is not None:
        yield covariance.matrix.shape == (count, count), "its covariance does not match its coefficients"
    if (profile := estimate.profile) is not None:
        shapes_agree = {profile.low.shape, profile.high.shape, profile.statistic.shape} == {(len(profile.positions),)}
        yield shapes_agree and covariance is not None, "its profile bounds do not match its coefficients"
        positions += profile.positions
    yield all(0 <= position < count for position in positions), "it refers to a coefficient that it lacks"
