"""`keelwatch check` over simulated archives, as whole processes: one job beside the default, which picks for itself."""

import os
import shutil
import tempfile
from pathlib import Path

from common import best_time, parser, print_table, run_keelwatch

import keelwatch
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table

ARCHIVES = ((1, 5), (20, 5), (300, 5), (30, 60))
"""Logs, and minutes in each."""


def main():
    parser(__doc__, data=False).parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        model = Path(name) / "boat.kw"
        keelwatch.fit([boat(seed=seed) for seed in range(12)]).save(model)
        for logs, minutes in ARCHIVES:
            folder = Path(name) / "logs"
            folder.mkdir()
            tables = [as_table(boat(seed=100 + seed, duration=60 * minutes)) for seed in range(min(logs, 10))]
            for index in range(logs):
                tables[index % 10].write_csv(folder / f"dive-{index}.csv")
            size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
            one, default = (
                best_time(lambda jobs=jobs, folder=folder: run_keelwatch("check", model, folder, "--json", *jobs), 2)
                for jobs in (["-j1"], [])
            )
            times = f"{one:.2f} s", f"{default:.2f} s", f"{one / default:.2f}x"
            rows.append((f"{logs:,} x {minutes} min", f"{size:,.1f} MB", *times))
            shutil.rmtree(folder)
    print_table(
        f"Checking an archive on {os.cpu_count()} cores", ("Logs", "CSV", "`--jobs 1`", "Default", "Gain"), rows
    )


if __name__ == "__main__":
    main()
