"""Runs this folder's tests with AddressSanitizer loaded first. Python itself leaks at exit."""

import os
import subprocess
import sys

from .conftest import HERE


def test_the_package_under_sanitizers():
    libraries = [
        subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    environment = {"LD_PRELOAD": " ".join(libraries), "ASAN_OPTIONS": "detect_leaks=0:exitcode=70"}
    command = [sys.executable, "-m", "pytest", "-q", "--capture=sys", str(HERE)]
    assert subprocess.run(command, env={**os.environ, **environment}).returncode == 0
