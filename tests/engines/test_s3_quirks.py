"""What AWS, gateways and other programs do that MinIO does not, as played by the proxy."""

import base64
import threading
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lochan_command import Lochan
from proxy import Proxy, Reply
from s3_commands import clean_environment, on_bucket  # noqa: F401
from test_s3_commits import each_format, is_commit
from test_s3_transfers import noise, step_of


def error(status, code, **options):
    return Reply(status, f"<Error><Code>{code}</Code></Error>".encode(), **options)


def first(matches, *faults):
    """A rule that gives these faults to the first requests that match. `left` is the rest."""

    def rule(request):
        return rule.left.pop(0) if rule.left and matches(request) else None

    rule.left = list(faults)
    return rule


@pytest.fixture(scope="module")
def two_parts(tmp_path_factory):
    path = tmp_path_factory.mktemp("two_parts") / "rows.parquet"
    pq.write_table(noise(380_000), path, use_dictionary=False)
    return path


@each_format
@pytest.mark.parametrize(
    "fault",
    [
        # A gateway lost the store's reply, sent the commit again, and passes on the second reply.
        error(412, "PreconditionFailed", forward=True),
        error(200, "InternalError"),
        error(200, "InternalError", forward=True),
    ],
    ids=["repeated", "failed-in-200", "landed-in-200"],
)
def test_a_commit_counts_once_whatever_its_status(tmp_path, minio, bucket, using, fault):
    lochan = on_bucket(bucket, tmp_path, catalog="hadoop")
    lochan.sql(f"CREATE TABLE t (n INT) USING {using}")
    with Proxy(minio.url, first(is_commit, fault)) as proxy:
        on_bucket(bucket.through(proxy), tmp_path, catalog="hadoop").sql("INSERT INTO t VALUES (1)")
    assert not proxy.rule.left
    assert lochan.rows("SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize("word", [".parquet", "list-type"])
def test_an_error_within_a_200_is_tried_again(tmp_path, minio, bucket, word):
    rule = first(lambda request: word in request.path, error(200, "SlowDown"))
    with Proxy(minio.url, rule) as proxy:
        on_bucket(bucket.through(proxy), tmp_path).sql("CREATE TABLE t AS SELECT 7 AS n")
    assert not rule.left
    assert on_bucket(bucket, tmp_path).value("SELECT n FROM t") == 7


def test_a_creation_in_doubt_leaves_the_log_of_a_rival(tmp_path, minio, bucket):
    table = f"'{bucket.url('lake/default/t')}'"
    lochan = Lochan(tmp_path / "rival", *bucket.options)
    created = []

    def rule(request):
        if is_commit(request) and not created:
            created.append(lochan.sql(f"CREATE TABLE {table} USING delta AS SELECT 7 AS n"))
            return Reply(503)
        return Reply(403) if created and request.method in ("GET", "HEAD") else None

    with Proxy(minio.url, rule) as proxy:
        on_bucket(bucket.through(proxy), tmp_path).error(
            "CREATE TABLE t (n INT) USING delta", status=4
        )
    assert lochan.value(f"SELECT n FROM {table}") == 7


def test_an_older_file_does_not_pass_for_a_completed_upload(tmp_path, minio, bucket, two_parts):
    copy = ["--output", bucket.url("copy.parquet"), f"SELECT * FROM '{two_parts}'"]
    Lochan(tmp_path, *bucket.options).run("sql", *copy)
    rule = first(lambda request: step_of(request) == "complete", Reply(200, b"  "))
    with Proxy(minio.url, rule) as proxy:
        done = Lochan(tmp_path, *bucket.through(proxy).options).run("sql", *copy, status=1)
    assert "did not complete" in done.stderr


def test_every_write_has_a_checksum_that_the_store_checks(tmp_path, minio, bucket, two_parts):
    """AWS insists on one in a bucket with Object Lock."""
    undamaged = {"part", None}

    def rule(request):
        if request.method != "PUT":
            return None
        crc = base64.b64encode(zlib.crc32(request.body).to_bytes(4, "big")).decode()
        if request.headers["x-amz-checksum-crc32"] != crc:
            return error(400, "InvalidRequest")
        if step_of(request) in undamaged and len(request.body) > 100:
            undamaged.remove(step_of(request))
            request.body = request.body[::-1]

    with Proxy(minio.url, rule) as proxy:
        on_bucket(bucket.through(proxy), tmp_path, catalog="hadoop").run("load", "t", two_parts)
    assert not undamaged
    (completion,) = [request for request in proxy.requests if step_of(request) == "complete"]
    assert completion.body.count(b"<ChecksumCRC32>") == 2
    found = on_bucket(bucket, tmp_path, catalog="hadoop").arrow("SELECT * FROM t")
    assert found.equals(pq.read_table(two_parts))


def test_checksums_can_be_turned_off(tmp_path, minio, bucket, two_parts, monkeypatch):
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "WHEN_REQUIRED")
    with Proxy(minio.url) as proxy:
        on_bucket(bucket.through(proxy), tmp_path).run("load", "t", two_parts)
    assert "complete" in map(step_of, proxy.requests)
    assert not [request for request in proxy.requests if "checksum" in str(request.headers)]


