import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import keelwatch
from keelwatch.simulate import boat

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not os.environ.get("KEELWATCH_DATA"):
        pytest.skip("set KEELWATCH_DATA to the folder of real data")
    return Path(os.environ["KEELWATCH_DATA"]).resolve()


@pytest.fixture(scope="session")
def boat_model():
    """The default method, fitted on twelve simulated boat missions (seeds 0 to 11)."""
    return keelwatch.fit([boat(seed=seed) for seed in range(12)])


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a new process."""

    def run(*arguments, timeout=300, **options):
        command = [sys.executable, "-m", "keelwatch", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)

    return run
