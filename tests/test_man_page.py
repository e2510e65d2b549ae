import re

import pytest
from lochan_command import ROOT


@pytest.mark.parametrize("subcommand", ["sql", "load", "advise", "report", "convert"])
def test_the_man_page_has_every_option(lochan, subcommand):
    page = (ROOT / "docs" / "lochan.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"^  (--[a-z-]+)", lochan.run(subcommand, "--help").stdout, re.M))
    assert "--warehouse" in options
    assert f".SS {subcommand}\n" in page
    assert options <= set(re.findall(r"--[a-z-]+", page))
