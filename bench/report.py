"""The figures, and the table that shows them."""

import argparse
import importlib
import os
import platform
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Outcome:
    """All the runs of one contender at one task."""

    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    bytes_written: int | None = None
    timed_out: bool = False
    failure: str = ""
    wrong: str = ""

    def add(self, run: dict[str, Any]) -> None:
        self.seconds.append(run["seconds"])
        self.peak_bytes = max(self.peak_bytes, run["peak_bytes"])
        self.bytes_written = run["bytes_written"]
        self.wrong = run["wrong"]

    @property
    def sound(self) -> bool:
        return not (self.timed_out or self.failure or self.wrong)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def latest(self) -> str:
        if self.sound:
            return f"{self.seconds[-1]:.3f} s"
        if self.timed_out:
            return "stopped at the time limit"
        return f"wrong result: {self.wrong}" if self.wrong else f"failed: {self.failure}"


def megabytes(count: int | None) -> str:
    return "" if count is None else f"{count / 1e6:,.{1 if count < 1e8 else 0}f} MB"


def cells(outcome: Outcome, lochan: Outcome | None, limit: int) -> list[str]:
    def ratio(seconds: float, prefix: str = "") -> str:
        return f"{prefix}{seconds / lochan.median:.2f}" if lochan else ""

    if outcome.timed_out:
        return [f"over {limit} s, stopped", "", ratio(limit, "over "), "", ""]
    if not outcome.sound:
        return [outcome.latest().replace("|", "\\|"), "", "", "", ""]
    return [
        f"{outcome.median:.3f} s",
        str(len(outcome.seconds)),
        ratio(outcome.median),
        megabytes(outcome.peak_bytes),
        megabytes(outcome.bytes_written),
    ]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB"


def markdown(results: list[tuple[str, dict[str, Outcome]]], options: argparse.Namespace) -> str:
    lines = [
        "| Work | Contender | Median | Runs | Times Lochan's | Peak memory | Written |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for title, outcomes in results:
        ours = (o for name, o in outcomes.items() if name.startswith("lochan") and o.sound)
        lochan = next(ours, None)
        for index, (name, outcome) in enumerate(outcomes.items()):
            row = ["" if index else title, name, *cells(outcome, lochan, options.limit)]
            lines.append(f"| {' | '.join(row)} |")
    versions = ", ".join(
        f"{name} {importlib.import_module(name).__version__}" for name in options.contenders
    )
    return "\n".join(lines) + (
        f"\n\n{machine()}. Python {platform.python_version()}, {versions}.\n"
        "Peak memory is the whole process's, with any input that it holds. "
        f"Runs stop at {options.repeats}, or once they add up to {options.enough:g} s; "
        f"one run may take {options.limit} s."
    )
