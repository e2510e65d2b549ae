import pytest
from manual import blocks, run_page


@pytest.mark.parametrize("name", ["command", "sql", "files", "hive", "convert"])
def test_the_examples_run(tmp_path, name):
    assert run_page(f"docs/{name}.md", tmp_path).stderr.startswith("Created")


def test_the_readme(tmp_path):
    assert "files_read" in run_page("README.md", tmp_path).stdout


def test_the_delta_story(tmp_path):
    assert len(blocks("docs/delta-story.md", "text")) > 8
    assert run_page("docs/delta-story.md", tmp_path).stderr.count("older readers") == 2
