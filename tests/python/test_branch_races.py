"""All branches share the columns, whichever of a new branch and a new rule commits first."""

import pytest
from lochan.exceptions import CommitFailedException


@pytest.mark.parametrize("edit", ["ALTER COLUMN n SET NOT NULL", "ALTER COLUMN n TYPE STRING"])
def test_a_branch_cannot_start_at_rows_that_no_longer_fit(catalog, table, edit):
    old = table.current_snapshot().snapshot_id
    table.delete("n IS NULL")
    stale = catalog.load_table("db.people")
    catalog.sql(f"ALTER TABLE db.people {edit}")
    with pytest.raises(CommitFailedException, match="changed its columns"):
        stale.manage_snapshots().create_branch(old, "dev").commit()
    assert list(catalog.load_table("db.people").refs()) == ["main"]


def test_a_new_rule_must_hold_on_a_branch_made_meanwhile(catalog, table):
    old = table.current_snapshot().snapshot_id
    table.delete("n IS NULL")
    transaction = table.transaction()
    transaction.update_schema(allow_incompatible_changes=True).update_column(
        "n", required=True
    ).commit()
    catalog.load_table("db.people").manage_snapshots().create_branch(old, "dev").commit()
    with pytest.raises(CommitFailedException, match="branch"):
        transaction.commit_transaction()
