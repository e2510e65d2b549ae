"""What goes over the wire: ranges, parts, pages and batches."""

import random
import signal
import subprocess
import threading
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lochan_command import Lochan
from proxy import CUT_REPLY, LOSE_REPLY, STALL, Proxy, Reply
from s3_commands import clean_environment, on_bucket  # noqa: F401
from sql_script import results


def noise(rows):
    """About 28 bytes a row, which do not compress."""
    numbers = np.random.default_rng(1).integers(0, 2**62, (3, rows))
    return pa.table({"id": np.arange(rows), "a": numbers[0], "b": numbers[1], "c": numbers[2]})


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.parquet"
    pq.write_table(
        noise(800_000),
        path,
        use_dictionary=False,
        row_group_size=200_000,
        data_page_size=64 << 10,
        write_page_index=True,
    )
    return path


def fetches(proxy):
    return [request for request in proxy.requests if request.headers["Range"]]


def test_only_the_needed_ranges_are_fetched(tmp_path, minio, bucket, large):
    bucket.write("large.parquet", large.read_bytes())
    on_bucket(bucket, tmp_path).sql(
        f"CREATE TABLE t AS SELECT * FROM '{bucket.url('large.parquet')}'"
    )
    size = large.stat().st_size
    for query, most_requests, most_bytes in [
        ("SELECT max(id), max(a), max(b), max(c) FROM {}", 12, size),
        ("SELECT max(b) FROM {}", 5, size / 3),
        ("SELECT * FROM {} WHERE id = 300000", 10, size / 8),
    ]:
        with Proxy(minio.url) as proxy:
            found = on_bucket(bucket.through(proxy), tmp_path).rows(query.format("t"))
        assert found == Lochan(tmp_path).rows(query.format(f"'{large}'"))
        assert len(fetches(proxy)) <= most_requests, query
        assert sum(request.reply_bytes for request in proxy.requests) <= most_bytes, query


