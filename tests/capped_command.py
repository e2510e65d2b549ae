"""The command under a cap on memory and on time."""

import functools
import os
import re
import resource
from pathlib import Path

from lochan_command import COMMAND, Lochan

MEMORY_CAP_MB = 512
SECONDS_CAP = 10  # of the processor, so that a busy machine changes nothing


@functools.cache
def is_sanitized():
    return re.search(rb"__[at]san_init", Path(COMMAND).read_bytes()) is not None


def set_caps(seconds):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    if not is_sanitized():  # a sanitizer reserves terabytes, and has caps of its own
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_MB << 20, MEMORY_CAP_MB << 20))


class Capped(Lochan):
    def __init__(self, warehouse):
        super().__init__(warehouse, "--threads", "2", "--memory-limit", "256MB")

    def run(self, subcommand, *arguments, seconds=SECONDS_CAP, env=None, **keywords):
        caps = f"hard_rss_limit_mb={MEMORY_CAP_MB}:max_allocation_size_mb={MEMORY_CAP_MB}"
        sanitizer = f"{os.environ['ASAN_OPTIONS']}:{caps}:quarantine_size_mb=1"
        is_sanitized()  # before the fork, so that it is remembered
        keywords["env"] = {**os.environ, "ASAN_OPTIONS": sanitizer, **(env or {})}
        return super().run(subcommand, *arguments, preexec_fn=lambda: set_caps(seconds), **keywords)

    def refusal(self, text, *options, **keywords):
        """The message for a statement, which may be too long for an argument."""
        return self.run("sql", *options, status=1, input=text, **keywords).stderr

    def answer(self, text):
        """The last line of the result, as CSV."""
        return self.run("sql", "--format", "csv", input=text).stdout.splitlines()[-1]
