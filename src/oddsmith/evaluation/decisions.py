"""Where to cut: the rule that turns probabilities into labels, and what it costs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.evaluation.ranking import Step
from oddsmith.evaluation.results import Decision
from oddsmith.families.binary import expit

_MISTAKES = ("false_positive", "false_negative")


@dataclass(frozen=True, slots=True)
class Rule:
    """How a model's scores are read. Without an event there is no threshold, and the likeliest class is chosen."""

    classes: int
    ordered: bool
    threshold: float | None
    costs: tuple[float, float] | None = None


def rule_for(estimate: Estimate, threshold: float | None, costs: Mapping[str, float] | None) -> Rule:
    """Check what the user asked for. Costs set the threshold, unless one is given."""
    classes = len(estimate.target.classes)
    if estimate.family == "conditional":
        raise OddsmithError(
            "A conditional model compares rows within a stratum and gives no row a risk of its own, so it has no AUC, "
            "calibration or accuracy. Judge it by its likelihood and drop1(), or fit a binary model to predict."
        )
    if estimate.family != "binary":
        if threshold is not None or costs is not None:
            raise OddsmithError(
                f"A {estimate.family} model predicts its likeliest class. Leave threshold and costs out."
            )
        return Rule(classes, estimate.family == "ordinal", None)
    pair = None if costs is None else _checked_costs(costs)
    if threshold is None:
        threshold = 0.5 if pair is None else pair[0] / sum(pair)
    if not (_is_number(threshold) and 0 <= threshold <= 1):
        raise OddsmithError(f"threshold must be a probability from 0 to 1, not {threshold!r}.")
    return Rule(classes, False, float(threshold), pair)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _checked_costs(costs: Mapping[str, float]) -> tuple[float, float]:
    if not (isinstance(costs, Mapping) and costs and set(costs) <= set(_MISTAKES)):
        raise OddsmithError('costs names what each mistake costs, as in {"false_positive": 1, "false_negative": 5}.')
    for mistake, cost in costs.items():
        if not (_is_number(cost) and 0 < cost < 1e100):
            raise OddsmithError(f"The cost of a {mistake.replace('_', ' ')} must be a number above 0, not {cost!r}.")
    return float(costs.get(_MISTAKES[0], 1)), float(costs.get(_MISTAKES[1], 1))


class CheapestCut:
    """Tries every distinct score as the threshold while a ranking goes by."""

    def __init__(self, costs: tuple[float, float], others: float, events: float) -> None:
        self._costs, self._others, self._events = costs, others, events
        self._implied = costs[0] / sum(costs)
        self._least = self._at_implied = costs[1] * events
        self._best = math.nan

    def add(self, step: Step) -> None:
        missed = np.maximum(self._events - step.true_positives, 0)
        costs, chances = self._costs[0] * step.false_positives + self._costs[1] * missed, expit(-step.ranking[0])
        if costs[best := costs.argmin()] < self._least:
            self._least, self._best = float(costs[best]), float(chances[best])
        if reaching := np.count_nonzero(chances >= self._implied):
            self._at_implied = float(costs[reaching - 1])

    def decision(self) -> Decision:
        false_positive, false_negative = self._costs
        total = self._others + self._events
        return Decision(
            false_positive=false_positive,
            false_negative=false_negative,
            threshold=self._implied,
            cost=self._at_implied / total,
            best_threshold=self._best,
            best_cost=self._least / total,
            cost_all=false_positive * self._others / total,
            cost_none=false_negative * self._events / total,
        )
