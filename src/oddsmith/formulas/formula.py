"""A formula read against a table's column names, before any cell has been seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from oddsmith.errors import OddsmithError
from oddsmith.formulas.algebra import Expansion, Interaction, leaves
from oddsmith.formulas.syntax import Node, read_formula
from oddsmith.formulas.variables import Variables
from oddsmith.tables import find_name
from oddsmith.tables.terminal import quoted


@dataclass(frozen=True, slots=True)
class Formula:
    """Column names are in the table's own spelling, and `.` is already expanded."""

    text: str
    target: str
    intercept: bool
    terms: tuple[Interaction, ...]
    columns: tuple[str, ...]  # the raw predictors, in order of use
    references: dict[str, str | None]  # for each column inside C(), the reference level that it names
    numbers: frozenset[str]  # the columns inside any other function
    dotted: tuple[str, ...]  # the columns that only `.` brought in
    order: dict[str, int] = field(repr=False)  # where each variable is first written
    _source: tuple[Node, Sequence[str], frozenset[str]] = field(repr=False, compare=False)

    @property
    def factors(self) -> frozenset[str]:
        """The columns that must be read as categories."""
        return frozenset(self.references)

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of each term."""
        return tuple(":".join(variable.label for variable in term) for term in self.terms)

    def without(self, columns: Iterable[str]) -> Formula:
        """The same formula with more columns, such as identifiers, kept out of `.`."""
        right, names, left_out = self._source
        wider = left_out.union(columns)
        return self if wider == left_out else _expand(self.text, self.target, right, names, wider)


def parse(text: str | None, names: Sequence[str], leave_out: Iterable[str] = ()) -> Formula:
    """Read a formula. A name alone is that target on all other columns, and None is the last column on them.

    `leave_out` names the columns that options use, which `.` never includes.
    """
    left_out = frozenset(leave_out)
    if text is None:
        text = next((name for name in reversed(names) if name not in left_out), None)
        if text is None:
            raise OddsmithError("The table has no column left to predict. Add the target's column.")
    if not isinstance(text, str):
        raise OddsmithError(f'A formula is text, such as "y ~ a + b", not {type(text).__name__}.')
    left, right = read_formula(text, names)
    if left.kind != "name":
        raise OddsmithError(
            "The left side of a formula is one column, the target. For successes out of a total, use the option trials."
        )
    whole_formula = "~" in text and text not in names
    try:
        target = find_name(left.text, names)
    except OddsmithError as error:
        if whole_formula or not set(text) & set("+*:(="):
            raise
        raise OddsmithError(f'{error} A formula needs a ~, as in "target ~ a + b".') from None
    if not whole_formula:
        text = f"{target} ~ ." if target.isidentifier() else f"`{target.replace('`', '``')}` ~ ."
    return _expand(text, target, right, names, left_out)


def _expand(text: str, target: str, right: Node, names: Sequence[str], left_out: frozenset[str]) -> Formula:
    reader = Variables(text, names)
    variables = {id(leaf): reader.read(leaf) for leaf in leaves(right)}
    set_aside = {target, *left_out, *reader.references, *reader.splined}
    expansion = Expansion(variables, (name for name in names if name not in set_aside))
    terms = expansion.whole(right)
    used = dict.fromkeys(variable for term in terms for variable in term)
    columns = dict.fromkeys(column for variable in used for column in variable.columns)
    numbers = frozenset(column for variable in used if variable.expression for column in variable.columns)
    if target in columns:
        raise OddsmithError(f"The target {quoted(target)} is also a predictor. Take it off the formula's right side.")
    if not terms and not expansion.intercept:
        raise OddsmithError("The formula has no terms and no intercept, so there is nothing to fit. Add a term.")
    if clash := numbers.intersection(reader.references):
        raise OddsmithError(f"Column {quoted(min(clash))} is both inside C() and used as a number. Choose one.")
    written = dict.fromkeys(variable.label for variable in [*variables.values(), *used])
    return Formula(
        text=text,
        target=target,
        intercept=expansion.intercept,
        terms=tuple(terms),
        columns=tuple(columns),
        references={name: level for name, level in reader.references.items() if name in columns},
        numbers=numbers,
        dotted=tuple(name for name in columns if name not in reader.named),
        order={label: place for place, label in enumerate(written)},
        _source=(right, names, left_out),
    )
