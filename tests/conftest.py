"""Fixtures that drive the built command."""

import os

import pytest
from capped_command import Capped
from lochan_command import COMMAND, ROOT, Lochan  # noqa: F401

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A sanitizer's report must not look like the command's own exit status 1.
for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ.setdefault(variable, "exitcode=70")


@pytest.fixture
def lochan(tmp_path):
    return Lochan(tmp_path / "warehouse")


@pytest.fixture
def capped(tmp_path):
    return Capped(tmp_path / "warehouse")
