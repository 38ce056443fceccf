"""Coordinate descent on a quadratic model with a lasso penalty."""

from oddsmith.kernels.compiler import add_multiple, helper, kernel, patient_kernel
from oddsmith.records import Floats, Integers


@helper
def soft_threshold(pull: float, l1: float, curvature: float) -> float:
    """The b that minimises curvature·b²/2 - pull·b + l1·|b|."""
    excess = abs(pull) - l1
    return 0.0 if excess <= 0 or curvature <= 0 else (excess if pull > 0 else -excess) / curvature


@patient_kernel
def descend_gram(
    hessian: Floats,
    l1: Floats,
    l2: Floats,
    coefficients: Floats,
    slope: Floats,
    orders: Integers,
    enough: float,
    sweeps: int,
) -> bool:
    """Sweep until the falls to come, taken as a geometric series, add up to under `enough`; say whether they do.

    `slope` is the gradient of the model without its penalties, and is kept up to date. The sweeps take their
    `orders` in turn: one fixed order crawls where many columns share a factor.
    """
    fall = 0.0
    for sweep in range(sweeps):
        before, fall = fall, 0.0
        for j in orders[sweep % len(orders)]:
            old = coefficients[j]
            curvature = hessian[j, j] + l2[j]
            new = soft_threshold(hessian[j, j] * old - slope[j], l1[j], curvature)
            if new != old:
                coefficients[j] = new
                add_multiple(slope, new - old, hessian[j])
                fall += 0.5 * curvature * (new - old) * (new - old)
        if fall <= 1e-4 * enough or (fall <= enough and fall * fall <= enough * (before - fall)):
            return True
    return False


@kernel
def column_moments(
    starts: Integers, rows: Integers, values: Floats, chosen: Integers, weights: Floats, centring: float, out: Floats
) -> None:
    """Each chosen column's weighted mean and its curvature about that. `centring` is 1 / Σ weights, or 0 for none."""
    for j in chosen:
        total = square = 0.0
        for k in range(starts[j], starts[j + 1]):
            term = values[k] * weights[rows[k]]
            total += term
            square += term * values[k]
        out[j, 0] = total * centring
        out[j, 1] = max(square - total * total * centring, 1e-12 * square)


@kernel
def sweep_columns(
    starts: Integers,
    rows: Integers,
    values: Floats,
    order: Integers,
    weights: Floats,
    moments: Floats,
    gradient: Floats,
    l1: Floats,
    l2: Floats,
    coefficients: Floats,
    shifts: Floats,
    intercept_slope: float,
    total_weight: float,
) -> tuple[float, float]:
    """One sweep over compressed columns, each centred on its weighted mean without being changed.

    `shifts` is the change in each row's slope so far. Gives the fall in the model and the intercept's new slope.
    """
    fall = 0.0
    for j in order:
        mean, square = moments[j, 0], moments[j, 1]
        slope = gradient[j] - mean * intercept_slope
        for k in range(starts[j], starts[j + 1]):
            slope += values[k] * shifts[rows[k]]
        old = coefficients[j]
        curvature = square + l2[j]
        new = soft_threshold(square * old - slope, l1[j], curvature)
        if new != old:
            change = new - old
            coefficients[j] = new
            for k in range(starts[j], starts[j + 1]):
                shifts[rows[k]] += change * values[k] * weights[rows[k]]
            intercept_slope += change * mean * total_weight
            fall += 0.5 * curvature * change * change
    return fall, intercept_slope
