"""Which columns a fit reads, and what each is for."""

from dataclasses import dataclass, replace

from oddsmith.errors import OddsmithError
from oddsmith.fitting.options import ID_ROLES, NUMBER_ROLES, Options
from oddsmith.formulas import Formula, parse
from oddsmith.tables import Role, Table
from oddsmith.tables.spelling import UnknownColumnError
from oddsmith.tables.terminal import quoted


@dataclass(frozen=True, slots=True)
class Plan:
    """What the header, the formula and the options settle, before a row is read."""

    formula: Formula
    options: Options
    """With columns named as the table spells them."""
    roles: dict[str, Role]
    """The columns to survey. Cluster and stratum ids need none."""

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(name for role, name in self.options.role_columns.items() if role in ID_ROLES))

    @property
    def names(self) -> list[str]:
        """Every column to read."""
        return list(dict.fromkeys([*self.roles, *self.ids]))


def plan_fit(table: Table, text: str | None, options: Options) -> Plan:
    named = {role: _find(table, role, name) for role, name in options.role_columns.items()}
    try:
        formula = parse(text, table.names, leave_out=tuple(named.values()))
    except UnknownColumnError as error:
        table.find(error.name)  # whose own error may know where the name went
        raise
    roles = {formula.target: Role.NUMBER if options.trials else Role.TARGET}
    roles |= dict.fromkeys(formula.columns, Role.PREDICTOR)
    roles |= dict.fromkeys(formula.dotted, Role.CANDIDATE) | dict.fromkeys(formula.factors, Role.FACTOR)
    for role, name in named.items():
        if name == formula.target:
            raise OddsmithError(f"{quoted(name)} cannot be both the target and {role}. Name another column.")
        if role in NUMBER_ROLES:
            if name in formula.factors:
                raise OddsmithError(f"{role} reads {quoted(name)} as numbers and C() as categories. Copy the column.")
            roles[name] = Role.NUMBER
    return Plan(formula, replace(options, **named), roles)  # type: ignore[arg-type]


def _find(table: Table, role: str, name: str) -> str:
    try:
        return table.find(name)
    except OddsmithError as error:
        raise OddsmithError(f"{role}: {error}") from None
