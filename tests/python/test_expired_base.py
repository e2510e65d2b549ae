"""Writing through a table object whose snapshot another writer has expired."""

import pyarrow as pa
import pytest
from lochan.catalog import load_catalog
from lochan.exceptions import CommitFailedException


@pytest.fixture(params=["iceberg", "delta"])
def stale(tmp_path, request):
    catalog = load_catalog(warehouse=str(tmp_path))
    table = catalog.create_table("default.t", pa.schema({"n": pa.int64()}), format=request.param)
    table.append(pa.table({"n": [1]}))
    stale = catalog.load_table("default.t")
    table.overwrite(pa.table({"n": [2]}))
    table.vacuum(0, force=True)
    return stale


def test_an_append_lands_after_the_other_writer(stale):
    stale.append(pa.table({"n": [3]}))
    assert sorted(stale.scan().to_arrow()["n"].to_pylist()) == [2, 3]


def test_an_overwrite_is_a_conflict(stale):
    with pytest.raises(CommitFailedException):
        stale.overwrite(pa.table({"n": [3]}))
    assert stale.refresh().scan().to_arrow()["n"].to_pylist() == [2]
