"""Ray Data reads and writes each format with two workers."""

# ruff: noqa: F811
import os
import re
import runpy
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from minio_server import SECRET
from proxy import Proxy
from pyiceberg.table import StaticTable
from ray_cluster import ROOT, is_ours, ray  # noqa: F401
from rest_server import pyiceberg_at, rest_server  # noqa: F401
from test_rest_access import Vendor

import lochan  # isort: skip

KIOSKO_ROWS, BLOCK_ROWS, WEEK = 10_000_000, 500_000, 40
LOOPBACK = {"127.0.0.1", "[::ffff:127.0.0.1]", "[::1]"}
CITIES = ["a=b", "c+d%", "São Paulo"]
FORMATS = {
    "iceberg": "'write.delete.mode' = 'merge-on-read'",
    "delta": "'delta.enableDeletionVectors' = 'true'",
    "hudi": "'type' = 'mor', 'primaryKey' = 'id', 'preCombineField' = 'seq'",
    "hive": "'purpose' = 'test'",
}
each_format = pytest.mark.parametrize("using", FORMATS)


@pytest.fixture
def catalog(tmp_path):
    return lochan.load_catalog("default", type="sql", warehouse=str(tmp_path / "warehouse"))


def catalog_on(bucket, folder):
    settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": bucket.url("lake")}
    return lochan.load_catalog("default", type="sql", **settings, **bucket.properties)


def create(catalog, using):
    catalog.sql(f"""CREATE TABLE t (id BIGINT, seq BIGINT, city STRING) USING {using}
        PARTITIONED BY (city) TBLPROPERTIES ({FORMATS[using]})""")
    return catalog.load_table("t")


def orders(ids, seq=1):
    ids = list(ids)
    return pa.table({"id": ids, "seq": [seq] * len(ids), "city": [CITIES[i % 3] for i in ids]})


def in_blocks(ray, rows, count=4):
    size = -(-len(rows) // count)
    return ray.data.from_arrow([rows.slice(i * size, size) for i in range(count)])


def listed(rows, names=("id", "seq", "city")):
    rows = rows.to_pylist() if isinstance(rows, pa.Table) else rows.take_all()
    return sorted(tuple(row[name] for name in names) for row in rows)


def wait_to_be_killed(note):
    """In a worker: the first to come here says who it is, and waits."""
    if not note.exists():
        note.with_suffix(".new").write_text(str(os.getpid()))
        note.with_suffix(".new").rename(note)
        time.sleep(300)


@contextmanager
def killing_the_worker_named_in(note):
    ended = []

    def kill():
        while not note.exists():
            assert not ended, "no worker came to be killed"
            time.sleep(0.05)
        worker = int(note.read_text())
        assert worker != os.getpid() and is_ours(worker)
        os.kill(worker, signal.SIGKILL)

    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill)
        try:
            yield
        finally:
            ended.append(True)
        killed.result()


def a_writer_killed(monkeypatch, folder, task):
    """At the worst moment: its files are whole, and the driver has not heard of them."""
    from lochan import _ray_data

    class Dying(_ray_data.LochanDatasink):
        def write(self, blocks, ctx):
            result = super().write(blocks, ctx)
            if ctx.task_idx == task:
                wait_to_be_killed(folder / "writer")
            return result

    monkeypatch.setattr(_ray_data, "LochanDatasink", Dying)
    return killing_the_worker_named_in(folder / "writer")


