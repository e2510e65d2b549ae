"""How a table's rows are divided among its files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from lochan.transforms import Transform, VoidTransform, parse_transform

__all__ = [
    "INITIAL_PARTITION_SPEC_ID",
    "PARTITION_FIELD_ID_START",
    "UNPARTITIONED_PARTITION_SPEC",
    "PartitionField",
    "PartitionSpec",
]

INITIAL_PARTITION_SPEC_ID = 0
PARTITION_FIELD_ID_START = 1000


@dataclass(frozen=True, init=False)
class PartitionField:
    source_id: int
    field_id: int
    transform: Transform
    name: str

    def __init__(
        self, source_id: int, field_id: int, transform: Transform | str, name: str
    ) -> None:
        vars(self).update(
            source_id=source_id, field_id=field_id, transform=parse_transform(transform), name=name
        )

    def __str__(self) -> str:
        return f"{self.field_id}: {self.name}: {self.transform}({self.source_id})"


@dataclass(frozen=True, init=False, repr=False)
class PartitionSpec:
    fields: tuple[PartitionField, ...]
    spec_id: int

    def __init__(
        self,
        *members: PartitionField,
        fields: Iterable[PartitionField] = (),
        spec_id: int = INITIAL_PARTITION_SPEC_ID,
    ) -> None:
        vars(self).update(fields=(*members, *fields), spec_id=spec_id)

    def is_unpartitioned(self) -> bool:
        return all(field.transform == VoidTransform() for field in self.fields)

    def __str__(self) -> str:
        lines = "".join(f"\n  {field}" for field in self.fields)
        return f"[{lines}\n]" if lines else "[]"

    def __repr__(self) -> str:
        fields = "".join(f"{field!r}, " for field in self.fields)
        return f"PartitionSpec({fields}spec_id={self.spec_id})"


UNPARTITIONED_PARTITION_SPEC = PartitionSpec()
