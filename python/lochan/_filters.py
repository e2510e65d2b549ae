"""Row filters, as text or as objects, turned into SQL conditions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from lochan import _sql
from lochan import expressions as tests
from lochan.schema import Schema

Filter: TypeAlias = str | tests.BooleanExpression
ALWAYS_TRUE = tests.AlwaysTrue()

_NAN = _sql.value(float("nan"))  # which equals itself
_OPERATORS: dict[type[tests.BooleanExpression], str] = {
    tests.AlwaysTrue: "TRUE",
    tests.AlwaysFalse: "FALSE",
    tests.And: " AND ",
    tests.Or: " OR ",
    tests.IsNull: "IS NULL",
    tests.NotNull: "IS NOT NULL",
    tests.IsNaN: f"= {_NAN}",
    tests.NotNaN: f"!= {_NAN}",
    tests.EqualTo: "=",
    tests.NotEqualTo: "!=",
    tests.LessThan: "<",
    tests.LessThanOrEqual: "<=",
    tests.GreaterThan: ">",
    tests.GreaterThanOrEqual: ">=",
    tests.StartsWith: "LIKE",
    tests.NotStartsWith: "NOT LIKE",
    tests.In: "IN",
    tests.NotIn: "NOT IN",
}

# Where PyIceberg's syntax is not SQL's, and what must be passed over to find it.
_DIALECT = re.compile(
    r"""`[^`]*` | "[^"]*" | --[^\n]* | /\*.*?(?:\*/|\Z)
      | (?P<nan> \b IS \s+ (?P<negated> NOT \s+ )? NAN \b )
      | (?P<like> \b LIKE \s* )? ' (?P<text> [^']* (?: '' [^']* )* ) '""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def _respell(found: re.Match[str]) -> str:
    if found["nan"]:
        return _OPERATORS[tests.NotNaN if found["negated"] else tests.IsNaN]
    if found["text"] is None:
        return found[0]
    text = found["text"].replace("''", "'")  # A backslash is itself.
    if found["like"]:
        stem, *after_wildcards = re.split(r"(?<!\\)%", text)
        if after_wildcards in ([], [""]):  # A whole value or a prefix, in which _ is itself too.
            return found["like"] + _sql.like_pattern(
                stem.replace("\\%", "%"), bool(after_wildcards)
            )
    return (found["like"] or "") + _sql.string(text)


def _operands(junction: tests.And | tests.Or) -> Iterator[tests.BooleanExpression]:
    """Flattened without recursion, since a loop that joins tests makes a deep tree."""
    pending: list[tests.BooleanExpression] = [junction]
    while pending:
        operand = pending.pop()
        if isinstance(operand, type(junction)):
            pending += (operand.right, operand.left)
        else:
            yield operand


def _predicate(test: tests.UnboundPredicate, schema: Schema) -> str:
    path, field = schema._resolve(test.term.name)
    column = field.field_type if field else None
    subject = f"{_sql.dotted(path)} {_OPERATORS[type(test)]}"
    if isinstance(test, tests.StartsWith | tests.NotStartsWith):
        if not isinstance(test.literal.value, str):
            raise TypeError(f"{test} needs a str as its prefix")
        return f"{subject} {_sql.like_pattern(test.literal.value, True)}"
    if isinstance(test, tests.LiteralPredicate):
        return f"{subject} {_sql.value(test.literal, column)}"
    if isinstance(test, tests.SetPredicate):
        return f"{subject} ({', '.join(_sql.value(member, column) for member in test.literals)})"
    return subject


def _render(test: tests.BooleanExpression, schema: Schema) -> str:
    if isinstance(test, tests.And | tests.Or):
        parts = (_render(operand, schema) for operand in _operands(test))
        return f"({_OPERATORS[type(test)].join(parts)})"
    if isinstance(test, tests.Not):
        return f"NOT ({_render(test.child, schema)})"
    if isinstance(test, tests.UnboundPredicate):
        return _predicate(test, schema)
    return _OPERATORS[type(test)]


def condition(row_filter: Filter, schema: Callable[[], Schema]) -> str | None:
    """The SQL for a filter, or None if it takes every row."""
    if isinstance(row_filter, str):
        if not row_filter.strip():
            raise ValueError("the filter is empty: for every row, leave it out")
        return _DIALECT.sub(_respell, row_filter)
    if not isinstance(row_filter, tests.BooleanExpression):
        raise TypeError(f"a filter is text or one of lochan.expressions, not {row_filter!r}")
    return None if row_filter == ALWAYS_TRUE else _render(row_filter, schema())
