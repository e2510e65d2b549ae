"""A table as a Polars lazy frame."""

from __future__ import annotations

import io
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl
from polars.io.plugins import register_io_source

from lochan import expressions as tests
from lochan.expressions import BooleanExpression, literals

if TYPE_CHECKING:
    from lochan.table._scan import DataScan

_COMPARISONS: dict[str, type[tests.LiteralPredicate]] = {
    "Eq": tests.EqualTo,
    "NotEq": tests.NotEqualTo,
    "Lt": tests.LessThan,
    "LtEq": tests.LessThanOrEqual,
    "Gt": tests.GreaterThan,
    "GtEq": tests.GreaterThanOrEqual,
}
_MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq"}
_RANGES = {
    "Both": ("GtEq", "LtEq"),
    "Left": ("GtEq", "Lt"),
    "Right": ("Gt", "LtEq"),
    "None": ("Gt", "Lt"),
}


class _Untranslatable(Exception):
    pass


class _Translator:
    """Reads a Polars predicate in its JSON form. Both libraries have SQL's NULL, order strings by
    their bytes and sort NaN highest, so a column compares alike with a constant of its own type."""

    def __init__(self, schema: Mapping[str, pl.DataType]) -> None:
        self._schema = schema

    def implied(self, node: Any, negated: bool = False) -> BooleanExpression:
        """A filter that holds wherever the predicate is true, or if negated, false."""
        match node:
            case {"BinaryExpr": {"op": "And" | "LogicalAnd" | "Or" | "LogicalOr" as op} as both}:
                junction = tests.And if op.endswith("And") != negated else tests.Or
                return junction(*(self.implied(both[side], negated) for side in ("left", "right")))
            case {"Function": {"function": {"Boolean": "Not"}, "input": [operand]}}:
                return self.implied(operand, not negated)
        try:
            test = self._equal(node)
        except (_Untranslatable, OverflowError):
            return tests.AlwaysTrue()
        return ~test if negated else test

    def _equal(self, node: Any) -> BooleanExpression:
        match node:
            case {"Column": name} if self._schema[name] == pl.Boolean:
                return tests.EqualTo(name, True)
            case {"BinaryExpr": {"left": {"Column": name}, "op": op, "right": constant}}:
                return self._compare(name, op, constant)
            case {"BinaryExpr": {"left": constant, "op": op, "right": {"Column": name}}}:
                return self._compare(name, _MIRRORED.get(op, op), constant)
            case {"Function": {"function": function, "input": [{"Column": name}, *arguments]}}:
                return self._function(function, name, arguments)
        raise _Untranslatable

    def _compare(self, name: str, op: str, constant: Any) -> BooleanExpression:
        if op not in _COMPARISONS:
            raise _Untranslatable
        return _COMPARISONS[op](name, *self._constants(name, constant, listed=False))

    def _function(self, function: Any, name: str, arguments: list[Any]) -> BooleanExpression:
        match function, arguments:
            case {"Boolean": "IsNull"}, []:
                return tests.IsNull(name)
            case {"Boolean": "IsNotNull"}, []:
                return tests.NotNull(name)
            case {"Boolean": {"IsBetween": {"closed": closed}}}, [low, high] if closed in _RANGES:
                above, below = _RANGES[closed]
                return self._compare(name, above, low) & self._compare(name, below, high)
            case {"Boolean": {"IsIn": {"nulls_equal": False}}}, [members]:
                return tests.In(name, self._constants(name, members, listed=True))
            case {"StringExpr": "StartsWith"}, [prefix]:
                (text,) = self._constants(name, prefix, listed=False)
                if "\0" not in text.value:
                    return tests.StartsWith(name, text)
        raise _Untranslatable

    def _constants(self, name: str, node: Any, listed: bool) -> list[literals.Literal]:
        if not isinstance(node, dict) or "Literal" not in node:
            raise _Untranslatable
        constant = pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
        values = pl.select(constant).to_series()
        if len(values) != 1 or isinstance(values.dtype, pl.List) != listed or values.has_nulls():
            raise _Untranslatable
        values = values[0] if listed else values
        if values.has_nulls() or not _comparable(self._schema[name], values.dtype):
            raise _Untranslatable
        if values.dtype.is_temporal() and not values.dt.year().is_between(2, 9998).all():
            raise _Untranslatable  # beyond Python's dates
        return list(map(literals.literal, values.to_list()))


def _comparable(column: pl.DataType, constant: pl.DataType) -> bool:
    if column.is_signed_integer() and constant.is_signed_integer():
        return constant != pl.Int128
    if isinstance(column, pl.Datetime):
        return column == constant and column.time_unit == "us"
    plain = (pl.Boolean, pl.Float64, pl.String, pl.Date, pl.Decimal)
    return column == constant and isinstance(column, plain)


def pushed_down(predicate: pl.Expr, schema: Mapping[str, pl.DataType]) -> BooleanExpression:
    try:
        return _Translator(schema).implied(json.loads(predicate.meta.serialize(format="json")))
    except (pl.exceptions.PolarsError, RecursionError):
        # It holds a Python function or a NaN, which JSON cannot carry, or is very deep.
        return tests.AlwaysTrue()


def lazy_frame(scan: DataScan) -> pl.LazyFrame:
    schema = scan._with(limit=0).to_polars().schema

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = scan._with(fields=tuple(columns or ["*"]), limit=limit)
        # Polars means the limit to come before the predicate.
        if predicate is not None and limit is None:
            wanted = wanted.filter(pushed_down(predicate, schema))
        empty, pieces = wanted._pieces()
        for piece in itertools.chain([empty], pieces):
            frame = pl.DataFrame(piece)[columns or piece.column_names]
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(source, schema=schema)
