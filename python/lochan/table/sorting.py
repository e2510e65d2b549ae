"""The order of the rows in a table's new files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from lochan.transforms import IdentityTransform, Transform, parse_transform

__all__ = ["UNSORTED_SORT_ORDER", "NullOrder", "SortDirection", "SortField", "SortOrder"]


class _Keyword(Enum):
    def __str__(self) -> str:
        return self.name.replace("_", " ")

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


class SortDirection(_Keyword):
    ASC = "asc"
    DESC = "desc"


class NullOrder(_Keyword):
    NULLS_FIRST = "nulls-first"
    NULLS_LAST = "nulls-last"


@dataclass(frozen=True, init=False)
class SortField:
    source_id: int
    transform: Transform
    direction: SortDirection
    null_order: NullOrder

    def __init__(
        self,
        source_id: int,
        transform: Transform | str = "identity",
        direction: SortDirection | str | None = None,
        null_order: NullOrder | str | None = None,
    ) -> None:
        direction = SortDirection(direction or "asc")
        usual = "nulls-first" if direction is SortDirection.ASC else "nulls-last"
        vars(self).update(
            source_id=source_id,
            transform=parse_transform(transform),
            direction=direction,
            null_order=NullOrder(null_order or usual),
        )

    def __str__(self) -> str:
        plain = self.transform == IdentityTransform()
        key = self.source_id if plain else f"{self.transform}({self.source_id})"
        return f"{key} {self.direction} {self.null_order}"


@dataclass(frozen=True, init=False, repr=False)
class SortOrder:
    fields: tuple[SortField, ...]
    order_id: int

    def __init__(
        self, *members: SortField, fields: Iterable[SortField] = (), order_id: int = 1
    ) -> None:
        vars(self).update(fields=(*members, *fields), order_id=order_id)

    def __str__(self) -> str:
        lines = "".join(f"\n  {field}" for field in self.fields)
        return f"[{lines}\n]" if lines else "[]"

    def __repr__(self) -> str:
        fields = "".join(f"{field!r}, " for field in self.fields)
        return f"SortOrder({fields}order_id={self.order_id})"


UNSORTED_SORT_ORDER = SortOrder(order_id=0)