@pytest.mark.parametrize("options", [[], ["--threads", "1", "--memory-limit", "8MB"]], ids=str)
def test_remote_reads_agree_with_local_ones(tmp_path, bucket, options):
    rows = 120_000
    table = noise(rows)
    table = table.append_column("words", pa.array([f"w{n % 5000}" for n in range(rows)]))
    table = table.append_column(
        "list", pa.ListArray.from_arrays(np.arange(rows + 1) // 2, np.arange(rows // 2))
    )
    choose = random.Random(8)
    queries = []
    for index in (True, False):
        path = tmp_path / f"{index}.parquet"
        pq.write_table(
            table, path, row_group_size=50_000, data_page_size=4096, write_page_index=index
        )
        bucket.write(path.name, path.read_bytes())
        for _ in range(12):
            start = choose.randrange(rows)
            columns = ", ".join(choose.sample(table.column_names, choose.randint(1, 4)))
            where = choose.choice(
                [
                    f"id BETWEEN {start} AND {start + 40}",
                    f"id IN (3, {start}, {rows - 1})",
                    f"a % 9973 = {start % 9973}",
                ]
            )
            queries.append(f"SELECT {columns} FROM '{{}}/{path.name}' WHERE {where}")
    lochan = Lochan(tmp_path, *bucket.options, *options)
    remote, local = (
        results(lochan, [text.format(at) for text in queries]) for at in (bucket.url(), tmp_path)
    )
    assert remote == local and all(remote)


def test_more_files_are_in_flight_than_there_are_threads(tmp_path, minio, bucket):
    """The proxy lets no data file pass until 20 requests for them are waiting."""
    rows = ", ".join(f"({n}, {n})" for n in range(20))
    together = threading.Barrier(20, timeout=60)

    class Gate(Proxy):
        def hold(self, request):
            if ".parquet" in request.path:
                together.wait()

    with Gate(minio.url) as proxy:
        lochan = on_bucket(bucket.through(proxy), tmp_path, "--threads", "2")
        lochan.sql(
            f"CREATE TABLE t (p INT, n INT) USING delta PARTITIONED BY (p);"
            f"INSERT INTO t VALUES {rows}"
        )
        proxy.requests.clear()
        assert lochan.value(f"SELECT sum(n) FROM '{bucket.url('lake/default/t')}'") == 190
    assert not together.broken
    assert len(proxy.requests) == 2 + 2 + 20  # listings, commits, data files


def test_text_files_patterns_and_output(tmp_path, bucket):
    lochan = Lochan(tmp_path, *bucket.options)
    bucket.write("in/a 1.csv", b"n\n" + b"1\n" * 200_000)
    for key in ("in/b+2.csv", "in/c.csv", "in/deep/d.csv"):
        bucket.write(key, b"n\n2\n")
    bucket.write("in/empty.parquet", b"")
    counts = [
        f"SELECT count(*) FROM '{bucket.url(pattern)}'"
        for pattern in ("in/*.csv", "in/{b+2,c}.csv", "*/*/d.csv")
    ]
    assert results(lochan, counts) == [[(200_002,)], [(2,)], [(1,)]]
    assert "too short" in lochan.error(f"SELECT * FROM '{bucket.url('in/empty.parquet')}'")
    lochan.run("sql", "--output", bucket.url("out.csv"), "SELECT 1 AS one")
    assert bucket.read("out.csv") == b"one\n1\n"


def test_a_file_that_is_replaced_meanwhile_is_not_mixed(tmp_path, minio, bucket):
    bucket.write("a.csv", b"n\n" + b"1\n" * 100_000)

    def replace_it(request):
        if request.headers["If-Match"]:
            bucket.write("a.csv", b"n\n" + b"2\n" * 100_000)

    with Proxy(minio.url, replace_it) as proxy:
        lochan = Lochan(tmp_path, *bucket.through(proxy).options)
        assert "replaced while it was read" in lochan.error(
            f"SELECT sum(n) FROM '{bucket.url('a.csv')}'"
        )


def step_of(request):
    """Which step of an upload in parts this is, or None."""
    if "partNumber=" in request.path:
        return "part"
    if "uploadId=" in request.path:
        return "complete" if request.method == "POST" else "abort"
    return "begin" if request.path.endswith("?uploads=") else None


def test_a_large_file_goes_in_parts_despite_faults(tmp_path, minio, bucket, large):
    late_error = Reply(200, b" <Error><Code>InternalError</Code></Error>")
    faults = {
        "begin": [Reply(503)],
        "part": [LOSE_REPLY, Reply(500)],
        "complete": [CUT_REPLY, late_error],
    }

    def rule(request):
        return faults[step_of(request)].pop() if faults.get(step_of(request)) else None

    with Proxy(minio.url, rule) as proxy:
        on_bucket(bucket.through(proxy), tmp_path, "--memory-limit", "48MB").run("load", "t", large)
    assert not any(faults.values())
    assert [step_of(request) for request in proxy.requests].count("part") == 3 + 2
    (key,) = bucket.keys("lake/default/t/data")
    assert pq.read_table(pa.BufferReader(bucket.read(key))).equals(pq.read_table(large))


def test_an_upload_that_fails_is_aborted(tmp_path, minio, bucket, large):
    with Proxy(
        minio.url, lambda request: Reply(403) if "partNumber=2" in request.path else None
    ) as proxy:
        assert (
            "403"
            in on_bucket(bucket.through(proxy), tmp_path).run("load", "t", large, status=1).stderr
        )
    assert [request.status for request in proxy.requests if step_of(request) == "abort"] == [204]
    assert not bucket.keys()


def test_an_upload_that_is_interrupted_is_aborted(tmp_path, minio, bucket, large):
    stalled = threading.Event()

    def stall(request):
        if step_of(request) == "part":
            stalled.set()
            return STALL

    with Proxy(minio.url, stall) as proxy:
        command = on_bucket(bucket.through(proxy), tmp_path).command("load", "t", large)
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            assert stalled.wait(120)
            process.send_signal(signal.SIGTERM)  # a background job inherits SIGINT ignored
            assert process.wait(40) != 0
    assert [request.status for request in proxy.requests if step_of(request) == "abort"] == [204]


@pytest.mark.parametrize("takes_batches", [True, False])
def test_files_are_removed_in_batches(tmp_path, minio, bucket, takes_batches):
    def rule(request):
        return Reply(501) if "?delete" in request.path and not takes_batches else None

    rows = ", ".join(f"('<{n}> & +', {n})" for n in range(30))
    on_bucket(bucket, tmp_path).sql(
        f"CREATE TABLE t (p STRING, n INT) PARTITIONED BY (p); INSERT INTO t VALUES {rows}"
    )
    bucket.write("lake/default/t2/keep", b"!")
    with Proxy(minio.url, rule) as proxy:
        on_bucket(bucket.through(proxy), tmp_path).sql("DROP TABLE t PURGE")
    assert bucket.keys() == ["lake/default/t2/keep"]
    singles = [
        request
        for request in proxy.requests
        if request.method == "DELETE" and ".parquet" in unquote(request.path)
    ]
    assert len(singles) == (0 if takes_batches else 30)
