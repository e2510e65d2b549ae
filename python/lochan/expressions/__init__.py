"""Filters as objects. Combine them with `&`, `|` and `~`. NULL follows SQL: it matches no test
but `IsNull`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from lochan.expressions import literals as _literals
from lochan.expressions.literals import Literal

__all__ = [
    "AlwaysFalse",
    "AlwaysTrue",
    "And",
    "BooleanExpression",
    "EqualTo",
    "GreaterThan",
    "GreaterThanOrEqual",
    "In",
    "IsNaN",
    "IsNull",
    "LessThan",
    "LessThanOrEqual",
    "Literal",
    "LiteralPredicate",
    "Not",
    "NotEqualTo",
    "NotIn",
    "NotNaN",
    "NotNull",
    "NotStartsWith",
    "Or",
    "Reference",
    "SetPredicate",
    "StartsWith",
    "UnaryPredicate",
    "UnboundPredicate",
]


@dataclass(frozen=True)
class Reference:
    """A column. Dots lead into structs."""

    name: str


class BooleanExpression:
    def __and__(self, other: BooleanExpression) -> BooleanExpression:
        return And(self, other)

    def __or__(self, other: BooleanExpression) -> BooleanExpression:
        return Or(self, other)

    def __invert__(self) -> BooleanExpression:
        return Not(self)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({parts})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(vars(self).values())


class AlwaysTrue(BooleanExpression):
    def __invert__(self) -> BooleanExpression:
        return AlwaysFalse()


class AlwaysFalse(BooleanExpression):
    def __invert__(self) -> BooleanExpression:
        return AlwaysTrue()


def _operand(value: object) -> BooleanExpression:
    if not isinstance(value, BooleanExpression):
        raise TypeError(f"expected an expression, such as EqualTo('id', 1), not {value!r}")
    return value


class _Junction(BooleanExpression):
    left: BooleanExpression
    right: BooleanExpression
    _neutral: ClassVar[BooleanExpression]

    def __new__(  # type: ignore[misc]
        cls, left: BooleanExpression, right: BooleanExpression, *rest: BooleanExpression
    ) -> BooleanExpression:
        return cls._join([_operand(operand) for operand in (left, right, *rest)])

    @classmethod
    def _join(cls, operands: Sequence[BooleanExpression]) -> BooleanExpression:
        """A balanced tree, with the constants folded away."""
        if len(operands) == 1:
            return operands[0]
        half = len(operands) // 2
        left, right = cls._join(operands[:half]), cls._join(operands[half:])
        for one, other in ((left, right), (right, left)):
            if isinstance(one, AlwaysTrue | AlwaysFalse):
                return other if one == cls._neutral else one
        joined = object.__new__(cls)
        joined.left, joined.right = left, right
        return joined


class And(_Junction):
    _neutral = AlwaysTrue()

    def __invert__(self) -> BooleanExpression:
        return Or(~self.left, ~self.right)


class Or(_Junction):
    _neutral = AlwaysFalse()

    def __invert__(self) -> BooleanExpression:
        return And(~self.left, ~self.right)


class Not(BooleanExpression):
    child: BooleanExpression

    def __new__(cls, child: BooleanExpression) -> BooleanExpression:  # type: ignore[misc]
        if isinstance(_operand(child), AlwaysTrue | AlwaysFalse | Not):
            return ~child
        negation = object.__new__(cls)
        negation.child = child
        return negation

    def __invert__(self) -> BooleanExpression:
        return self.child


def _reference(term: str | Reference) -> Reference:
    if isinstance(term, str):
        return Reference(term)
    if not isinstance(term, Reference):
        raise TypeError(f"expected the name of a column, not {term!r}")
    return term


class UnboundPredicate(BooleanExpression):
    """A test of one column."""

    term: Reference

    def __invert__(self) -> BooleanExpression:
        return _OPPOSITES[type(self)](*vars(self).values())


class UnaryPredicate(UnboundPredicate):
    def __init__(self, term: str | Reference) -> None:
        self.term = _reference(term)


class IsNull(UnaryPredicate):
    pass


class NotNull(UnaryPredicate):
    pass


class IsNaN(UnaryPredicate):
    pass


class NotNaN(UnaryPredicate):
    pass


class LiteralPredicate(UnboundPredicate):
    def __init__(self, term: str | Reference, literal: object = None, *, value: object = None):
        self.term = _reference(term)
        self.literal = _literals.literal(value if literal is None else literal)


class EqualTo(LiteralPredicate):
    pass


class NotEqualTo(LiteralPredicate):
    pass


class LessThan(LiteralPredicate):
    pass


class LessThanOrEqual(LiteralPredicate):
    pass


class GreaterThan(LiteralPredicate):
    pass


class GreaterThanOrEqual(LiteralPredicate):
    pass


class StartsWith(LiteralPredicate):
    pass


class NotStartsWith(LiteralPredicate):
    pass


class SetPredicate(UnboundPredicate):
    literals: frozenset[Literal]
    _of_none: ClassVar[type[BooleanExpression]]
    _of_one: ClassVar[type[LiteralPredicate]]

    def __new__(  # type: ignore[misc]
        cls,
        term: str | Reference,
        literals: Iterable[object] | None = None,
        *,
        values: Iterable[object] = (),
    ) -> BooleanExpression:
        given = values if literals is None else literals
        if isinstance(given, str | bytes):
            raise TypeError(f"expected a collection of values, such as [{given!r}]")
        members = frozenset(map(_literals.literal, given))
        if len(members) < 2:
            return cls._of_one(term, *members) if members else cls._of_none()
        predicate = object.__new__(cls)
        predicate.term, predicate.literals = _reference(term), members
        return predicate

    def __str__(self) -> str:
        members = ", ".join(sorted(map(str, self.literals)))
        return f"{type(self).__name__}({self.term}, {{{members}}})"

    def __repr__(self) -> str:
        members = ", ".join(sorted(map(repr, self.literals)))
        return f"{type(self).__name__}({self.term}, {{{members}}})"


class In(SetPredicate):
    _of_none, _of_one = AlwaysFalse, EqualTo


class NotIn(SetPredicate):
    _of_none, _of_one = AlwaysTrue, NotEqualTo


_OPPOSITES: dict[type[UnboundPredicate], type[UnboundPredicate]] = {
    IsNull: NotNull,
    IsNaN: NotNaN,
    EqualTo: NotEqualTo,
    LessThan: GreaterThanOrEqual,
    GreaterThan: LessThanOrEqual,
    StartsWith: NotStartsWith,
    In: NotIn,
}
_OPPOSITES |= {opposite: kind for kind, opposite in _OPPOSITES.items()}
