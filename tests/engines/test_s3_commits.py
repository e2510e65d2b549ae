"""Commits on S3: writers that race, replies that are lost, and stores that ignore conditions."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import test_concurrent_writers as races
from proxy import CUT, CUT_REPLY, LOSE_REPLY, Proxy, Reply
from s3_commands import clean_environment, on_bucket  # noqa: F401
from table_kinds import DELTA_OVERLAYING, OVERLAYING

# Those that commit with a conditional PUT.
each_format = pytest.mark.parametrize("using", ["iceberg", "delta", "hudi"])
without_lock = pytest.mark.parametrize("using", ["iceberg", "delta"])
each_kind = pytest.mark.parametrize(
    "kind", [OVERLAYING, DELTA_OVERLAYING], ids=lambda kind: kind.name
)


@pytest.fixture
def lochan(bucket, tmp_path):
    return on_bucket(bucket, tmp_path, catalog="hadoop")


def is_commit(request):
    return request.headers["If-None-Match"] == "*" and re.search(
        r"\d(.metadata)?.json$|commit$", request.path
    )


@each_format
def test_every_append_lands(lochan, using):
    lochan.sql(f"CREATE TABLE t (writer INT, n INT) USING {using}")
    rows = [[(writer, n) for n in range(5)] for writer in range(5)]
    races.race(lochan, [[f"INSERT INTO t VALUES {row}" for row in own] for own in rows])
    assert lochan.rows("SELECT writer, n FROM t ORDER BY writer, n") == sum(rows, [])


@each_kind
@pytest.mark.parametrize(
    "test",
    [
        races.test_no_increment_is_lost,
        races.test_merges_that_insert_one_key_leave_one_row,
        races.test_a_compaction_that_races_a_delete_revives_nothing,
    ],
)
def test_racing_row_changes(lochan, kind, test):
    test(lochan, kind)


@pytest.mark.parametrize("type_", ["cow", "mor"])
def test_no_increment_is_lost_in_hudi(lochan, type_):
    lochan.sql(
        f"CREATE TABLE t (id INT, n INT) USING hudi "
        f"TBLPROPERTIES (type='{type_}', primaryKey='id');"
        "INSERT INTO t VALUES (1, 0), (2, 0)"
    )
    races.race(lochan, [["UPDATE t SET n = n + 1 WHERE id = 1"] * 3] * 3)
    assert lochan.rows("SELECT id, n FROM t ORDER BY id") == [(1, 9), (2, 0)]


@without_lock
@pytest.mark.parametrize(
    "test",
    [
        races.test_a_change_of_type_keeps_the_rows_that_race_it,
        races.test_columns_that_are_added_at_once_all_arrive,
        races.test_writers_that_create_one_table_all_write_to_it,
    ],
)
def test_racing_definitions(lochan, using, test):
    test(lochan, using)


@each_format
def test_acknowledged_rows_are_there_once_through_a_faulty_network(
    tmp_path, minio, bucket, lochan, using
):
    choose = random.Random(3)
    faults = [Reply(503), Reply(503, forward=True), CUT, LOSE_REPLY, CUT_REPLY]
    lost_commits = []

    def rule(request):
        if is_commit(request) and choose.random() < 0.4:
            lost_commits.append(request)
            return choose.choice([LOSE_REPLY, Reply(500, forward=True)])
        return choose.choice(faults) if choose.random() < 0.1 else None

    lochan.sql(f"CREATE TABLE t (writer INT, n INT) USING {using}")
    rows = [[(writer, n) for n in range(5)] for writer in range(3)]
    with Proxy(minio.url, rule) as proxy, ThreadPoolExecutor(3) as pool:
        faulty = on_bucket(bucket.through(proxy), tmp_path, catalog="hadoop")
        scripts = [";".join(f"INSERT INTO t VALUES {row}" for row in own) for own in rows]
        list(pool.map(faulty.sql, scripts))
        assert faulty.rows("SELECT writer, n FROM t ORDER BY writer, n") == sum(rows, [])
    assert any(request.status == 200 for request in lost_commits)


@without_lock
def test_a_rival_that_won_behind_a_lost_reply_is_not_taken_for_us(
    tmp_path, minio, bucket, lochan, using
):
    lochan.sql(f"CREATE TABLE t (n INT) USING {using}")
    rivals = ["INSERT INTO t VALUES (1)"]

    def rule(request):
        if is_commit(request) and rivals:
            lochan.sql(rivals.pop())
            return CUT

    with Proxy(minio.url, rule) as proxy:
        on_bucket(bucket.through(proxy), tmp_path, catalog="hadoop").sql("INSERT INTO t VALUES (2)")
    assert not rivals
    assert lochan.rows("SELECT n FROM t ORDER BY n") == [(1,), (2,)]


@each_format
@pytest.mark.parametrize("lands", [True, False])
def test_an_outcome_that_cannot_be_learnt_is_called_unknown(
    tmp_path, minio, bucket, lochan, using, lands
):
    lochan.sql(f"CREATE TABLE t (n INT) USING {using}")
    commits = []

    def rule(request):
        if commits:
            return Reply(403)
        if is_commit(request):
            commits.append(request)
            return LOSE_REPLY if lands else CUT

    with Proxy(minio.url, rule) as proxy:
        on_bucket(bucket.through(proxy), tmp_path, catalog="hadoop").error(
            "INSERT INTO t VALUES (1)", status=4
        )
    after = proxy.requests[proxy.requests.index(commits[0]) :]
    assert not [request for request in after if request.method in ("DELETE", "POST")]
    assert lochan.rows("SELECT n FROM t") == [(1,)] * lands


def test_a_conflict_between_requests_is_tried_again(tmp_path, minio, bucket):
    faults = [Reply(409, b"<Error><Code>ConditionalRequestConflict</Code></Error>")]
    with Proxy(
        minio.url, lambda request: faults.pop() if faults and is_commit(request) else None
    ) as proxy:
        lochan = on_bucket(bucket.through(proxy), tmp_path)
        assert lochan.value("CREATE TABLE t USING delta AS SELECT 7 AS n; SELECT n FROM t") == 7
    assert not faults


@each_format
def test_a_store_that_ignores_conditions_is_only_read(tmp_path, minio, bucket, lochan, using):
    lochan.sql(f"CREATE TABLE t (n INT) USING {using}; INSERT INTO t VALUES (1)")
    before = bucket.keys()

    def ignore_conditions(request):
        if request.method == "PUT":
            del request.headers["If-None-Match"], request.headers["If-Match"]
            bucket.sign(request)

    with Proxy(minio.url, ignore_conditions) as proxy:
        careless = on_bucket(bucket.through(proxy), tmp_path, catalog="hadoop")
        assert "does not honour conditional writes" in careless.error("INSERT INTO t VALUES (2)")
        assert careless.rows("SELECT n FROM t") == [(1,)]
    assert bucket.keys() == before
