"""The examples in a page of the manual are one session, and print what the page says."""

import pytest
from conftest import ROOT

from .conftest import run_python


@pytest.mark.parametrize("name", ["python.md", "delta-story.md"])
def test_the_examples(tmp_path, name):
    page = ROOT / "docs" / name
    script = tmp_path / "examples.txt"
    script.write_text(page.read_text().replace("```", "\n"))
    assert page.read_text().count(">>> ") > 30
    assert run_python("-m", "doctest", script, cwd=tmp_path) == ""
