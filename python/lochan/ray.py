"""Ray Data. The driver plans and commits, and the workers read and write the files."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from lochan import _options
from lochan._arrow import need
from lochan._filters import ALWAYS_TRUE, Filter
from lochan._options import Properties

if TYPE_CHECKING:
    from ray.data import Dataset

    from lochan.table import Table

__all__ = ["read", "write"]


def read(
    table: Table, row_filter: Filter = ALWAYS_TRUE, selected_fields: Iterable[str] = ("*",)
) -> Dataset:
    """The rows of the table's present version. For another, use `table.scan(...).to_ray()`."""
    return table.scan(row_filter, selected_fields).to_ray()


def write(
    dataset: Dataset,
    table: Table,
    mode: Literal["append", "overwrite"] = "append",
    *,
    snapshot_properties: Properties | None = None,
    branch: str | None = "main",
) -> None:
    """Writes the rows in one commit, or none of them, and moves `table` to the result.

    An overwrite conflicts with a change made since `table` was loaded.
    """
    need("ray")
    from lochan import _ray_data

    _ray_data.write(dataset, table, _options.for_write(snapshot_properties, branch, {"mode": mode}))
