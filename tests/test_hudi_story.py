"""The commands in docs/hudi-story.md are one session, and print what the page says."""

import os
import re
import subprocess
from pathlib import Path

from conftest import COMMAND, ROOT
from hudi_kinds import each_type


@each_type
def test_the_commands(tmp_path, type_):
    page = (ROOT / "docs" / "hudi-story.md").read_text().replace("'mor'", f"'{type_}'")
    commands, printed = (
        re.findall(rf"^```{kind}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        for kind in ("sh", "text")
    )
    assert len(printed) == 4
    environment = {
        "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
        "LOCHAN_WAREHOUSE": "warehouse",
    }
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", "".join(commands)],
        env={**os.environ, **environment},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stdout) == (0, "".join(printed)), done.stderr
    assert any(tmp_path.rglob("orders/*/.*.log.*")) == (type_ == "mor")
