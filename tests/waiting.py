"""Waiting for something that happens in another thread or process."""

import time

TIMEOUT = 90
"""Seconds. Generous, since a test waits only until its condition holds."""


def wait_until(condition, describe=lambda: ""):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {describe()}"
        time.sleep(0.01)
    return value
