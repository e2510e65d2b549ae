import pyarrow as pa
import pytest
from lochan.expressions import AlwaysTrue, EqualTo


def test_advice_takes_text_expressions_and_queries(catalog, table):
    with pytest.warns(UserWarning, match="do not partition"):
        one = table.advise("city = 'Wick'").to_arrow()
        same = table.advise([EqualTo("city", "Wick"), "SELECT id FROM people WHERE city = 'Wick'"])
        everything = table.advise(AlwaysTrue()).to_arrow()
    assert one == same.to_arrow()
    assert one["spec"].to_pylist() == ["unpartitioned", "city"]
    assert everything["share_read"].to_pylist() == [1, 1]
    catalog.sql(one["statements"][0].as_py())
    assert len(table.refresh().scan().plan_files()) == 1
    with pytest.raises(ValueError, match="at least one filter"):
        table.advise([])


def test_a_transaction_warns_of_tiny_files_once(catalog):
    rows = pa.table({"id": range(100), "n": range(100)})
    table = catalog.create_table("db.fine", rows.schema, partition_by="id")
    with pytest.warns(UserWarning, match="tiny") as said, table.transaction() as transaction:
        transaction.append(rows)
        transaction.append(rows)
    assert len(said) == 1
