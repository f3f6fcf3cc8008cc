"""What every benchmark shares: the data folder, timing and Markdown tables."""

import argparse
import compileall
import os
import time
from importlib.util import find_spec
from pathlib import Path

OUT = Path(__file__).parent / "out"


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
    for row in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
