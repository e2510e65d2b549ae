"""Tasks over what only other writers leave behind. tests/engines has Ray itself."""

import shutil
import sys

import hudi_tables
import lochan
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import Lochan
from iceberg_files import Directory
from lochan import _native
from lochan._rows import Result

from .conftest import rows, run_python


def tasks_of(scan):
    return [task for task, _, _ in _native.scan_split(scan._scan(), ("tasks", "8"))]


def read(tasks):
    worker = _native.catalog_open(None, ("type", "path"))
    return pa.concat_tables(Result(_native.task_read(worker, task)).to_arrow() for task in tasks)


@pytest.mark.parametrize("version", [6, 9])
def test_a_task_merges_the_committed_blocks_of_hudi_logs(tmp_path, version):
    table = hudi_tables.Table(tmp_path / "t", version)
    table.base(1, [(1, "a", 10), (2, "b", 10), (3, "c", 10)])
    table.base(1, [(4, "d", 10)], group="b")
    table.commit(1)
    table.log(2, table.upserts(2, [(1, "new", 11), (2, "late", 9)]))
    table.log(2, hudi_tables.deletes(2, [(3, None)]))
    table.log(2, table.upserts(2, [(5, "alone", 1)]), group="c")
    table.commit(2)
    table.log(3, table.upserts(3, [(1, "pending", 12)]))
    table.pend(3)
    table.log(4, table.upserts(4, [(4, "last", 12)]), group="b")
    table.commit(4)
    opened = lochan.open(table.path)
    now, then = tasks_of(opened.scan()), tasks_of(opened.scan(as_of=int(hudi_tables.at(2))))
    shutil.rmtree(table.path / ".hoodie")
    assert read(now)["name"].to_pylist() == ["new", "b", "last", "alone"]
    assert read(then)["name"].to_pylist() == ["new", "b", "d", "alone"]


def test_slices_of_a_task_share_an_equality_delete(tmp_path):
    table = Directory(Lochan(tmp_path / "warehouse"), tmp_path / "t")
    table.rows("""
        CREATE TABLE {t} (id INT) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        INSERT INTO {t} VALUES (1), (2); INSERT INTO {t} VALUES (3), (4);
        DELETE FROM {t} WHERE id = 4; INSERT INTO {t} VALUES (2)""")
    table.delete_by_equality(tmp_path / "keys.parquet", [2, 3])
    scan = lochan.open(table.folder).scan()
    ((whole, _, _),) = _native.scan_split(scan._scan(), ())
    assert whole.count(b"keys.parquet") == 1
    assert rows(scan) == [(1,), (2,), (4,)]
    assert read([whole]) == read(tasks_of(scan)) == scan.to_arrow()


def test_a_task_of_plain_files_can_be_read_from_another_folder(tmp_path, monkeypatch):
    pq.write_table(pa.table({"id": range(100)}), tmp_path / "a.parquet", row_group_size=10)
    monkeypatch.chdir(tmp_path)
    tasks = tasks_of(lochan.open("*.parquet").scan("id != 5"))
    monkeypatch.chdir(sys.prefix)
    assert len(tasks) == 8
    assert read(tasks)["id"].to_pylist() == [i for i in range(100) if i != 5]


def test_ray_is_imported_only_when_it_is_used():
    assert run_python("-c", "import sys, lochan.ray; print('ray' in sys.modules)") == "False\n"
