"""How a partition's value comes from a column's."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lochan._named import Named

__all__ = [
    "BucketTransform",
    "DayTransform",
    "HourTransform",
    "IdentityTransform",
    "MonthTransform",
    "TimeTransform",
    "Transform",
    "TruncateTransform",
    "UnknownTransform",
    "VoidTransform",
    "YearTransform",
    "parse_transform",
]


class Transform(Named):
    pass


class IdentityTransform(Transform):
    _name = "identity"


class VoidTransform(Transform):
    _name = "void"


class TimeTransform(Transform):
    """Whole years, months, days or hours since 1970."""


class YearTransform(TimeTransform):
    _name = "year"


class MonthTransform(TimeTransform):
    _name = "month"


class DayTransform(TimeTransform):
    _name = "day"


class HourTransform(TimeTransform):
    _name = "hour"


@dataclass(frozen=True)
class BucketTransform(Transform):
    num_buckets: int

    def __str__(self) -> str:
        return f"bucket[{self.num_buckets}]"


@dataclass(frozen=True)
class TruncateTransform(Transform):
    width: int

    def __str__(self) -> str:
        return f"truncate[{self.width}]"


@dataclass(frozen=True)
class UnknownTransform(Transform):
    """One that another engine wrote. Its tables can be read and not written."""

    transform: str
    _name = "unknown"


_PLAIN: list[type[Transform]] = [IdentityTransform, VoidTransform, *TimeTransform.__subclasses__()]
_BY_NAME = {kind._name: kind for kind in _PLAIN}


def parse_transform(value: Transform | str) -> Transform:
    """The transform that text such as "day" or "bucket[16]" names."""
    if isinstance(value, Transform):
        return value
    text = value.strip().lower()
    if kind := _BY_NAME.get(text.removesuffix("s")):
        return kind()
    if found := re.fullmatch(r"(bucket|truncate)\[(\d+)\]", text):
        return (BucketTransform if found[1] == "bucket" else TruncateTransform)(int(found[2]))
    return UnknownTransform(value)
