"""The command line: usage, input and output, load, and what signals and a full disk leave."""

import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import kiosko_figures
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import COMMAND, ROOT, Lochan

# Where commits are put to the test: a catalog's type, and a table format.
HOMES = [("sql", "iceberg"), ("hadoop", "iceberg"), ("sql", "delta")]


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def table_files(lochan):
    return sorted(p for p in lochan.warehouse.rglob("*") if p.is_file() and "catalog" not in p.name)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["query"], "unknown subcommand"),
        (["sql", "--colour"], "unknown option --colour"),
        (["sql", "--format"], "needs a value"),
        (["sql", "--format", "xml", "SELECT 1"], "xml"),
        (["sql", "--threads", "0", "SELECT 1"], "threads"),
        (["sql", "--memory-limit=lots", "SELECT 1"], "512MB"),
        (["sql", "--set", "type", "SELECT 1"], "KEY=VALUE"),
        (["sql", "--warehouse", "", "SELECT 1"], "empty"),
        (["sql", "--mode", "append", "SELECT 1"], "lochan load"),
        (["sql", "SELECT", "1"], "one quoted argument"),
        (["load", "t"], "at least one file"),
        (["load", "t", "a.csv", "--mode", "merge"], "merge"),
        (["load", "t", "a.csv", "--mode", "upsert"], "--key"),
    ],
)
def test_wrong_usage_exits_2(tmp_path, arguments, words):
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_manual_has_every_option_of_the_help(lochan):
    manual = (ROOT / "docs" / "command.md").read_text()
    helps = lochan.run("sql", "--help").stdout + lochan.run("load", "-h").stdout
    options = [line.split()[0] for line in helps.splitlines() if line.startswith("  --")]
    assert "--partition-by" in options
    assert [option for option in options if option not in manual] == []
    assert subprocess.check_output([COMMAND, "--version"], text=True).startswith("lochan 0.")


def test_statements_come_from_an_argument_a_file_or_standard_input(lochan, tmp_path):
    script = "-- a = comment\nSELECT 1 AS a; SELECT 'é;' AS b;\n-- the end"
    expected = 'a\n1\nb\n"é;"\n'
    assert lochan.run("sql", "--format=csv", script).stdout == expected
    assert lochan.run("sql", "--format=csv", input=script).stdout == expected
    file = write(tmp_path, "a.sql", "\ufeff" + script)
    assert lochan.run("sql", "--format=csv", "-f", file).stdout == expected
    bare = subprocess.check_output([COMMAND, "--format=csv"], input=script, encoding="utf-8")
    assert bare == expected
    assert lochan.run("sql", input="").stdout == ""
    assert "missing.sql" in lochan.run("sql", "-f", tmp_path / "missing.sql", status=1).stderr
    assert "NUL" in lochan.run("sql", input="SELECT 1\0; SELECT 2", status=1).stderr


def test_a_script_stops_at_its_first_failure(lochan):
    script = "CREATE TABLE t (n INT); INSERT INTO t VALUES (1); DELETE FROM u; DELETE FROM t"
    done = lochan.run("sql", script, status=1)
    assert done.stdout == ""
    assert "1 row" in done.stderr
    assert lochan.rows("SELECT * FROM t") == [(1,)]


def test_messages_do_not_steer_the_terminal(lochan):
    message = lochan.error("SELECT * FROM `a\x1b[2J\x9b`")
    assert "a\\x1b[2J\\u009b" in message
    assert "\x1b" not in message


def test_an_output_file_appears_whole_or_not_at_all(lochan, tmp_path):
    out = tmp_path / "out.csv"
    done = lochan.run("sql", "--output", out, "SELECT 1 AS n")
    assert (done.stdout, out.read_text()) == ("", "n\n1\n")
    overflow = "SELECT n * 2147483647 FROM (VALUES (1), (2)) v(n)"
    assert "overflow" in lochan.run("sql", "--output", out, overflow, status=1).stderr
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "n\n1\n")
    assert "one result" in lochan.run("sql", "--output", out, "SELECT 1; SELECT 2", status=2).stderr
    with open("/dev/full", "w") as full:
        done = subprocess.run(lochan.command("sql", "SELECT 1"), stdout=full, stderr=-1, text=True)
    assert done.returncode == 1
    assert "No space" in done.stderr


