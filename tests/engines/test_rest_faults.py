"""Commits to a REST catalog through a proxy that loses requests and replies."""

import json
import random
import subprocess
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from proxy import CUT, CUT_REPLY, LOSE_REPLY, Proxy, Reply
from rest_server import at, is_commit, pyiceberg_at, rest_server, rest_url  # noqa: F401

UNKNOWN = 4
LANDED = [LOSE_REPLY, CUT_REPLY, Reply(200, b"{", forward=True)]
LANDED += [Reply(status, forward=True) for status in (500, 502, 503, 504)]


@pytest.fixture
def proxy(rest_url):  # noqa: F811
    with Proxy(rest_url) as running:
        yield running


@pytest.fixture
def direct(lochan, rest_url):  # noqa: F811
    return at(lochan, rest_url)


@pytest.fixture
def faulty(lochan, proxy):
    return at(lochan, proxy.url)


def on_commits(*faults):
    """A rule that gives each commit the next fault. One that is a function is called for it."""
    left = list(faults)

    def rule(request):
        fault = left.pop(0) if left and is_commit(request) else None
        return fault(request) if callable(fault) else fault

    return rule


def rival(lochan, statement):
    """No fault, but another writer gets in first."""

    def run(_):
        lochan.sql(statement)

    return run


def commits(proxy):
    return [request for request in proxy.requests if is_commit(request)]


def deliver(url, request):
    headers = {"Content-Type": "application/json"}
    urllib.request.urlopen(
        urllib.request.Request(url + request.path, request.body, headers)
    ).close()


def test_a_commit_whose_reply_is_lost_is_found(direct, faulty, proxy):
    statements = [
        "CREATE TABLE t AS SELECT 0 AS n",
        *(f"INSERT INTO t VALUES ({n})" for n in range(1, 7)),
        "UPDATE t SET n = n + 10",
        "ALTER TABLE t ADD COLUMN s STRING",
        "ALTER TABLE t ADD PARTITION FIELD s",
        "ALTER TABLE t WRITE ORDERED BY n",
        "ALTER TABLE t SET TBLPROPERTIES ('a' = '1')",
        "ALTER TABLE t UNSET TBLPROPERTIES ('a')",
        "ALTER TABLE t CREATE TAG kept",
        "ALTER TABLE t DROP TAG kept",
        "VACUUM t RETAIN 0 HOURS FORCE",
    ]
    proxy.rule = on_commits(*LANDED * 3)
    faulty.sql(";".join(statements))
    assert len(commits(proxy)) == len(statements)
    assert direct.rows("SELECT * FROM t ORDER BY n") == [(n, None) for n in range(10, 17)]


@pytest.mark.parametrize("fault", [CUT, Reply(503)], ids=["cut", "503"])
def test_an_unknown_outcome_is_reported_and_keeps_its_files(direct, faulty, proxy, rest_url, fault):  # noqa: F811
    direct.sql("CREATE TABLE t AS SELECT 0 AS n; ALTER TABLE t SET TBLPROPERTIES ('a' = '1')")
    statements = [
        "ALTER TABLE t ADD COLUMN s STRING",
        "ALTER TABLE t SET TBLPROPERTIES ('a' = '2')",
        "ALTER TABLE t UNSET TBLPROPERTIES ('a')",
        "ALTER TABLE t CREATE TAG kept",
        "CREATE TABLE u (n INT)",
        "INSERT INTO t VALUES (1)",
    ]
    proxy.rule = on_commits(*[fault] * len(statements))
    for statement in statements:
        assert "unknown whether" in faulty.error(statement, UNKNOWN)
    assert len(commits(proxy)) == len(statements)
    assert direct.rows("SELECT * FROM t") == [(0,)]
    deliver(rest_url, commits(proxy)[-1])  # it was only held up
    assert direct.rows("SELECT * FROM t ORDER BY n") == [(0,), (1,)]