def test_ten_million_rows_in_one_snapshot_though_workers_die(ray, catalog, tmp_path, monkeypatch):
    datasets, reader = str(ROOT / "bench" / "datasets.py"), tmp_path / "reader"
    kiosko = runpy.run_path(datasets)["kiosko"]
    table = catalog.create_table("orders", kiosko(1).schema)
    catalog.sql("ALTER TABLE orders ADD PARTITION FIELD store_id")

    def generate(batch):
        for block in batch["id"]:
            yield runpy.run_path(datasets)["kiosko"](BLOCK_ROWS, block * BLOCK_ROWS // WEEK)

    blocks = KIOSKO_ROWS // BLOCK_ROWS
    rows = ray.data.range(blocks, override_num_blocks=blocks).map_batches(generate, batch_size=None)
    with a_writer_killed(monkeypatch, tmp_path, task=7):
        lochan.ray.write(rows, table.refresh())

    (snapshot,) = table.snapshots()
    assert snapshot.summary["added-records"] == str(KIOSKO_ROWS)
    assert len(list(tmp_path.rglob("*.parquet"))) > len(table.scan().plan_files())
    peer = StaticTable.from_metadata(table.metadata_location)
    franchises = peer.scan(selected_fields=("franchise_id",)).to_arrow()["franchise_id"]
    assert np.array_equal(np.bincount(franchises), np.full(KIOSKO_ROWS // WEEK, WEEK))

    def tally(batch):
        if pc.any(pc.equal(batch["franchise_id"], KIOSKO_ROWS // WEEK // 2)).as_py():
            wait_to_be_killed(reader)
        return totals(batch)

    def totals(rows):
        """For each order of the week, so that a row that is lost, doubled or changed shows."""
        rows = rows.append_column("order", pc.utf8_slice_codeunits(rows["order_id"], 8))
        keys = ["order", "store_id", "product_id", "quantity", "unit_price", "order_ts"]
        return rows.group_by(keys).aggregate([("franchise_id", "count"), ("franchise_id", "sum")])

    dataset = lochan.ray.read(table)
    assert dataset.count() == KIOSKO_ROWS
    with killing_the_worker_named_in(reader):
        found = dataset.map_batches(tally, batch_format="pyarrow", batch_size=None).to_pandas()
    weeks = KIOSKO_ROWS // WEEK
    expected = totals(kiosko(WEEK)).to_pandas()
    keys = list(expected.columns[:-2])
    found = found.groupby(keys, as_index=False).sum()
    assert found[keys].to_numpy().tolist() == expected.sort_values(keys)[keys].to_numpy().tolist()
    assert set(found["franchise_id_count"]) == {weeks}
    assert set(found["franchise_id_sum"]) == {weeks * (weeks - 1) // 2}


@each_format
def test_a_round_trip_with_deletes(ray, catalog, using):
    table = create(catalog, using)
    versions = len(table.snapshots())
    lochan.ray.write(in_blocks(ray, orders(range(3000))), table)
    assert using == "hive" or len(catalog.load_table("t").snapshots()) == versions + 1
    table.delete("city = 'a=b'")
    left = orders(i for i in range(3000) if i % 3)
    if using != "hive":  # which deletes only whole partitions
        table.delete("id % 100 = 99")
        assert any(task.delete_files for task in table.scan().plan_files())
        left = orders(i for i in range(3000) if i % 3 and i % 100 != 99)
    assert listed(lochan.ray.read(table)) == listed(left)

    some = lochan.ray.read(table, row_filter="city = 'c+d%' AND id < 50", selected_fields=["id"])
    assert some.schema().names == ["id"]
    assert listed(some, ["id"]) == [(i,) for i in range(1, 50, 3)]

    lochan.ray.write(lochan.ray.read(table, row_filter="id < 6"), table, mode="overwrite")
    assert listed(catalog.load_table("t").scan().to_arrow()) == listed(orders([1, 2, 4, 5]))


def test_a_key_that_several_workers_have_is_stored_once(ray, catalog):
    table = create(catalog, "hudi")
    table.append(orders(range(4), seq=2))
    blocks = [orders(range(2, 8), seq=3), orders(range(6), seq=1), orders([7], seq=4)]
    lochan.ray.write(ray.data.from_arrow(blocks), table)
    assert listed(table.scan().to_arrow(), ["id", "seq"]) == list(
        enumerate([2, 2, 3, 3, 3, 3, 3, 4])
    )


@each_format
def test_a_failed_job_commits_nothing(ray, catalog, tmp_path, using):
    table = create(catalog, using)
    table.append(orders(range(3)))
    files = set(tmp_path.rglob("*.parquet*"))

    def spoil_the_last(batch):
        if batch["id"][0].as_py() < 3:
            return orders(range(100))
        while len(set(tmp_path.rglob("*.parquet*")) - files) < (3 if using == "hudi" else 9):
            time.sleep(0.05)
        return pa.table({"id": ["no number"]})

    rows = ray.data.range(4, override_num_blocks=4)
    rows = rows.map_batches(spoil_the_last, batch_format="pyarrow", batch_size=None)
    with pytest.raises(ValueError, match="'id'"):
        lochan.ray.write(rows, table, mode="overwrite")
    assert listed(table.refresh().scan().to_arrow()) == listed(orders(range(3)))
    assert set(tmp_path.rglob("*.parquet*")) == files


def test_scans_of_all_shapes(ray, catalog):
    catalog.sql("""CREATE TABLE t AS SELECT 1 AS id, named_struct('x', 1, 'y', 'a') AS point;
        INSERT INTO t VALUES (2, named_struct('x', 2, 'y', 'b')), (3, NULL)""")
    table = catalog.load_table("t")
    first = table.snapshots()[0].snapshot_id
    for scan in (
        table.scan(selected_fields=["point.y"]),
        table.scan(limit=2),
        table.scan(snapshot_id=first),
    ):
        assert sorted(scan.to_ray().take_all(), key=str) == sorted(
            scan.to_arrow().to_pylist(), key=str
        )
    empty = lochan.ray.read(table, "id > 3")
    assert (empty.count(), empty.schema().names) == (0, ["id", "point"])
    lochan.ray.write(empty, table, mode="overwrite", snapshot_properties={"job": "nightly"})
    assert (table.scan().count(), table.current_snapshot().summary["job"]) == (0, "nightly")


@each_format
def test_workers_reach_s3(ray, bucket, tmp_path, using):
    table = create(catalog_on(bucket, tmp_path), using)
    lochan.ray.write(in_blocks(ray, orders(range(300)), 2), table)
    if using == "delta":
        peer = deltalake.DeltaTable(table.location(), storage_options=bucket.storage_options)
        assert peer.count() == 300
    gone = range(0, 300, 3) if using == "hive" else [7]
    table.delete("city = 'a=b'" if using == "hive" else "id = 7")
    dataset = lochan.ray.read(table)
    assert listed(dataset) == listed(orders(i for i in range(300) if i not in gone))
    assert SECRET not in repr(dataset) + dataset.stats()


def test_a_lost_attempt_is_not_seen_in_a_hive_table_on_s3(ray, bucket, tmp_path, monkeypatch):
    """There a file is part of the table as soon as it is in its folder."""
    table = create(catalog_on(bucket, tmp_path), "hive")
    table.append(orders(range(3)))
    with a_writer_killed(monkeypatch, tmp_path, task=1):
        lochan.ray.write(in_blocks(ray, orders(range(3, 30)), 2), table)
    assert listed(table.refresh().scan().to_arrow()) == listed(orders(range(30)))
    assert ".lochan-job" not in " ".join(bucket.keys())


def test_workers_get_their_keys_from_a_rest_catalog(ray, rest_server, bucket):
    server = {"client.region": "us-east-1", "s3.path-style-access": "true", **bucket.properties}
    url = rest_server.start(bucket.url("lake"), server)
    keyless = {key: bucket.properties[key] for key in ("s3.endpoint", "s3.region")}
    with Proxy(url, Vendor(url, bucket)) as front:
        table = create(lochan.load_catalog("lake", uri=front.url, **keyless), "iceberg")
        lochan.ray.write(in_blocks(ray, orders(range(300))), table)
        table.delete("id = 7")
        left = listed(orders(i for i in range(300) if i != 7))
        assert listed(lochan.ray.read(table)) == left
        peer = pyiceberg_at(front.url, keyless).load_table("default.t")
        assert (len(peer.snapshots()), listed(peer.scan().to_arrow())) == (2, left)


def test_ray_listens_on_loopback_alone(ray):
    ray.data.range(2).materialize()
    lines = subprocess.check_output(["ss", "-Htulnp"], text=True).splitlines()
    ours = [
        line for line in lines if any(is_ours(int(pid)) for pid in re.findall(r"pid=(\d+)", line))
    ]
    assert any("raylet" in line for line in ours)
    assert {line.split()[4].rpartition(":")[0] for line in ours} <= LOOPBACK
