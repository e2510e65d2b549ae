"""Partition evolution, one field at a time, with transforms as text: "month", "bucket[16]".

Each function gives the partitioning that it leaves, and raises if it fails.
"""

from __future__ import annotations

from typing import TypedDict

from lochan import _sql
from lochan.catalog import Catalog, load_catalog
from lochan.table import Table
from lochan.transforms import VoidTransform

__all__ = [
    "Field",
    "Partitioning",
    "add_partition_field",
    "drop_partition_field",
    "get_partition_spec",
]


class Field(TypedDict):
    field: str
    transform: str


class Partitioning(TypedDict):
    success: bool
    table: str
    partition_fields: list[Field]


def _load(catalog: Catalog | str, table: str) -> Table:
    return (load_catalog(catalog) if isinstance(catalog, str) else catalog).load_table(table)


def _describe(name: str, table: Table) -> Partitioning:
    fields = [
        Field(field=".".join(table.schema()._path_of(f.source_id)), transform=str(f.transform))
        for f in table.spec().fields
        if f.transform != VoidTransform()  # what format version 1 leaves of a dropped field
    ]
    return Partitioning(success=True, table=name, partition_fields=fields)


def _alter(
    verb: str, catalog: Catalog | str, name: str, field: str, transform: str | None
) -> Partitioning:
    table = _load(catalog, name)
    term = _sql.term(table.schema()._resolve(field)[0], transform or "identity")
    with table.transaction() as change:
        change._alter([f"{verb} PARTITION FIELD {term}"])
    return _describe(name, table)


def get_partition_spec(catalog: Catalog | str, table: str) -> Partitioning:
    return _describe(table, _load(catalog, table))


def add_partition_field(
    catalog: Catalog | str, table: str, field: str, transform: str | None = None
) -> Partitioning:
    """Partitions new files by the column `field` too. No file is rewritten."""
    return _alter("ADD", catalog, table, field, transform)


def drop_partition_field(
    catalog: Catalog | str, table: str, field: str, transform: str | None = None
) -> Partitioning:
    """Stops partitioning new files by this transform of the column `field`."""
    return _alter("DROP", catalog, table, field, transform)