def test_a_conflict_that_cannot_be_looked_into_keeps_its_files(direct, faulty, proxy, rest_url):  # noqa: F811
    direct.sql("CREATE TABLE t AS SELECT 1 AS n")
    repeated = []

    def rule(request):
        if is_commit(request):
            repeated.append(deliver(rest_url, request))
        return Reply(403) if repeated and request.method == "GET" else None

    proxy.rule = rule
    assert "unknown whether" in faulty.error("INSERT INTO t VALUES (2)", UNKNOWN)
    assert direct.rows("SELECT * FROM t ORDER BY n") == [(1,), (2,)]


def test_a_commit_that_a_gateway_sends_twice_lands_once(direct, faulty, proxy, rest_url):  # noqa: F811
    proxy.rule = on_commits(*[lambda request: deliver(rest_url, request)] * 2)
    faulty.sql("CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2)")
    assert [request.status for request in commits(proxy)] == [409, 409]
    assert direct.rows("SELECT * FROM t ORDER BY n") == [(1,), (2,)]


def test_a_lost_race_is_run_again_and_a_refusal_leaves_nothing(direct, faulty, proxy):
    direct.sql("CREATE TABLE t AS SELECT 1 AS n")
    proxy.rule = on_commits(
        Reply(429),
        rival(direct, "INSERT INTO t VALUES (2)"),
        rival(direct, "ALTER TABLE t ADD COLUMN s STRING"),
    )
    faulty.sql("UPDATE t SET n = n + 10")
    assert [request.status for request in commits(proxy)] == [0, 409, 409, 200]
    assert direct.rows("SELECT n FROM t ORDER BY n") == [(11,), (12,)]

    files = set(direct.warehouse.rglob("*.*"))
    for status in (400, 403):
        proxy.rule = on_commits(Reply(status, json.dumps({"error": {"message": "no"}}).encode()))
        assert f"answered {status}: no" in faulty.error("INSERT INTO t VALUES (3, 'x')")
    assert set(direct.warehouse.rglob("*.*")) == files

    proxy.rule = on_commits(rival(direct, "DROP TABLE t; CREATE TABLE t (n INT, s STRING)"))
    faulty.sql("INSERT INTO t VALUES (4, 'x')")
    assert direct.rows("SELECT * FROM t") == [(4, "x")]


def test_a_tag_is_not_put_on_a_snapshot_that_has_just_expired(direct, faulty, proxy):
    direct.sql("CREATE TABLE t AS SELECT 1 AS n")
    first = direct.value("SELECT snapshot_id FROM t.snapshots")
    direct.sql("INSERT INTO t VALUES (2)")
    proxy.rule = on_commits(rival(direct, "VACUUM t RETAIN 0 HOURS FORCE"))
    assert str(first) in faulty.error(f"ALTER TABLE t CREATE TAG old AS OF VERSION {first}")
    assert direct.rows("SELECT name FROM t.refs") == [("main",)]


def test_a_drop_is_never_repeated(direct, faulty, proxy):
    direct.sql("CREATE TABLE t (n INT)")
    proxy.rule = lambda request: LOSE_REPLY if request.method == "DELETE" else None
    faulty.error("DROP TABLE t", UNKNOWN)
    assert [request.method for request in proxy.requests].count("DELETE") == 1


def test_every_acknowledged_row_is_there_exactly_once(direct, faulty, proxy, rest_url):  # noqa: F811
    direct.sql("CREATE TABLE t (n INT)")
    dice = random.Random(8)

    def rule(request):
        if dice.random() < (0.5 if is_commit(request) else 0.1):
            return dice.choice([CUT, Reply(503), LOSE_REPLY, CUT_REPLY, Reply(503, forward=True)])
        return None

    def insert(n):
        command = faulty.command("sql", f"INSERT INTO t VALUES ({n})")
        return subprocess.run(command, capture_output=True, timeout=300).returncode

    proxy.rule = rule
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(insert, range(48)))
    found = Counter(n for (n,) in direct.rows("SELECT n FROM t"))
    assert set(statuses) == {0, UNKNOWN}
    assert all(found[n] == 1 for n, status in enumerate(statuses) if status == 0)
    assert set(found.values()) == {1}
    seen = pyiceberg_at(rest_url).load_table("default.t").scan().to_arrow()["n"].to_pylist()
    assert Counter(seen) == found
