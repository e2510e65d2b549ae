"""The commands in docs/delta-story.md are one session, and print what the page says."""

import os
import re
import subprocess
from pathlib import Path

from lochan_command import COMMAND, ROOT


def test_the_commands(tmp_path):
    page = (ROOT / "docs" / "delta-story.md").read_text()
    commands, printed = (
        re.findall(rf"^```{kind}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        for kind in ("sh", "text")
    )
    assert len(printed) > 8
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
    assert done.stderr.count("older readers") == 2
