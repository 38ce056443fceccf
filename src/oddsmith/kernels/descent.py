"""Coordinate descent on a quadratic model with a lasso penalty."""

from oddsmith.kernels.compiler import add_multiple, kernel, patient_kernel
from oddsmith.records import Floats, Integers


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
            pull = hessian[j, j] * old - slope[j]
            excess = abs(pull) - l1[j]
            new = 0.0 if excess <= 0 or curvature <= 0 else (excess if pull > 0 else -excess) / curvature
            if new != old:
                coefficients[j] = new
                add_multiple(slope, new - old, hessian[j])
                fall += 0.5 * curvature * (new - old) * (new - old)
        if fall <= 1e-4 * enough or (fall <= enough and fall * fall <= enough * (before - fall)):
            return True
    return False


@kernel
def sweep_columns(
    starts: Integers,
    rows: Integers,
    values: Floats,
    order: Integers,
    weights: Floats,
    means: Floats,
    squares: Floats,
    gradient: Floats,
    l1: Floats,
    l2: Floats,
    coefficients: Floats,
    shifts: Floats,
    intercept_slope: float,
    total_weight: float,
) -> tuple[float, float]:
    """One sweep over compressed columns, each centred on its weighted mean without being changed.

    `shifts` is the change in each row's slope so far, and `squares` the centred columns' curvature.
    Gives the fall in the model and the intercept's new slope.
    """
    fall = 0.0
    for j in order:
        slope = gradient[j] - means[j] * intercept_slope
        for k in range(starts[j], starts[j + 1]):
            slope += values[k] * shifts[rows[k]]
        old = coefficients[j]
        curvature = squares[j] + l2[j]
        pull = squares[j] * old - slope
        excess = abs(pull) - l1[j]
        new = 0.0 if excess <= 0 or curvature <= 0 else (excess if pull > 0 else -excess) / curvature
        if new != old:
            change = new - old
            coefficients[j] = new
            for k in range(starts[j], starts[j + 1]):
                shifts[rows[k]] += change * values[k] * weights[rows[k]]
            intercept_slope += change * means[j] * total_weight
            fall += 0.5 * curvature * change * change
    return fall, intercept_slope
