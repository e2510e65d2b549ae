"""Hive folders cross between Lochan and Spark in both directions."""

import pytest

TEXTS = ["a b+c", "a/b", "50%", "k=v: ñ?", "..", "NULL", 'q"#*[x]{y}^']
ROWS = ", ".join(
    f"({n}, '{text}', DATE '2024-05-0{1 + n % 2}', TIMESTAMP '2024-05-01 08:0{n % 2}:00', "
    f"array({n}.5), named_struct('x', {n}))"
    for n, text in enumerate(TEXTS)
)
SOURCE = f"SELECT * FROM (VALUES {ROWS}, (9, NULL, NULL, NULL, NULL, NULL)) v(id, p, dt, ts, a, s)"
COLUMNS = "id, p, dt, CAST(ts AS STRING) AS ts, a, s.x AS x"


@pytest.mark.parametrize("partitioning", [["p", "dt"], ["ts"]], ids=" ".join)
def test_folders_cross_both_ways(delta_engines, spark, tmp_path, partitioning):
    ours, theirs = delta_engines
    spark.sql(SOURCE).write.partitionBy(*partitioning).parquet(str(tmp_path / "spark"))
    by = ", ".join(partitioning)
    ours.run(f"CREATE TABLE hive.`{tmp_path}/lochan` PARTITIONED BY ({by}) AS {SOURCE}")

    def folders(name):
        return {
            file.parent.relative_to(tmp_path / name)
            for file in tmp_path.glob(f"{name}/**/*.parquet")
        }

    def everyone_reads(name):
        found = ours.rows(f"SELECT {COLUMNS} FROM '{tmp_path}/{name}'")
        assert found == theirs.rows(f"SELECT {COLUMNS} FROM parquet.`{tmp_path}/{name}`")
        return found

    assert folders("lochan") == folders("spark")
    wanted = theirs.rows(f"SELECT {COLUMNS} FROM ({SOURCE})")
    assert everyone_reads("spark") == everyone_reads("lochan") == wanted

    ours.run(f"INSERT OVERWRITE '{tmp_path}/spark' BY NAME {SOURCE} WHERE id < 2")
    assert everyone_reads("spark") == wanted[:2]
    assert folders("spark") == {
        path.parent.relative_to(tmp_path / "spark")
        for path in tmp_path.glob("spark/*=*/**/*.*")
        if path.is_file()
    }
