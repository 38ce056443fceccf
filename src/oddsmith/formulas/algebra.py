"""The right side of a formula expanded into terms, by the rules of Wilkinson and Rogers."""

from collections.abc import Iterable, Iterator

from oddsmith.errors import OddsmithError
from oddsmith.formulas.syntax import Node
from oddsmith.formulas.variables import Variable

MAX_TERMS = 100_000
MAX_ORDER = 8
_MAX_WORK = 4 * MAX_TERMS

type Interaction = tuple[Variable, ...]
type Terms = dict[frozenset[Variable], Interaction]  # a:b and b:a are one term, under its first spelling


def leaves(node: Node) -> Iterator[Node]:
    """The columns and calls of a right side, from left to right."""
    if node.kind in ("name", "call"):
        yield node
    else:
        for child in node.children:
            yield from leaves(child)


class Expansion:
    """Expands one tree, giving up as soon as it is clear that the result would be too large."""

    def __init__(self, variables: dict[int, Variable], dot: Iterable[str]) -> None:
        self.variables = variables  # by the identity of each leaf
        self.dot = _singles(map(Variable, dot))
        self.intercept = True
        self._work = 0

    def whole(self, node: Node) -> list[Interaction]:
        """The terms of a right side. Only here, at the top, may 0 and 1 stand."""
        return list(self._sum(node, top=True).values())

    def _terms(self, node: Node) -> Terms:
        match node.kind:
            case "name" | "call":
                return _singles([self.variables[id(node)]])
            case "dot":
                return self.dot
            case "group":
                return self._sum(node.children[0])
            case "product":
                return self._product(node)
            case "power":
                return self._power(*node.children)
        raise OddsmithError(
            "The formula has a number, sign or quoted text where a term belongs. Put arithmetic inside I(), "
            "as in I(x * 2); and `backticks` around a column's name."
        )

    def _sum(self, node: Node, top: bool = False) -> Terms:
        items = zip(("+", *node.operators), node.children, strict=True) if node.kind == "sum" else [("+", node)]
        terms: Terms = {}
        for sign, item in items:
            adding = sign == "+"
            while item.kind == "sign":
                adding, item = adding == (item.text == "+"), item.children[0]
            if top and item.kind == "number" and item.text in ("0", "1"):
                self.intercept = adding == (item.text == "1")
            elif adding:
                self._add(terms, self._terms(item))
            else:
                unwanted = self._terms(item)
                self._spend(len(unwanted))
                for key in unwanted:
                    terms.pop(key, None)
        return terms

    def _product(self, node: Node) -> Terms:
        terms = dict(self._terms(node.children[0]))
        self._spend(len(terms))
        for operator, child in zip(node.operators, node.children[1:], strict=True):
            right = self._terms(child)
            if operator == ":":
                terms = self._cross(terms, right)
            elif operator == "*":
                crossed = self._cross(terms, right)
                self._add(terms, right)
                self._add(terms, crossed)
            else:
                outer = tuple(dict.fromkeys(variable for term in terms.values() for variable in term))
                self._add(terms, self._cross({frozenset(outer): outer}, right))
        return terms

    def _power(self, base: Node, exponent: Node) -> Terms:
        if base.kind in ("name", "call"):
            raise OddsmithError("In a formula, ** and ^ cross a group of terms. For a power, write I(x**2).")
        if exponent.kind != "number" or float(exponent.text) not in range(1, MAX_ORDER + 1):
            raise OddsmithError(f"The order after ** or ^ must be a whole number from 1 to {MAX_ORDER}.")
        first = self._terms(base)
        terms, newest = dict(first), first
        self._spend(len(terms))
        for _ in range(int(float(exponent.text)) - 1):
            newest = {key: term for key, term in self._cross(newest, first).items() if key not in terms}
            self._add(terms, newest)
        return terms

    def _cross(self, left: Terms, right: Terms) -> Terms:
        self._spend(len(left) * len(right))
        terms: Terms = {}
        for left_key, first in left.items():
            for right_key, second in right.items():
                if (key := left_key | right_key) not in terms:
                    if len(key) > MAX_ORDER:
                        raise OddsmithError(
                            f"The formula has an interaction of over {MAX_ORDER} variables, which is the limit. "
                            "For all pairs, write (a + b + c)**2."
                        )
                    terms[key] = tuple(dict.fromkeys(first + second))
        return terms

    def _add(self, terms: Terms, more: Terms) -> None:
        self._spend(len(more))
        for key, term in more.items():
            terms.setdefault(key, term)
        if len(terms) > MAX_TERMS:
            raise _too_large()

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MAX_WORK:
            raise _too_large()


def _singles(variables: Iterable[Variable]) -> Terms:
    return {frozenset([variable]): (variable,) for variable in variables}


def _too_large() -> OddsmithError:
    return OddsmithError(f"The formula expands to too many terms; the limit is {MAX_TERMS:,}. Cross fewer columns.")
