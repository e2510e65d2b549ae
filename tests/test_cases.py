"""Short scripts in cases.json, each about a mistake that is easy to make in a table format."""

import json
from pathlib import Path

import pytest
from table_kinds import FORMATS

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case["format"] in {*FORMATS, "hive", "hudi"}],
    ids=lambda case: case["name"],
)
def test_case(lochan, case, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Kolkata")  # The machine's zone must not matter.
    *setup, query = case["sql"]
    lochan.sql(";".join(["CREATE NAMESPACE db", *setup]))
    if "error" in case:
        assert case["error"] in lochan.error(query).lower()
        query = case["then"]
    assert [list(row) for row in lochan.rows(query)] == case["expect"], case["kind"]
