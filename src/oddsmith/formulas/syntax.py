"""Formula text to a syntax tree. The text is only ever parsed, never run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, cast

lazy import lark

from oddsmith.errors import OddsmithError
from oddsmith.tables.spelling import fold

MAX_LENGTH = 100_000
MAX_NESTING = 40

_GRAMMAR = r"""
formula: sum "~" sum
?sum: product (SIGN product)*
?product: interaction (TIMES interaction)*
?interaction: signed (COLON signed)*
?signed: SIGN signed | power
?power: atom (POWER signed)?
?atom: NAME -> name | QUOTED -> quoted | NUMBER -> number | TEXT -> text | "." -> dot | "(" sum ")" -> group
     | NAME "(" (argument ("," argument)*)? CLOSE -> call
?argument: sum | NAME "=" sum -> keyword

SIGN: "+" | "-"
TIMES: "*" | "/"
POWER.2: "**" | "^"
COLON: ":"
CLOSE: ")"
NAME: /(?:[A-Za-z_]|[^\x00-\x7f\s])(?:[\w.]|[^\x00-\x7f\s])*/
QUOTED: /`(?:[^`]|``)+`/
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?/
TEXT: /"[^"]*"|'[^']*'/
%ignore /\s+/
"""

type Kind = Literal["name", "number", "text", "dot", "group", "sign", "sum", "product", "power", "call", "keyword"]


@dataclass(frozen=True, slots=True)
class Node:
    """`operators` stand between the `children` of a sum, product or power. `written` is a call as the user typed it."""

    kind: Kind
    text: str = ""
    children: tuple[Node, ...] = ()
    operators: tuple[str, ...] = ()
    span: tuple[int, int] = (0, 0)
    depth: int = 0

    def written(self, formula: str) -> str:
        return re.sub("`(`?)", r"\1", formula[slice(*self.span)])


def read_formula(text: str, names: Sequence[str]) -> tuple[Node, Node]:
    """The two sides of a formula. The commonest forms are recognised without loading the parser."""
    if len(text) > MAX_LENGTH:
        raise OddsmithError(
            f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Write . for all other columns."
        )
    if text in names or "~" not in text:
        return _target(text, names), Node("dot")
    left, _, right = text.partition("~")
    words = [word.strip() for word in right.split("+")]
    simple_target = not set(left) & set("`+*/:(") or fold(left) in map(fold, names)
    if simple_target and all(word == "." or word.isidentifier() for word in words):
        leaves = tuple(Node("dot") if word == "." else Node("name", word) for word in words)
        return _target(left, names), Node("sum", children=leaves, operators=("+",) * (len(leaves) - 1))
    if simple_target:
        # A target needs no backticks, whatever it holds. Padding keeps the positions of the right side.
        return _target(left, names), _parse("y".ljust(len(left)) + "~" + right, text)[1]
    return _parse(text, text)


def _target(text: str, names: Sequence[str]) -> Node:
    if not text.strip():
        raise OddsmithError('The formula names no target. Write it as "target ~ predictor + predictor".')
    name = text if text in names else text.strip()
    if name not in names and re.fullmatch("`.+`", name):
        name = name[1:-1].replace("``", "`")
    return Node("name", name)


def _parse(text: str, shown: str) -> tuple[Node, Node]:
    try:
        return cast("tuple[Node, Node]", _parser().parse(text))
    except lark.UnexpectedInput as error:
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            raise OddsmithError(
                "The formula ends too soon. Close its brackets, and put a term after each sign."
            ) from None
        at = error.pos_in_stream or 0
        raise OddsmithError(
            f"The formula cannot be read at character {at + 1}: {shown[at : at + 20]!r}. A formula is not Python code: "
            'write it as "target ~ a + b * c", with `backticks` around a name that holds blanks or symbols.'
        ) from None


def _branch(kind: Kind, children: Sequence[Node], text: str = "", operators: Sequence[str] = ()) -> Node:
    depth = 1 + max((child.depth for child in children), default=0)
    if depth > MAX_NESTING:
        raise OddsmithError(f"The formula is nested more than {MAX_NESTING} deep. Write it with fewer brackets.")
    return Node(kind, str(text), tuple(children), tuple(map(str, operators)), depth=depth)


class _Builder:
    """Called by the parser with the parts of each rule that it completes."""

    def formula(self, parts: list[Node]) -> tuple[Node, ...]:
        return tuple(parts)

    def sum(self, parts: list[Any]) -> Node:
        return _branch("sum", parts[::2], operators=parts[1::2])

    def product(self, parts: list[Any]) -> Node:
        return _branch("product", parts[::2], operators=parts[1::2])

    interaction = product

    def power(self, parts: list[Any]) -> Node:
        return _branch("power", parts[::2], operators=["**"])

    def signed(self, parts: list[Any]) -> Node:
        return _branch("sign", parts[1:], parts[0])

    def keyword(self, parts: list[Any]) -> Node:
        return _branch("keyword", parts[1:], parts[0])

    def group(self, parts: list[Node]) -> Node:
        return _branch("group", parts)

    def call(self, parts: list[Any]) -> Node:
        return replace(_branch("call", parts[1:-1], parts[0]), span=(parts[0].start_pos, parts[-1].end_pos))

    def name(self, parts: list[str]) -> Node:
        return Node("name", str(parts[0]))

    def quoted(self, parts: list[str]) -> Node:
        return Node("name", parts[0][1:-1].replace("``", "`"))

    def number(self, parts: list[str]) -> Node:
        return Node("number", str(parts[0]))

    def text(self, parts: list[str]) -> Node:
        return Node("text", parts[0][1:-1])

    def dot(self, parts: list[str]) -> Node:
        return Node("dot")


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="formula", parser="lalr", transformer=_Builder())
