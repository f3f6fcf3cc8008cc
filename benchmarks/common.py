"""What every benchmark shares: the data folder, a made-up log, timing and Markdown tables."""

import argparse
import compileall
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

OUT = Path(__file__).parent / "out"
KEELWATCH = Path(sys.executable).with_name("keelwatch")


def parser(description, *, data=True):
    """An argument parser that takes the data folder, or finds it in KEELWATCH_DATA."""
    # As an installed package is, and its peers are. Otherwise each new process may compile the source again.
    compileall.compile_dir(Path(find_spec("keelwatch").origin).parent, quiet=1)
    arguments = argparse.ArgumentParser(description=description)
    if data:
        folder = os.environ.get("KEELWATCH_DATA")
        arguments.add_argument("data", type=Path, nargs="?" if folder else None, default=folder)
    return arguments


def best_time(work, repeats=3):
    """The shortest of several wall times, in seconds."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def print_table(title, headers, rows):
    """Print a Markdown table."""
    print(f"\n### {title}\n")
    for row in chain([headers, ["---"] * len(headers)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def wide(seed, rows=83_856, channels=52, rate=2.0):
    """A log in which every channel is a noisy mixture of the same eight slow signals, so that all are judged."""
    rng, mixing = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(8, channels))
    knots = np.arange(0, rows + 40, 40)
    slow = np.column_stack([np.interp(np.arange(rows), knots, rng.normal(size=len(knots))) for _ in range(8)])
    values = (slow @ mixing + rng.normal(0, 0.3, (rows, channels))).round(4)
    return pl.DataFrame(values, [f"sensor_{i}" for i in range(channels)]).with_columns(time=np.arange(rows) / rate)


def run(*command):
    """Run a process to its end. It may find a fault, but must not fail."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3) or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)


def run_keelwatch(*arguments):
    run(KEELWATCH, *arguments)