def test_load_in_every_mode(lochan, tmp_path):
    def load(text, *options, status=0):
        return lochan.run("load", "db.t", write(tmp_path, "a.csv", text), *options, status=status)

    def rows():
        return lochan.rows("SELECT * FROM db.t ORDER BY id")

    done = load("id,city\n1,a\n2,b\n", "--partition-by", "city", "--property", "k=v=w")
    assert (done.stdout, done.stderr) == ("", "Created db.t with 2 rows in 2 files\n")
    assert lochan.rows("SHOW TBLPROPERTIES db.t ('k')") == [("k", "v=w")]
    assert lochan.value("SELECT count(*) FROM db.t.history") == 1
    load("city,id\n007,3\n", "--partition-by", "city")
    assert rows() == [(1, "a"), (2, "b"), (3, "007")]
    load("id,city\n2,c\n4,d\n", "--mode", "upsert", "--key", "id")
    assert rows() == [(1, "a"), (2, "c"), (3, "007"), (4, "d")]

    files = table_files(lochan)
    assert "ALTER TABLE" in load("id,city\n5,e\n", "--partition-by", "id", status=1).stderr
    assert "note" in load("id,note\n5,e\n", status=1).stderr
    assert "five" in load("id,city\nfive,e\n", "--mode", "overwrite", status=1).stderr
    assert table_files(lochan) == files

    load("id,note\n5,e\n", "--merge-schema", "--mode", "overwrite")
    assert rows() == [(5, None, "e")]


def test_load_takes_declared_types_globs_and_a_path(lochan, tmp_path):
    write(tmp_path, "1.csv", "01;31/12/2024\n")
    write(tmp_path, "2.csv", "02;01/02/2025\n")
    options = ["--no-header", "--delimiter", ";", "--date-format", "dd/MM/yyyy"]
    schema = ["--schema", "code STRING NOT NULL, day DATE"]
    lochan.run("load", tmp_path / "t", tmp_path / "*.csv", *options, *schema)
    found = lochan.rows(f"SELECT * FROM '{tmp_path}/t' ORDER BY 1")
    assert found == [("01", "2024-12-31"), ("02", "2025-02-01")]
    assert "NULL" in lochan.error(f"INSERT INTO '{tmp_path}/t' VALUES (NULL, NULL)")
    assert not lochan.warehouse.exists()


def test_a_load_that_fails_creates_no_table(lochan, tmp_path):
    file = write(tmp_path, "a.csv", "id,city\n1,a\n,b\n")
    assert "gone.csv" in lochan.run("load", "db.t", tmp_path / "gone.csv", status=1).stderr
    assert "town" in lochan.run("load", "db.t", file, "--partition-by", "town", status=1).stderr
    assert "idd" in lochan.run("load", "db.t", file, "--schema", "idd INT", status=1).stderr
    assert not lochan.warehouse.exists()
    lochan.run("load", "db.t", file, "--schema", "id INT NOT NULL", status=1)
    assert lochan.rows("SHOW NAMESPACES") == [("default",)]
    assert table_files(lochan) == []


@pytest.mark.parametrize(("catalog", "using"), HOMES)
def test_loads_that_race_to_create_a_table_all_land(tmp_path, catalog, using):
    lochan = Lochan(tmp_path / "warehouse", "--set", f"type={catalog}")
    files = [write(tmp_path, f"{n}.csv", f"n\n{n}\n") for n in range(6)]
    loads = [subprocess.Popen(lochan.command("load", "db.t", f, "--using", using)) for f in files]
    assert [load.wait() for load in loads] == [0] * 6
    assert lochan.rows("SELECT n FROM db.t ORDER BY n") == [(n,) for n in range(6)]
    assert len(list(lochan.warehouse.rglob("*.parquet"))) == 6


