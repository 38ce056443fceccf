"""Which factors keep a column for their reference level: the rule of R's `model.matrix`."""

from collections.abc import Container

from oddsmith.formulas.formula import Formula


def fully_coded(formula: Formula, factors: Container[str], intercept: bool) -> set[tuple[int, str]]:
    """The (term index, factor) pairs that need a column for every level.

    A factor is coded against its reference when the rest of its term lies within an earlier term, lower orders
    coming first. Without an intercept, the first factor stands in for it.
    """
    full = set()
    spanned: set[frozenset[str]] = {frozenset()}
    for index, term in sorted(enumerate(formula.terms), key=lambda pair: len(pair[1])):
        whole = frozenset(variable.label for variable in term)
        margins = {label: whole - {label} for label in sorted(whole, key=formula.order.__getitem__)}
        for label, margin in margins.items():
            if label in factors and (margin not in spanned or not intercept):
                full.add((index, label))
                intercept = True
        spanned.update([whole], margins.values())
    return full
