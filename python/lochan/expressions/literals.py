"""The constants of filters. Dates and times are kept as counts since 1970."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

__all__ = [
    "BinaryLiteral",
    "BooleanLiteral",
    "DateLiteral",
    "DecimalLiteral",
    "DoubleLiteral",
    "Literal",
    "LongLiteral",
    "StringLiteral",
    "TimeLiteral",
    "TimestampLiteral",
    "UUIDLiteral",
    "literal",
]

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, repr=False)
class Literal:
    value: Any

    def __str__(self) -> str:
        return str(self.value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


class BooleanLiteral(Literal):
    pass


class LongLiteral(Literal):
    pass


class DoubleLiteral(Literal):
    pass


class DecimalLiteral(Literal):
    pass


class StringLiteral(Literal):
    def __repr__(self) -> str:
        return f"literal({self.value!r})"


class BinaryLiteral(Literal):
    pass


class UUIDLiteral(Literal):
    """16 bytes."""


class DateLiteral(Literal):
    """Days."""


class TimeLiteral(Literal):
    """Microseconds since midnight."""


class TimestampLiteral(Literal):
    """Microseconds, in UTC."""


def _microseconds(moment: datetime) -> int:
    aware = moment.utcoffset() is not None
    return (moment - (_EPOCH.replace(tzinfo=timezone.utc) if aware else _EPOCH)) // _MICROSECOND


def literal(value: object) -> Literal:
    """The literal for a Python value. A datetime with no zone is taken as UTC."""
    match value:
        case Literal():
            return value
        case bool():
            return BooleanLiteral(value)
        case numbers.Integral():
            return LongLiteral(int(value))
        case Decimal():
            return DecimalLiteral(value)
        case numbers.Real():
            return DoubleLiteral(float(value))
        case str():
            return StringLiteral(str.__str__(value))  # the text itself, also of a str Enum
        case bytes() | bytearray():
            return BinaryLiteral(bytes(value))
        case UUID():
            return UUIDLiteral(value.bytes)
        case datetime():
            return TimestampLiteral(_microseconds(value))
        case date():
            return DateLiteral((value - _EPOCH.date()).days)
        case time():
            return TimeLiteral(_microseconds(datetime.combine(_EPOCH, value, None)))
    advice = ": test for NULL with IsNull or NotNull" if value is None else ""
    raise TypeError(f"{value!r} cannot be the value in a filter{advice}")