def test_a_policy_may_demand_a_condition_of_each_write_to_the_log(tmp_path, minio, bucket):
    def rule(request):
        in_log = request.method == "PUT" and "_delta_log" in request.path
        return (
            error(403, "AccessDenied") if in_log and not request.headers["If-None-Match"] else None
        )

    with Proxy(minio.url, rule) as proxy:
        lochan = on_bucket(bucket.through(proxy), tmp_path)
        assert lochan.value("CREATE TABLE t USING delta AS SELECT 7 AS n; SELECT n FROM t") == 7


def test_the_folder_markers_of_other_programs_are_no_data(tmp_path, bucket):
    lochan, table = Lochan(tmp_path, *bucket.options), f"'{bucket.url('t')}'"
    lochan.sql(f"CREATE TABLE {table} USING hive PARTITIONED BY (p, q) AS SELECT 7 n, 1 p, 2 q")
    for key in ("t_$folder$", "t/p=1_$folder$", "t/p=1/q=2_$folder$", "t/p=3_$folder$"):
        bucket.write(key, b"")
    assert lochan.rows(f"SELECT n, p, q FROM {table}") == [(7, 1, 2)]
    bucket.write("t/p=1/q=2/old_$folder$", b"")
    assert lochan.value(f"SELECT n FROM '{bucket.url('t/p=1/q=2/[!._]*')}'") == 7


def test_removing_a_folder_spares_an_object_of_its_name(tmp_path, minio, bucket):
    on_bucket(bucket, tmp_path, catalog="hadoop").sql("CREATE NAMESPACE notes")
    with Proxy(minio.url) as proxy:
        on_bucket(bucket.through(proxy), tmp_path, catalog="hadoop").sql("DROP NAMESPACE notes")
    removed = [request.path for request in proxy.requests if request.method == "DELETE"]
    assert removed == [f"/{bucket.name}/lake/notes/"]


def test_spilled_files_come_back_to_memory_a_few_at_a_time(tmp_path, minio, bucket):
    class Meter(Proxy):
        """Holds the data files until more than 10 MiB wait, or no more come."""

        waiting, peak, changed = 0, 0, threading.Condition()

        def hold(self, request):
            if ".parquet" not in request.path:
                return
            with self.changed:
                self.waiting += len(request.body)
                self.peak = max(self.peak, self.waiting)
                self.changed.notify_all()
                while self.peak <= 10 << 20 and self.changed.wait(0.3):
                    pass
                self.waiting -= len(request.body)

    rows = noise(640_000).append_column("p", pa.array(np.arange(640_000) % 16))
    pq.write_table(rows, tmp_path / "rows.parquet", use_dictionary=False, row_group_size=20_000)
    with Meter(minio.url) as proxy:
        lochan = on_bucket(bucket.through(proxy), tmp_path, "--memory-limit", "24MB")
        lochan.run("load", "t", tmp_path / "rows.parquet", "--partition-by", "p")
    assert 0 < proxy.peak <= 10 << 20
    assert on_bucket(bucket, tmp_path).arrow("SELECT * FROM t").sort_by("id").equals(rows)


def test_profiles(tmp_path, bucket):
    bucket.write("a.csv", b"n\n7\n")
    query, config = f"SELECT n FROM '{bucket.url('a.csv')}'", tmp_path / ".aws" / "config"
    # Like a home that belongs to another user, this cannot be looked into.
    config.parent.symlink_to(config.parent)
    assert Lochan(tmp_path, *bucket.options).value(query) == 7

    config.parent.unlink()
    config.parent.mkdir()
    keys = bucket.properties
    config.write_text(
        f"[default]\n endpoint_url = {bucket.endpoint}\n"
        f" dynamodb =\n   endpoint_url = {bucket.endpoint}/other\n"
        f" aws_access_key_id = {keys['s3.access-key-id']}\n"
        f" aws_secret_access_key = {keys['s3.secret-access-key']}\n"
    )
    assert Lochan(tmp_path).value(query) == 7
    config.write_text(config.read_text() + " role_arn = arn:aws:iam::1:role/reader\n")
    assert "role_arn is not supported" in Lochan(tmp_path).error(query)
    assert Lochan(tmp_path, *bucket.options).value(query) == 7


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM '{}'",
        "SELECT * FROM '{}/*.csv'",
        "SELECT * FROM delta.`{}`",
        "CREATE TABLE '{}' AS SELECT 1 AS n",
        "CREATE TABLE t (n INT) USING hive LOCATION '{}'",
    ],
)
def test_a_secret_in_a_location_is_not_repeated(tmp_path, bucket, statement):
    location = f"s3a://me:hush/hush@{bucket.name}/t"
    message = Lochan(tmp_path, *bucket.options).error(statement.format(location))
    assert "s3://bucket/key" in message and "hush" not in message
