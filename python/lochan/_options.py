"""Options and properties, which the C API takes as keys and values in turn."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from datetime import date
from typing import TypeAlias

Properties: TypeAlias = Mapping[str, object]
Path: TypeAlias = "str | os.PathLike[str]"


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, date) else str(value)


def options(values: Properties | None) -> tuple[str, ...]:
    """Leaves out those that are None."""
    pairs = (values or {}).items()
    return tuple(part for key, value in pairs if value is not None for part in (key, _text(value)))


def properties(values: Properties | None) -> tuple[str, ...]:
    for key, value in (values or {}).items():
        if value is None:
            raise ValueError(f"the property {key} is None: give it a value, or leave it out")
    return options(values)


def for_write(
    snapshot_properties: Properties | None, branch: str | None, others: Properties
) -> tuple[str, ...]:
    notes = {f"summary.{key}": value for key, value in (snapshot_properties or {}).items()}
    return options({**notes, "branch": None if branch == "main" else branch, **others})


def identifier_fields(paths: Iterable[Iterable[str]]) -> dict[str, str]:
    """A reserved property, which the table keeps in its schema."""
    return {"identifier-fields": ",".join(map(".".join, paths))}


def as_dict(texts: Iterable[str]) -> dict[str, str]:
    parts = iter(texts)
    return dict(zip(parts, parts, strict=True))


def whole_number(value: int | None) -> int | None:
    return None if value is None else operator.index(value)