def test_upserts_from_standard_input_survive_conflicts(lochan):
    command = lochan.command("load", "t", "-", "--mode", "upsert", "--key", "id")
    loads = [subprocess.Popen(command, stdin=subprocess.PIPE, text=True) for _ in range(5)]
    for n, load in enumerate(loads):
        load.stdin.write(f"id,writer\n9,{n}\n{n},{n}\n")
        load.stdin.close()
    assert [load.wait() for load in loads] == [0] * 5
    assert lochan.rows("SELECT id FROM t ORDER BY id") == [(0,), (1,), (2,), (3,), (4,), (9,)]


@pytest.mark.parametrize(("catalog", "using"), HOMES)
def test_kill_9_loses_no_acknowledged_commit(tmp_path, catalog, using):
    lochan = Lochan(tmp_path, "--set", f"type={catalog}")
    lochan.sql(f"CREATE TABLE t (n INT, k INT) USING {using} PARTITIONED BY (k)")
    lochan.sql("INSERT INTO t VALUES (0, 1), (0, 2), (0, 3)")
    chance, committed = random.Random(9), 0
    for _ in range(12):
        command = lochan.command("sql", "UPDATE t SET n = n + 1;" * 200)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as writer:
            said = writer.stderr.readline()
            time.sleep(chance.uniform(0, 0.06))
            writer.kill()
            said += writer.stderr.read()
        assert "error" not in said
        acknowledged = committed + said.count("\n")
        ((low, committed, count),) = lochan.rows("SELECT min(n), max(n), count(*) FROM t")
        assert (low, count) == (committed, 3)
        assert committed in (acknowledged, acknowledged + 1)


def test_a_write_past_the_file_size_limit_leaves_the_table_as_it_was(lochan, tmp_path):
    chance = random.Random(1)
    pq.write_table(
        pa.table({"x": [chance.random() for _ in range(50_000)]}), tmp_path / "a.parquet"
    )
    lochan.sql("CREATE TABLE t (x DOUBLE); INSERT INTO t VALUES (1)")
    files = table_files(lochan)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = lochan.run("load", "t", tmp_path / "a.parquet", status=1, preexec_fn=limit)
    assert "too large" in done.stderr
    assert table_files(lochan) == files
    assert lochan.value("SELECT count(*) FROM t") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_cleanly(lochan, number):
    lochan.sql("CREATE TABLE t (n INT)")
    command = lochan.command("sql", "INSERT INTO t VALUES (1);" * 2000)
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as writer:
        said = writer.stderr.readline()
        writer.send_signal(number)
        *commits, last = (said + writer.stderr.read()).splitlines()
    assert writer.returncode == -number
    assert "cancelled" in last
    assert lochan.value("SELECT count(*) FROM t") == len(commits)
    assert len(list(lochan.warehouse.rglob("*.parquet"))) == len(commits)


def test_the_kiosko_story(tmp_path):
    story = [ROOT / "examples" / "kiosko.sh", Path(COMMAND).parent, tmp_path, "2000"]
    assert "212300.00" in subprocess.check_output(story, text=True)
    kiosko_figures.check(COMMAND, tmp_path, 2000)


def test_the_number_of_threads_changes_no_result(lochan, tmp_path):
    numbers = range(200_000)
    rows = pa.table({"n": numbers, "k": [f"key{n % 5}" for n in numbers]})
    pq.write_table(rows, tmp_path / "a.parquet", row_group_size=20_000)
    lochan.run("load", "t", tmp_path / "a.parquet", "--partition-by", "k", "--threads", "4")
    lochan.sql("UPDATE t SET n = 0 WHERE n % 2 = 1", "--threads", "4", "--memory-limit", "16MB")
    expected = [(f"key{k}", sum(n for n in numbers[k::5] if n % 2 == 0)) for k in range(5)]
    for threads in ("1", "4"):
        query = "SELECT k, sum(n) FROM t GROUP BY k ORDER BY k"
        assert lochan.rows(query, "--threads", threads) == expected
