"""Catalogs, which name tables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from lochan import _arrow, _native, _options, _reports, _sql
from lochan._options import Path, Properties
from lochan._rows import Result
from lochan.exceptions import (
    NamespaceAlreadyExistsError,
    NoSuchNamespaceError,
    NoSuchTableError,
    TableAlreadyExistsError,
)
from lochan.partitioning import UNPARTITIONED_PARTITION_SPEC, PartitionSpec
from lochan.schema import Schema
from lochan.table import Table
from lochan.table.sorting import UNSORTED_SORT_ORDER, SortOrder

__all__ = ["Catalog", "PropertiesUpdateSummary", "load_catalog"]

Identifier: TypeAlias = str | tuple[str, ...]


@dataclass
class PropertiesUpdateSummary:
    removed: list[str]
    updated: list[str]
    missing: list[str]


def _levels(identifier: Identifier) -> tuple[str, ...]:
    return tuple(identifier.split(".") if isinstance(identifier, str) else identifier)


def _namespace(identifier: Identifier) -> str:
    return ".".join(_levels(identifier))


def _table(identifier: Identifier) -> str:
    return _sql.dotted(_levels(identifier))


def _flattened(properties: Properties, prefix: str = "") -> dict[str, object]:
    """PyIceberg takes `auth` and `ssl` as nested dictionaries."""
    flat: dict[str, object] = {}
    for key, value in properties.items():
        name = prefix + key
        flat.update(_flattened(value, f"{name}.") if isinstance(value, Mapping) else {name: value})
    return flat


def _layout(schema: _arrow.ArrowSchema, spec: PartitionSpec, order: SortOrder) -> dict[str, str]:
    """The options for what refers to columns by id. The table numbers its columns afresh."""
    if not isinstance(schema, Schema):
        if spec.fields or order.fields:
            raise ValueError(
                "partition_spec and sort_order name columns by id, so they need a lochan Schema: "
                "with an Arrow schema, give partition_by, such as 'store_id, day(ts)'"
            )
        return {}
    for _, field in schema._by_id.values():
        if field.initial_default is not None or field.write_default is not None:
            raise NotImplementedError(f"the default of {field.name} needs Iceberg v3")
    path = schema._path_of
    options = {
        "partition-by": [
            _sql.partition_field(path(f.source_id), f.transform, f.name) for f in spec.fields
        ],
        "order-by": [
            f"{_sql.term(path(f.source_id), f.transform)} {f.direction} {f.null_order}"
            for f in order.fields
        ],
    }
    return {key: ", ".join(parts) for key, parts in options.items() if parts}


class Catalog:
    """A table is "t", "db.t", "catalog.db.t" or a tuple of those parts."""

    def __init__(self, name: str | None = None, **properties: object) -> None:
        self._handle = _native.catalog_open(name, _options.options(_flattened(properties)))

    @property
    def name(self) -> str:
        return _native.catalog_name(self._handle)

    @property
    def properties(self) -> dict[str, str]:
        return _options.as_dict(_native.catalog_properties(self._handle))

    def __repr__(self) -> str:
        return f"{self.name} ({type(self)})"

    def __enter__(self) -> Catalog:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Has nothing to do: a catalog is freed with the last object that uses it."""

    def sql(self, text: str) -> Result | None:
        """Runs statements separated by semicolons, each its own commit. Gives the rows of the last
        one, in memory, or None if it is no query."""
        script, rows = _native.script_new(self._handle, text), None
        while not _native.script_finished(script):
            stream = _native.script_step(script)
            rows = None if stream is None else Result(stream)
            _reports.summary(_native.script_summary(script))
        return rows

    def create_namespace(self, namespace: Identifier, properties: Properties | None = None) -> None:
        _native.namespace_create(
            self._handle, _namespace(namespace), _options.properties(properties)
        )

    def create_namespace_if_not_exists(
        self, namespace: Identifier, properties: Properties | None = None
    ) -> None:
        with suppress(NamespaceAlreadyExistsError):
            self.create_namespace(namespace, properties)

    def list_namespaces(self, namespace: Identifier = ()) -> list[tuple[str, ...]]:
        return list(
            map(_levels, _native.namespace_list(self._handle, _namespace(namespace) or None))
        )

    def namespace_exists(self, namespace: Identifier) -> bool:
        with suppress(NoSuchNamespaceError):
            self.load_namespace_properties(namespace)
            return True
        return False

    def load_namespace_properties(self, namespace: Identifier) -> dict[str, str]:
        return _options.as_dict(_native.namespace_properties(self._handle, _namespace(namespace)))

    def update_namespace_properties(
        self,
        namespace: Identifier,
        removals: Iterable[str] | None = None,
        updates: Properties | None = None,
    ) -> PropertiesUpdateSummary:
        keys, updates = tuple(removals or ()), updates or {}
        if both := sorted(updates.keys() & keys):
            raise ValueError(f"cannot both update and remove {', '.join(both)}")
        before = self.load_namespace_properties(namespace)
        _native.namespace_alter(
            self._handle, _namespace(namespace), _options.properties(updates), keys
        )
        return PropertiesUpdateSummary(
            [key for key in keys if key in before],
            list(updates),
            [key for key in keys if key not in before],
        )

    def drop_namespace(self, namespace: Identifier) -> None:
        _native.namespace_drop(self._handle, _namespace(namespace))

    def create_table(
        self,
        identifier: Identifier,
        schema: _arrow.ArrowSchema,
        location: Path | None = None,
        partition_spec: PartitionSpec = UNPARTITIONED_PARTITION_SPEC,
        sort_order: SortOrder = UNSORTED_SORT_ORDER,
        properties: Properties | None = None,
        *,
        format: str | None = None,
        partition_by: str | Iterable[str] | None = None,
    ) -> Table:
        """`schema` is Lochan's, pyarrow's or Polars'. `partition_by` is text such as
        "store_id, day(ts)", in place of `partition_spec`."""
        if partition_by and partition_spec.fields:
            raise ValueError("give either partition_spec or partition_by")
        options = {
            "format": format,
            "location": location and os.fspath(location),
            "partition-by": _sql.partitioning(partition_by),
            **_layout(schema, partition_spec, sort_order),
        }
        if isinstance(schema, Schema) and schema.identifier_field_ids:
            key = map(schema._path_of, schema.identifier_field_ids)
            properties = {**(properties or {}), **_options.identifier_fields(key)}
        handle = _native.table_create(
            self._handle,
            _table(identifier),
            _arrow.schema_capsule(schema),
            _options.options(options),
            _options.properties(properties),
        )
        return Table(handle)

    def create_table_if_not_exists(
        self,
        identifier: Identifier,
        schema: _arrow.ArrowSchema,
        location: Path | None = None,
        partition_spec: PartitionSpec = UNPARTITIONED_PARTITION_SPEC,
        sort_order: SortOrder = UNSORTED_SORT_ORDER,
        properties: Properties | None = None,
        *,
        format: str | None = None,
        partition_by: str | Iterable[str] | None = None,
    ) -> Table:
        arguments = (identifier, schema, location, partition_spec, sort_order, properties)
        with suppress(TableAlreadyExistsError):
            return self.create_table(*arguments, format=format, partition_by=partition_by)
        return self.load_table(identifier)

    def register_table(self, identifier: Identifier, metadata_location: Path) -> Table:
        location = os.fspath(metadata_location)
        return Table(_native.table_register(self._handle, _table(identifier), location))

    def list_tables(self, namespace: Identifier) -> list[tuple[str, ...]]:
        names = _native.namespace_tables(self._handle, _namespace(namespace))
        return [(*_levels(namespace), name) for name in names]

    def load_table(self, identifier: Identifier) -> Table:
        return Table(_native.table_open(self._handle, _table(identifier), ()))

    def table_exists(self, identifier: Identifier) -> bool:
        with suppress(NoSuchTableError):
            self.load_table(identifier)
            return True
        return False

    def rename_table(self, from_identifier: Identifier, to_identifier: Identifier) -> Table:
        _native.table_rename(self._handle, _table(from_identifier), _table(to_identifier))
        return self.load_table(to_identifier)

    def drop_table(self, identifier: Identifier) -> None:
        """Takes the table out of the catalog."""
        _native.table_drop(self._handle, _table(identifier), False)

    def purge_table(self, identifier: Identifier) -> None:
        """Drops the table and removes its files."""
        _native.table_drop(self._handle, _table(identifier), True)


def load_catalog(name: str | None = None, **properties: object) -> Catalog:
    """Opens a catalog. The properties, such as `type`, `uri`, `warehouse`, `threads` and
    `memory-limit`, are laid over those in .pyiceberg.yaml and the PYICEBERG_ variables."""
    return Catalog(name, **properties)
