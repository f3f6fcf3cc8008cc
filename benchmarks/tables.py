"""Reading tables: a clean CSV beside Polars alone and pandas, then untidy files, other formats and small frames.

python benchmarks/tables.py [--megabytes 100] [--cpu]

The tables are synthetic. Memory is read from /proc, so it needs Linux.
"""

import gzip
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from common import parser, print_table

import keelwatch

PEAK = """
import re, sys, keelwatch.logs.table.delimited
def status(field): return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
before = status("VmRSS")
log = keelwatch.read(sys.argv[1])
print((status("VmHWM") - before) / ((len(log.channels) + 1) * next(iter(log.channels.values())).time.nbytes))
"""


def table(rows, width, decimals=None):
    values = 100 * np.random.default_rng(0).normal(size=(width, rows))
    columns = {f"sensor_{i}": column if decimals is None else column.round(decimals) for i, column in enumerate(values)}
    return pl.DataFrame({"time": np.arange(rows) / 100} | columns)


def sized(megabytes, width, decimals=None):
    return table(int(1.02e9 * megabytes / len(table(1000, width, decimals).write_csv())), width, decimals)


def dated(frame):
    return frame.with_columns((pl.col("time") * 1000 + 1.7e12).cast(pl.Int64).cast(pl.Datetime("ms")))


def side_by_side(timer, *works, repeats, calls=1):
    """Best times, taken in turns so that a busy moment costs every side alike."""
    rounds = [[timeit.timeit(work, timer=timer, number=calls) / calls for work in works] for _ in range(repeats)]
    return np.min(rounds, axis=0)


def clean(path, megabytes, timer):
    cases = {
        "52 channels, 4 decimals": lambda: sized(megabytes, 52, 4),
        "20 channels, 17 digits": lambda: sized(megabytes, 20),
        "3 channels, 4 decimals": lambda: sized(megabytes, 3, 4),
        "20 channels, ISO dates": lambda: dated(sized(megabytes, 20, 4)),
        "20 channels, 3,000 rows": lambda: table(3000, 20, 4),
    }
    for name, make in cases.items():
        make().write_csv(path)
        dates, size = "dates" in name, path.stat().st_size / 1e6
        readers = partial(keelwatch.read, path), partial(pl.read_csv, path, try_parse_dates=dates)
        ours, polars = side_by_side(timer, *readers, repeats=5)
        (pandas,) = side_by_side(timer, partial(pd.read_csv, path, parse_dates=dates and ["time"]), repeats=1)
        peak = f"{float(subprocess.check_output([sys.executable, '-c', PEAK, path])):.1f}" if size > 10 else "-"
        times = (f"{1000 * seconds:,.1f}" for seconds in (ours, polars, pandas))
        yield name, f"{size:.1f}", *times, f"{ours / polars:.2f}", peak


def others(folder, megabytes, timer):
    frame = sized(megabytes / 5, 20, 4)
    text = frame.write_csv()
    gaps = frame.with_columns(pl.when(pl.col("sensor_3") > -150).then("sensor_3")).write_csv(null_value="N/A")
    cases = [
        ("Semicolons, decimal commas", "a.csv", text.replace(",", ";").replace(".", ","), {"sep": ";", "decimal": ","}),
        ("Runs of spaces", "a.txt", text.replace(",", "   "), {"sep": r"\s+"}),
        ("N/A in one column", "a.csv", gaps, {}),
        ("A broken row and a cut end", "a.csv", text[:99_999] + text[100_099:-99], {"on_bad_lines": "skip"}),
        ("Gzipped", "a.csv.gz", gzip.compress(text.encode(), 1), {}),
        ("JSON Lines", "a.jsonl", frame.write_ndjson(), {"lines": True}),
        ("Parquet", "a.parquet", None, {}),
    ]
    for name, file, content, options in cases:
        path = folder / file
        if content is None:
            frame.write_parquet(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        peer = {".jsonl": pd.read_json, ".parquet": pd.read_parquet}.get(path.suffix, pd.read_csv)
        ours, pandas = side_by_side(timer, partial(keelwatch.read, path), partial(peer, path, **options), repeats=2)
        yield name, f"{path.stat().st_size / 1e6:.0f}", f"{1000 * ours:,.0f}", f"{1000 * pandas:,.0f}"


def frames(timer):
    for rows in (1, 100):
        frame = table(rows, 52)
        kinds = frame, frame.to_pandas(), dated(frame)
        times = side_by_side(timer, *(partial(keelwatch.read, kind) for kind in kinds), repeats=5, calls=100)
        yield rows, *(f"{1000 * seconds:.2f}" for seconds in times)


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--megabytes", type=float, default=100)
    arguments.add_argument("--cpu", action="store_true", help="CPU time over all threads, for a busy machine")
    chosen = arguments.parse_args()
    megabytes, timer = chosen.megabytes, time.process_time if chosen.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as name:
        headers = ["Table", "MB", "Keelwatch, ms", "Polars, ms", "pandas, ms", "Over Polars", "Peak memory over arrays"]
        print_table("Clean CSV", headers, clean(Path(name) / "clean.csv", megabytes, timer))
        headers = ["Table", "MB", "Keelwatch, ms", "pandas, told the dialect, ms"]
        print_table("Untidy text and other formats", headers, others(Path(name), megabytes, timer))
    print_table(
        "One chunk of 52 channels", ["Rows", "Polars, ms", "pandas, ms", "Polars with dates, ms"], frames(timer)
    )


if __name__ == "__main__":
    main()
