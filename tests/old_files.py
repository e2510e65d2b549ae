"""Files of a given age, for the tests of clean-ups."""

import os
import time


def age(path, hours):
    then = time.time() - hours * 3600
    os.utime(path, (then, then))


def plant(path, hours):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"stray")
    age(path, hours)
    return path
