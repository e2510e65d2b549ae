"""The examples in docs/python.md are one session, and print what the page says."""

from conftest import ROOT

from .conftest import run_python


def test_the_examples(tmp_path):
    page = ROOT / "docs" / "python.md"
    script = tmp_path / "examples.txt"
    script.write_text(page.read_text().replace("```", "\n"))
    assert page.read_text().count(">>> ") > 30
    assert run_python("-m", "doctest", script, cwd=tmp_path) == ""
