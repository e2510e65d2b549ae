"""Upserts, races and cursors on Hudi tables. A second handle plays the other writer."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import lochan
import pyarrow as pa
import pytest
from conftest import ROOT
from hudi_kinds import each_type
from lochan.exceptions import CommitFailedException

from .conftest import run_python

SCHEMA = pa.schema([("id", pa.int64()), ("ts", pa.int64()), ("v", pa.string())])


def batch(*rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def rows(source):
    found = (source.refresh().scan() if hasattr(source, "scan") else source).to_arrow()
    return sorted(tuple(row.values()) for row in found.select(SCHEMA.names).to_pylist())


@pytest.fixture(params=["cow", "mor"])
def table(request, tmp_path):
    properties = {"type": request.param, "primaryKey": "id", "preCombineField": "ts"}
    first = batch((1, 1, "a"), (2, 1, "b"))
    return lochan.write(tmp_path / "t", first, format="hudi", properties=properties)


@pytest.fixture
def rival(table, tmp_path):
    return lochan.open(tmp_path / "t")


def data_files(folder):
    return {*folder.glob("t/*.parquet"), *folder.glob("t/.*.log.*")}


@each_type
def test_the_story(tmp_path, type_):
    page = (ROOT / "docs" / "hudi-story.md").read_text().replace('"mor"', f'"{type_}"')
    assert page.count(">>> ") > 10
    (tmp_path / "examples.txt").write_text(page.replace("```", "\n"))
    assert run_python("-m", "doctest", "examples.txt", cwd=tmp_path) == ""


def test_an_upsert_of_some_columns_keeps_the_others(table):
    result = table.upsert(pa.table({"id": [1, 2, 3], "ts": [2, 0, 1]}))
    assert (result.rows_updated, result.rows_inserted) == (1, 1)
    assert rows(table) == [(1, 2, "a"), (2, 1, "b"), (3, 1, None)]


def test_a_transaction_sees_its_own_rows_and_is_one_commit(table, tmp_path):
    versions = len(table.snapshots())
    with table.transaction() as change:
        change.append(batch((1, 2, "c"), (3, 2, "d"), (4, 2, "e")))
        change.append(batch((1, 3, "f"), (3, 1, "late"), (4, 3, "g")))
        change.delete("id = 2")
    assert rows(lochan.open(tmp_path / "t")) == [(1, 3, "f"), (3, 2, "d"), (4, 3, "g")]
    assert len(table.snapshots()) == versions + 1


def test_writers_of_other_keys_and_groups_keep_their_files(table, rival, tmp_path):
    with table.transaction() as change:
        change.append(batch((1, 2, "c"), (5, 1, "d")))
        staged = data_files(tmp_path)
        rival.append(batch((4, 1, "e")))
    assert staged < data_files(tmp_path)
    assert rows(table) == [(1, 2, "c"), (2, 1, "b"), (4, 1, "e"), (5, 1, "d")]


def test_a_transaction_of_upserts_starts_over_on_the_winners_rows(table, rival, tmp_path):
    files = data_files(tmp_path)
    with table.transaction() as change:
        change.append(batch((1, 2, "ours"), (3, 2, "ours"), (4, 2, "ours")))
        change.set_properties(owner="us")
        change.upsert(batch((5, 2, "ours")))
        first_try = data_files(tmp_path) - files
        rival.append(batch((2, 2, "theirs"), (3, 3, "theirs"), (4, 1, "theirs")))
        with rival.update_schema() as update:
            update.add_column("extra", lochan.types.LongType())
    owners = [(key, owner) for key, _, owner in rows(table)]
    assert owners == [(1, "ours"), (2, "theirs"), (3, "theirs"), (4, "ours"), (5, "ours")]
    assert table.properties["owner"] == "us"
    assert not first_try & data_files(tmp_path)


def test_a_stream_that_loses_a_race_for_a_new_key_is_not_read_again(table, rival, tmp_path):
    def batches():
        yield from batch((3, 1, "ours")).to_batches()
        rival.append(batch((3, 2, "theirs")))

    lochan.write(tmp_path / "t", pa.RecordBatchReader.from_batches(SCHEMA, batches()))
    assert rows(table) == [(1, 1, "a"), (2, 1, "b"), (3, 2, "theirs")]


def test_a_late_row_does_not_lose_to_one_that_is_gone(table, rival):
    rival.delete("id = 1")
    table.append(batch((1, 0, "back")))
    assert rows(rival) == [(1, 0, "back"), (2, 1, "b")]

    rival.delete("id = 2")
    with table.transaction() as change:
        change.append(batch((2, 0, "back")))
        change.append(batch((3, 0, "new")))
    assert rows(rival) == [(1, 0, "back"), (2, 0, "back"), (3, 0, "new")]

    versions = len(rival.snapshots())
    table.append(batch((1, -1, "late")))
    assert len(rival.refresh().snapshots()) == versions


def test_a_delete_conflicts_with_a_change_to_what_it_read(table, rival, tmp_path):
    rival.append(batch((2, 2, "a")))
    files = data_files(tmp_path)
    with pytest.raises(CommitFailedException):
        table.delete("v = 'a'")
    assert (rows(table), data_files(tmp_path)) == ([(1, 1, "a"), (2, 2, "a")], files)


@pytest.mark.parametrize("cleans", [False, True])
def test_a_cursor_does_not_pass_a_slow_writer(table, rival, cleans):
    start = rival.changes()
    assert rows(start) == [(1, 1, "a"), (2, 1, "b")]
    with table.transaction() as slow:
        slow.append(batch((3, 1, "slow")))
        rival.append(batch((4, 1, "quick")))
        first = rival.changes(since=start.cursor)
        assert rows(first) == [(4, 1, "quick")]
    if cleans:
        table.optimize()
        table.vacuum(retain_hours=0, force=True)
    second = rival.refresh().changes(since=first.cursor)
    assert rows(second) == [(3, 1, "slow")]
    third = rival.changes(since=second.cursor)
    assert (rows(third), third.cursor) == ([], second.cursor)


def test_a_cursor_goes_on_through_batches_with_no_rows(catalog):
    table = catalog.create_table("db.t", SCHEMA, format="hudi", properties={"primaryKey": "id"})
    cursor, seen = None, []
    for write in (
        lambda: None,
        lambda: table.append(batch()),
        lambda: table.append(batch((1, 1, "a"), (2, 1, "b"))),
        lambda: table.delete("id = 1"),
        lambda: table.append(batch((3, 1, "c"))),
    ):
        write()
        changes = table.changes(since=cursor)
        cursor = changes.cursor
        seen.append([key for key, *_ in rows(changes)])
    assert seen == [[], [], [1, 2], [], [3]]


def test_a_reader_beside_writers_sees_each_row_once(table, tmp_path):
    def write(first):
        own = lochan.open(tmp_path / "t")
        for key in range(first, first + 8):
            own.append(batch((key, 1, "")))

    seen, cursor = Counter(), table.changes().cursor
    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, first) for first in (10, 18, 26)]
        finished = False
        while not finished:
            finished = all(writer.done() for writer in writers)
            changes = table.refresh().changes(since=cursor)
            seen.update(key for key, *_ in rows(changes))
            cursor = changes.cursor
    assert [writer.result() for writer in writers] == [None] * 3
    assert seen == Counter(range(10, 34))
