"""One run of one task by one contender: worker.py TASK CONTENDER WORK ROWS LIMIT."""

import json
import mmap
import os
import re
import resource
import signal
import sys
import time
from pathlib import Path

from tasks import TASKS, Workspace


def peak_bytes() -> int:
    """Of this process since the mark was cleared, or of a command that it ran."""
    (own,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def touch_free_memory() -> None:
    """Has the host back the memory that the run will get.

    A virtual machine may hand free pages back to its host within seconds, and touching one again
    then takes longer than the work. Without this, a run's time depends on who ran before it.
    """
    size, page = 2 << 30, 4096
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[::page] = bytes(size // page)


def files(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def main(name: str, contender: str, root: str, rows: str, limit: str) -> None:
    space = Workspace(Path(root), int(rows), contender)
    with TASKS[name].trial(space) as trial:
        before = files(trial.writes) if trial.writes else {}
        os.sync()  # so that nobody waits for what an earlier run left unsynced
        touch_free_memory()
        Path("/proc/self/clear_refs").write_text("5")
        signal.alarm(int(limit))
        start = time.perf_counter()
        result = trial.run()
        seconds = time.perf_counter() - start
        signal.alarm(0)

        run: dict[str, object] = {"seconds": seconds, "peak_bytes": peak_bytes()}
        run["bytes_written"] = trial.writes and sum(
            size for path, size in files(trial.writes).items() if path not in before
        )
        found = trial.summarize(result)
        run["wrong"] = "" if found == trial.expected else f"{found}, expected {trial.expected}"
    print(json.dumps(run))


if __name__ == "__main__":
    main(*sys.argv[1:])
