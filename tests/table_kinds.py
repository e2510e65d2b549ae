"""The kinds of table that the behaviour tests run on. A new format adds its own here."""

from dataclasses import dataclass, field, replace

import pytest


@dataclass(frozen=True)
class Kind:
    name: str
    format: str
    properties: dict = field(default_factory=dict)
    evolves_partitioning: bool = True
    evolves_columns: bool = True
    has_log: bool = False  # its history outlives VACUUM, and RESTORE brings back the partitioning

    def using(self, partitioning=""):
        """What follows the columns in CREATE TABLE."""
        text = f"USING {self.format}"
        if partitioning:
            text += f" PARTITIONED BY ({partitioning})"
        if self.properties:
            pairs = ", ".join(f"'{key}' = '{value}'" for key, value in self.properties.items())
            text += f" TBLPROPERTIES ({pairs})"
        return text


MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}

COPYING = Kind("iceberg", "iceberg")
OVERLAYING = Kind("iceberg-merge-on-read", "iceberg", MERGE_ON_READ)
DELTA_COPYING = Kind("delta", "delta", evolves_partitioning=False, has_log=True)
DELTA_OVERLAYING = replace(
    DELTA_COPYING,
    name="delta-deletion-vectors",
    properties={"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"},
)
WRITERS = [COPYING, OVERLAYING, DELTA_COPYING, DELTA_OVERLAYING]
KINDS = [*WRITERS, Kind("iceberg-v1", "iceberg", {"format-version": "1"})]
FORMATS = {kind.format for kind in KINDS}

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
each_writer = pytest.mark.parametrize("kind", WRITERS, ids=lambda kind: kind.name)
each_format = pytest.mark.parametrize("using", sorted(FORMATS))
each_mode = pytest.mark.parametrize("kind", [COPYING, OVERLAYING], ids=lambda kind: kind.name)
