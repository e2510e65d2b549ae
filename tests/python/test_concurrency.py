"""Signals, threads, forks, and streams with Python behind them."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from .conftest import PEOPLE, THREE, data_files, people, rows, run_python

PRELUDE = """
import os, signal, sys, threading
import lochan, pyarrow as pa
table = lochan.write("t", pa.table({"id": range(1000)}))
"""


def test_threads_share_a_table(table):
    def work(number):
        table.append(people((100 + number, "Ayr", number)))
        return table.scan(f"id = {100 + number}").count(), len(table.snapshots()) > 1

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(12))) == {(1, True)}
    assert table.refresh().scan().count() == 3 + 12


def test_threads_share_a_transaction(table):
    with table.transaction() as change, ThreadPoolExecutor(4) as pool:
        list(pool.map(change.append, [people((number, "Ayr", 0)) for number in range(8)]))
    assert table.scan().count() == 3 + 8


def test_a_generator_may_wait_for_another_thread_and_read_the_table(table):
    def batches():
        for number in range(10, 14):
            made = []
            worker = threading.Thread(target=lambda out=made: out.append(table.scan().count()))
            worker.start()
            worker.join()
            yield from people((number, "Ayr", made[0] + table.scan().count())).to_batches()

    table.append(pa.RecordBatchReader.from_batches(PEOPLE, batches()))
    assert rows(table, row_filter="id > 9") == [(number, "Ayr", 6) for number in range(10, 14)]


def test_a_dataset_scanner_may_pull_from_a_generator_on_its_own_threads(table):
    import pyarrow.dataset as ds

    batches = (people((number, "Ayr", 0)).to_batches()[0] for number in range(50))
    table.append(ds.Scanner.from_batches(batches, schema=PEOPLE).to_reader())
    assert table.scan().count() == 53


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_a_generators_exception_is_the_calls(table, tmp_path, error):
    def batches():
        yield from itertools.islice(itertools.cycle(people((4, "Ayr", 4)).to_batches()), 3)
        raise error

    files = data_files(tmp_path)
    for source in (batches(), pa.RecordBatchReader.from_batches(PEOPLE, batches())):
        with pytest.raises(error):
            table.append(source)
    assert (rows(table.refresh()), data_files(tmp_path)) == (THREE, files)


def test_a_generator_cannot_reenter_its_transaction(table):
    def batches(change):
        yield people((4, "Ayr", 4))
        change.delete("id = 1")

    with pytest.raises(RuntimeError, match="feed"), table.transaction() as change:
        change.append(batches(change))
    assert rows(table.refresh()) == THREE


def test_ctrl_c_cancels_a_write_that_runs_no_python(tmp_path):
    """The rows never end, and the thread that interrupts them can run only without the GIL."""
    script = """
import duckdb, pathlib, time
files = sorted(pathlib.Path("t").rglob("*"))
endless = duckdb.connect().sql("SELECT range AS id FROM range(1e15::BIGINT)").to_arrow_reader(1000)

class Native:
    def __arrow_c_stream__(self, requested_schema=None):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        return endless.__arrow_c_stream__()

try:
    table.append(Native())
except KeyboardInterrupt:
    print("interrupted")
print(table.refresh().scan().count(), files == sorted(pathlib.Path("t").rglob("*")))
table.append(table.scan())
print(table.scan().count())
"""
    printed = run_python("-c", PRELUDE + script, cwd=tmp_path)
    assert printed == "interrupted\n1000 True\n2000\n"


def test_ctrl_c_cancels_reads(tmp_path):
    """One file is listed many times, so that reading all of it would outlast the test's limit."""
    script = """
import pyarrow.parquet as pq
ones = pa.repeat(pa.scalar(1), 10**7)
pq.write_table(pa.table({"id": ones, "n": ones}), "big.parquet")
for number in range(3000):
    os.link("big.parquet", f"link-{number}.parquet")
slow = lochan.open("link-*.parquet").scan("CAST(id + n AS STRING) LIKE '%x%'")
for read in (slow.count, slow.to_arrow, lambda: pa.table(slow)):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        try:
            read()
        finally:
            (lambda: None)()
    except KeyboardInterrupt:
        print("interrupted")
"""
    assert run_python("-c", PRELUDE + script, cwd=tmp_path) == "interrupted\n" * 3


def test_forked_children_use_what_the_parent_opened(tmp_path):
    script = """
catalog = lochan.load_catalog(warehouse="w")
named = catalog.create_table("t", table.schema())
named.append(table.scan())
change = named.transaction()
change.append(table.scan("id < 5"))
reader = named.scan().to_arrow_batch_reader()
reader.read_next_batch()

children = []
for _ in range(3):
    if (child := os.fork()) == 0:
        named.append(table.scan("id < 100"))
        assert catalog.load_table("t").scan().count() > 1000
        try:
            change.commit_transaction()
        except RuntimeError:
            del change, reader
            sys.exit(0)
        sys.exit(1)
    children.append(child)
print([os.waitpid(child, 0)[1] for child in children])
print(change.commit_transaction().scan().to_arrow().num_rows)
"""
    assert run_python("-c", PRELUDE + script, cwd=tmp_path) == "[0, 0, 0]\n1305\n"
