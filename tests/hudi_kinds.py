"""The two types of Hudi table, for the behaviour tests."""

import pytest

each_type = pytest.mark.parametrize("type_", ["cow", "mor"])


def using(type_, partitioning="", key="id", ordering="ts", **others):
    """What follows the columns in CREATE TABLE."""
    properties = {"type": type_, "primaryKey": key, "preCombineField": ordering, **others}
    pairs = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items() if value)
    layout = f"PARTITIONED BY ({partitioning})" if partitioning else ""
    return f"USING hudi {layout} TBLPROPERTIES ({pairs})"
