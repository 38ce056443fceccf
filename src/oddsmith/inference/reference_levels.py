"""Log odds ratios of a penalised fit, in which every level and every class has a coefficient."""

import numpy as np

from oddsmith.estimate import Estimate
from oddsmith.formulas import Blueprint, Indicators
from oddsmith.records import Floats


def against_reference(estimate: Estimate) -> Floats:
    """What each parameter would be if reference levels, and the first class, had no coefficients of their own."""
    blueprint = estimate.blueprint
    grids = [_grid(blueprint, index, estimate.slopes) for index in range(len(blueprint.terms))]
    rows = [_term_ratios(blueprint, index, grids) for index in range(len(grids))]
    baseline = _at_reference(blueprint, (), range(len(grids)), grids)
    if estimate.has_intercept:
        rows.insert(0, (estimate.intercepts + baseline)[None])
    ratios = np.vstack([np.empty((0, estimate.slopes.shape[1])), *rows])
    if estimate.family == "multinomial":
        ratios = ratios - ratios[:, :1]
    return np.append(ratios.T.ravel(), estimate.cuts - baseline if len(estimate.cuts) else [])


def _grid(blueprint: Blueprint, index: int, slopes: Floats) -> Floats:
    """A term's coefficients with an axis per part and a last for the classes; zeros where a level has no column."""
    parts = blueprint.terms[index].parts
    shape = [blueprint.part_width(part) for part in parts]
    cells = np.zeros((int(np.prod(shape)), slopes.shape[1]))
    span = blueprint.spans[index]
    cells[blueprint.kept(index)] = slopes[span.start : span.stop]
    grid = cells.reshape(*shape, slopes.shape[1], order="F")
    for axis, part in enumerate(parts):
        if isinstance(part, Indicators) and not part.full:
            grid = np.insert(grid, blueprint.factors[part.label].reference, 0, axis)
    return grid


def _at_reference(
    blueprint: Blueprint, labels: tuple[str, ...], terms: tuple[int, ...] | range, grids: list[Floats]
) -> Floats:
    """What the terms add to the one with parts `labels`, when their other factors are at reference and numbers 0."""
    total: Floats = np.zeros(1)
    for index in terms:
        parts = blueprint.terms[index].parts
        if all(part.label in labels or isinstance(part, Indicators) for part in parts):
            where = [slice(None) if part.label in labels else blueprint.factors[part.label].reference for part in parts]
            left = [part.label for part in parts if part.label in labels]
            total = total + grids[index][tuple(where)].transpose(*map(left.index, labels), len(labels))
    return total


def _term_ratios(blueprint: Blueprint, index: int, grids: list[Floats]) -> Floats:
    parts = blueprint.terms[index].parts
    labels = tuple(part.label for part in parts)
    grid = grids[index] + _at_reference(blueprint, labels, blueprint.contained_in[index], grids)
    for axis, part in enumerate(parts):
        if not isinstance(part, Indicators):
            continue
        reference = blueprint.factors[part.label].reference
        # Without the margin, as in age:sex without age, each level's coefficient is a slope in its own right.
        margin = set(labels) - {part.label}
        if not margin or any(margin == {each.label for each in term.parts} for term in blueprint.terms):
            grid = grid - np.take(grid, [reference], axis)
        if not part.full:
            grid = np.delete(grid, reference, axis)
    return grid.reshape(-1, grid.shape[-1], order="F")[blueprint.kept(index)]
