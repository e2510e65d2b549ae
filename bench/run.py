"""Runs Lochan and its peers in turn, checks every result, and prints a Markdown table.

Each run is a new process that warms up on a few rows, reads its input into memory, and then times
one task. Every contender reads the tables that it wrote itself. The exit status is 1 if any result
is wrong, or if Lochan fails.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import contenders
import goals
import inputs
import report
from report import Outcome
from tasks import TASKS, Task, Workspace

HERE = Path(__file__).resolve().parent
NO_LIMIT = 0


def run_once(task: Task, space: Workspace, limit: int, outcome: Outcome) -> None:
    command = [sys.executable, str(HERE / "worker.py"), task.name, space.contender]
    command += [str(space.root), str(space.rows), str(limit)]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as worker:
        try:
            output, errors = worker.communicate()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
    if worker.returncode == -signal.SIGALRM:
        outcome.timed_out = True
    elif worker.returncode:
        last_words = errors.strip().splitlines() or [f"exit status {worker.returncode}"]
        outcome.failure = last_words[-1][:100]
        print(errors[-2000:], file=sys.stderr)
    else:
        outcome.add(json.loads(output.splitlines()[-1]))


def measure(task: Task, options: argparse.Namespace) -> dict[str, Outcome]:
    outcomes = {
        name: Outcome() for name in task.contenders if name.split("-")[0] in options.contenders
    }
    for name in outcomes:
        space = Workspace(options.work, options.rows, name.removesuffix("-command"))
        if task.writer and not space.has_written(task.input):
            run_once(task.writer, space, NO_LIMIT, Outcome())
    for _ in range(options.repeats):
        for name, outcome in outcomes.items():
            if not outcome.sound or sum(outcome.seconds) >= options.enough:
                continue
            run_once(task, Workspace(options.work, options.rows, name), options.limit, outcome)
            print(f"{task.name}, {name}: {outcome.latest()}", file=sys.stderr)
    return outcomes


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--rows", type=int, default=10_000_000, help="merged rows and planned files are 1%% of it")
    add("--tasks", nargs="+", choices=TASKS, default=list(TASKS), help="what to time")
    add("--contenders", nargs="+", choices=contenders.PACKAGES, default=contenders.PACKAGES)
    add("--repeats", type=int, default=7, help="runs of each contender")
    add("--enough", type=float, default=3, help="timed seconds after which no run is repeated")
    add("--limit", type=int, default=120, help="seconds after which a run is stopped")
    add("--work", type=Path, default=HERE.parent / "build-bench", help="keeps the inputs")
    options = parser.parse_args()
    if options.rows < 10_000 or options.repeats < 1 or options.limit < 1:
        parser.error("--rows is at least 10000, and --repeats and --limit at least 1")
    options.work = options.work.resolve()
    return options


def main() -> int:
    options = parse_options()
    tasks = [task for name, task in TASKS.items() if name in options.tasks]
    space = Workspace(options.work, options.rows, "")
    inputs.prepare(space.inputs, options.rows, {task.input for task in tasks})
    shutil.rmtree(space.tables, ignore_errors=True)
    try:
        results = {task.name: (task.title(options.rows), measure(task, options)) for task in tasks}
    finally:
        shutil.rmtree(space.tables, ignore_errors=True)
    print(goals.markdown(results), report.markdown(list(results.values()), options), sep="\n\n")
    return int(
        any(
            outcome.wrong or (name.startswith("lochan") and not outcome.sound)
            for _, outcomes in results.values()
            for name, outcome in outcomes.items()
        )
    )


if __name__ == "__main__":
    sys.exit(main())
