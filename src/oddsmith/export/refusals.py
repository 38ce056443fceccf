"""What the SQL and ONNX exports share: their errors for what cannot be exported."""

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.formulas import Blueprint
from oddsmith.tables.terminal import quoted


def refuse_conditional(estimate: Estimate, target: str) -> None:
    if estimate.family == "conditional":
        raise OddsmithError(
            f"A conditional model cannot be exported to {target}: a row's probability depends on the rest of its "
            "stratum. Use predict_proba or log_odds."
        )


def inexpressible(blueprint: Blueprint, column: str, reason: str) -> OddsmithError:
    """The error for a column that a target cannot read as `predict_proba` does, naming its first term."""
    label = next((term.label for term in blueprint.terms if column in term.columns), column)
    return OddsmithError(f"Term {quoted(label)} cannot be exported: {reason}")
