"""`lochan report`, as headless Chromium shows it."""

import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import sync_playwright

HOSTILE = """<script>document.title='run'</script><img src=x onerror="alert(1)">&amp;'"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "install Chromium"
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*quiet, "--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def show(browser, lochan, tmp_path):
    """Opens a table's report, and fails if it asks for anything or complains."""
    page = browser.new_page(viewport={"width": 1100, "height": 900}, offline=True)
    path, trouble = tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.on("console", lambda message: trouble.append(message.text))

    def show(table, *options):
        lochan.run("report", table, "--output", path, *options)
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield show
    page.close()
    assert trouble == []


def tiles(page, selector=".tile"):
    return page.eval_on_selector_all(
        selector,
        """tiles => tiles.map(tile => {
            const box = tile.getBoundingClientRect();
            return {name: tile.title.split('\\n')[0], area: box.width * box.height,
                    colour: getComputedStyle(tile).backgroundColor};
        })""",
    )


def load(lochan, tmp_path, columns, *options):
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    lochan.run("load", "t", tmp_path / "rows.parquet", *options)


@pytest.mark.parametrize("format", ["iceberg", "delta", "hudi", "hive"])
def test_tiles_are_as_large_as_their_partitions(lochan, show, tmp_path, format):
    stores = ["a"] * 30000 + ["b"] * 9000 + ["c"] * 100
    columns = {"id": [hash((n, n)) for n in range(len(stores))], "store": stores}
    load(lochan, tmp_path, columns, "--using", format, "--partition-by", "store")
    sizes = lochan.rows("SELECT partition.store, total_data_file_size_in_bytes FROM t.partitions")
    total = sum(size for _, size in sizes)

    page = show("t", "--where", "store = 'b'")
    box = page.locator(".map").bounding_box()
    shares = {tile["name"]: tile["area"] / (box["width"] * box["height"]) for tile in tiles(page)}
    assert shares == pytest.approx({f"store={s}": size / total for s, size in sizes}, abs=0.001)
    assert [tile["name"] for tile in tiles(page, ".read")] == ["store=b"]
    assert "reads 1 of 3 partitions and 1 of 3 files" in page.inner_text("#filter")
    assert page.locator("#read td").first.text_content() == "store=b"
    times = dict(sizes)["a"] / dict(sizes)["b"]
    assert f"The largest partition is {times:.1f} times the median" in page.inner_text("#skew")
    assert sum(map(int, re.findall(r"(\d+) files?\b", page.inner_text("#sizes table")))) == 3


@pytest.mark.parametrize("format", ["iceberg", "delta"])
def test_history_shows_spec_changes_and_deletes_wait(lochan, show, format):
    modes = "'write.delete.mode' = 'merge-on-read', 'delta.enableDeletionVectors' = 'true'"
    repartition = {
        "iceberg": "ALTER TABLE t ADD PARTITION FIELD kind",
        "delta": f"""CREATE OR REPLACE TABLE t USING delta PARTITIONED BY (store, kind)
                     TBLPROPERTIES ({modes}) AS SELECT * FROM t""",
    }
    lochan.sql(f"""
        CREATE TABLE t (id INT, store STRING, kind STRING) USING {format} PARTITIONED BY (store)
        TBLPROPERTIES ({modes});
        INSERT INTO t VALUES (1, 'a', 'x'), (2, 'a', 'x'), (3, 'a', 'x'), (4, 'b', 'x');
        {repartition[format]};
        INSERT INTO t VALUES (5, 'a', 'y');
        DELETE FROM t WHERE id IN (1, 2)""")
    page = show("t")
    assert page.locator(".change").all_inner_texts() == ["Changed from store to store, kind"]
    assert len({tile["colour"] for tile in tiles(page)}) == {"iceberg": 2, "delta": 1}[format]
    assert "1 data file in 1 partition" in page.inner_text("#deletes")
    assert page.locator("#deletes td").all_inner_texts()[:3] == ["Deletes by position", "1", "2"]

    lochan.sql("OPTIMIZE t")
    assert "None." in show("t").inner_text("#deletes")


def test_an_empty_table_says_so(lochan, show):
    lochan.sql("CREATE TABLE t (ts TIMESTAMP) PARTITIONED BY (day(ts))")
    page = show("t", "--where", "ts > '2024-01-01'")
    assert "day(ts)" in page.inner_text("header")
    assert "no data files" in page.inner_text("#partitions")
    assert "Nothing has been written yet" in page.inner_text("#history")


def test_names_and_values_stay_text(lochan, show, tmp_path):
    column = '"><b>'
    load(
        lochan, tmp_path, {column: [HOSTILE, "\x1b[2J", "é" * 300]}, "--partition-by", f"`{column}`"
    )
    name = "<i>&lt;"
    lochan.sql(f"ALTER TABLE t RENAME TO `{name}`")
    quoted = HOSTILE.replace("'", "\\'")
    condition = f"`{column}` = '{quoted}'"
    page = show(f"`{name}`", "--where", condition)
    assert name in page.title()
    assert [tile["name"] for tile in tiles(page, ".read")] == [f"{column}={HOSTILE}"]
    assert f"{column}=\ufffd[2J" in [tile["name"] for tile in tiles(page)]
    assert page.inner_text("#filter code") == condition
    assert page.locator("script, img, i").count() == 0


def test_the_page_stays_small_with_many_partitions(lochan, show, tmp_path):
    load(lochan, tmp_path, {"n": range(3000)}, "--partition-by", "n")
    page = show("t", "--where", "n = 999")
    names = [tile["name"] for tile in tiles(page)]
    rest = int(re.fullmatch(r"([\d,]+) smaller partitions", names[-1])[1].replace(",", ""))
    assert len(names) - 1 + rest == 3000
    assert len(names) <= 2002
    assert [tile["name"] for tile in tiles(page, ".read")] == ["n=999"]


def test_a_failed_report_leaves_no_file(lochan, tmp_path):
    lochan.sql("CREATE TABLE t (id INT)")
    path = tmp_path / "report.html"
    assert (
        "nope"
        in lochan.run("report", "t", "--output", path, "--where", "nope = 1", status=1).stderr
    )
    assert "--output" in lochan.run("report", "t", status=2).stderr
    assert not path.exists()
