"""The options of a fit, checked one by one and against each other."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self
lazy import difflib

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimate import FamilyName
from oddsmith.fitting.conflicts import refuse_conflicts
from oddsmith.tables import ReadOptions
lazy from oddsmith.solvers import GradientAscent, StochasticAscent

type Strength = float | Literal["cv"]

CHOICES = frozendict(
    family=("auto", "binary", "multinomial", "ordinal", "conditional"),
    method=("auto", "mle", "firth", "generative"),
    cov=("model", "HC0", "HC1", "HC3"),
    missing=("auto", "drop", "error", "indicate"),
    solver=("auto", "newton", "lbfgs", "gradient", "sgd"),
)
NUMBER_ROLES = ("weights", "sampling_weights", "trials", "offset")
ID_ROLES = ("cluster", "strata")
READ_OPTIONS = tuple(each.name for each in fields(ReadOptions))

_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*([kmgt])(i?)b?\s*", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """Everything that a user can say about a fit. docs/fitting.md describes each field."""

    family: FamilyName | Literal["auto"] = "auto"
    positive: object = None
    order: Sequence[object] | None = None
    method: Literal["auto", "mle", "firth", "generative"] = "auto"
    flic: bool = False
    l1: Strength = 0.0
    l2: Strength = 0.0
    standardize: bool = True
    penalty_factors: Mapping[str, float] | None = None
    weights: str | None = None
    sampling_weights: str | None = None
    trials: str | None = None
    offset: str | None = None
    cluster: str | None = None
    strata: str | None = None
    cov: Literal["model", "HC0", "HC1", "HC3"] = "model"
    missing: Literal["auto", "drop", "error", "indicate"] = "auto"
    solver: str | GradientAscent | StochasticAscent = "auto"
    trace: bool = False
    memory: int | None = None
    """In bytes."""
    scheduler: str | None = None
    seed: int = 0
    reading: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Check what the user typed. None stands for an option's default."""
        refuse_unknown(keywords, (*_CHECKS, *READ_OPTIONS))
        given = {name: value for name, value in keywords.items() if value is not None}
        reading = ReadOptions(**{name: given.pop(name) for name in READ_OPTIONS if name in given})
        options = cls(reading=reading, **{name: _CHECKS[name](name, value) for name, value in given.items()})
        refuse_conflicts(options, options.family)
        return options

    @property
    def penalized(self) -> bool:
        return bool(self.l1 or self.l2)

    @property
    def role_columns(self) -> dict[str, str]:
        """The column that each option names, where it names one."""
        return {role: name for role in (*NUMBER_ROLES, *ID_ROLES) if (name := getattr(self, role)) is not None}


def refuse_unknown(names: Iterable[str], known: Collection[str], kind: str = "option") -> None:
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name)[:200], known, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {', '.join(list(known)[:40])}."
            raise OddsmithError(f"There is no {kind} {name!r}. {hint}")


def _wrong(name: str, expected: str, value: object) -> OddsmithError:
    shown = repr(value) if isinstance(value, str | Real) else f"a {type(value).__name__}"
    return OddsmithError(f"{name} must be {expected}, not {shown[:80]}.")


def _choice(name: str, value: object) -> str:
    for choice in CHOICES[name]:
        if isinstance(value, str) and value.casefold() == choice.casefold():
            return choice
    raise _wrong(name, f"one of {', '.join(CHOICES[name])}", value)


def _solver(name: str, value: object) -> object:
    return (
        value
        if not isinstance(value, str) and isinstance(value, GradientAscent | StochasticAscent)
        else _choice(name, value)
    )


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _wrong(name, "True or False", value)
    return bool(value)


def _size(name: str, value: object, expected: str = "a number from 0 up") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise _wrong(name, expected, value)
    return float(value)


def _strength(name: str, value: object) -> Strength:
    return "cv" if isinstance(value, str) and value == "cv" else _size(name, value, 'a number from 0 up, or "cv"')


def _factors(name: str, value: object) -> Mapping[str, float]:
    if not isinstance(value, Mapping):
        raise _wrong(name, 'a dict from terms to numbers, such as {"age": 0}', value)
    return frozendict({str(term): _size(f"{name}[{term!r}]", factor) for term, factor in value.items()})


def _column(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(name, "the name of a column in the table", value)
    return value


def _address(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(name, 'the address of a Dask scheduler, such as "tcp://host:8786"', value)
    return value


def _label(name: str, value: object) -> object:
    if not isinstance(value, str | Real | np.bool_):
        raise _wrong(name, "one of the target's labels", value)
    return value


def _order(name: str, value: object) -> tuple[object, ...]:
    if isinstance(value, str | set | frozenset) or not isinstance(value, Iterable):
        raise _wrong(name, 'a list of labels, such as ["low", "mid", "high"]', value)
    return tuple(value)


def _seed(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise _wrong(name, "a whole number from 0 up", value)
    return int(value)


def _bytes(name: str, value: object) -> int:
    expected = 'a size such as "500MB" or "1GB"'
    if isinstance(value, str) and (match := _SIZE.fullmatch(value)):
        size = float(match[1]) * (1024 if match[3] else 1000) ** ("kmgt".index(match[2].lower()) + 1)
    else:
        size = _size(name, value, expected)
    if not 1 <= size < math.inf:
        raise _wrong(name, expected, value)
    return int(size)


_CHECKS: Mapping[str, Any] = frozendict(
    dict.fromkeys(CHOICES, _choice)
    | dict.fromkeys(("flic", "standardize", "trace"), _flag)
    | dict.fromkeys((*NUMBER_ROLES, *ID_ROLES), _column),
    positive=_label,
    order=_order,
    l1=_strength,
    l2=_strength,
    penalty_factors=_factors,
    solver=_solver,
    memory=_bytes,
    scheduler=_address,
    seed=_seed,
)
