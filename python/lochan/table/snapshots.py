"""A table's versions, and the names that point at them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

__all__ = ["Operation", "Snapshot", "SnapshotLogEntry", "SnapshotRef", "SnapshotRefType", "Summary"]


class Operation(Enum):
    APPEND = "append"
    REPLACE = "replace"
    OVERWRITE = "overwrite"
    DELETE = "delete"

    def __repr__(self) -> str:
        return str(self)


class Summary(Mapping[str, Any]):
    """What a commit did, such as summary["added-records"]. A missing key gives None."""

    def __init__(self, operation: Operation | str = "overwrite", /, **properties: str) -> None:
        self.operation = Operation(operation)
        self.additional_properties = properties

    def __getitem__(self, key: str) -> Any:
        return self.operation if key == "operation" else self.additional_properties.get(key)

    def get(self, key: str, default: Any = None) -> Any:
        return dict(self).get(key, default)

    def __contains__(self, key: object) -> bool:
        return key == "operation" or key in self.additional_properties

    def __iter__(self) -> Iterator[str]:
        return iter(("operation", *self.additional_properties))

    def __len__(self) -> int:
        return 1 + len(self.additional_properties)

    def __repr__(self) -> str:
        rest = f", **{self.additional_properties!r}" if self.additional_properties else ""
        return f"Summary({self.operation}{rest})"


@dataclass(frozen=True)
class Snapshot:
    snapshot_id: int
    parent_snapshot_id: int | None
    sequence_number: int
    timestamp_ms: int
    manifest_list: str | None
    summary: Summary | None
    schema_id: int | None

    def __str__(self) -> str:
        parts = {
            "id": self.snapshot_id,
            "parent_id": self.parent_snapshot_id,
            "schema_id": self.schema_id,
        }
        text = ", ".join(f"{key}={value}" for key, value in parts.items() if value is not None)
        return f"{self.summary.operation}: {text}" if self.summary else text


@dataclass(frozen=True)
class SnapshotLogEntry:
    snapshot_id: int
    timestamp_ms: int


class SnapshotRefType(str, Enum):
    BRANCH = "branch"
    TAG = "tag"

    def __str__(self) -> str:
        return self.value

    def __repr__(self) -> str:
        return f"SnapshotRefType.{self.name}"


@dataclass(frozen=True)
class SnapshotRef:
    snapshot_id: int
    snapshot_ref_type: SnapshotRefType
    min_snapshots_to_keep: int | None = None
    max_snapshot_age_ms: int | None = None
    max_ref_age_ms: int | None = None
