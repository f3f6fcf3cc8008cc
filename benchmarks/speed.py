"""The default method's speed and memory on made-up logs, beside pandas and PyOD's isolation forest.

python benchmarks/speed.py
"""

import sys
import tempfile
import tracemalloc
from pathlib import Path

from common import KEELWATCH, best_time, parser, print_table, run, run_keelwatch, wide

import keelwatch
from keelwatch.simulate import boat, dive
from keelwatch.simulate.export import as_table

PEER = """
import sys, pandas
from pyod.models.iforest import IForest
train, test = (pandas.read_csv(path).drop(columns="time").to_numpy() for path in sys.argv[1:])
IForest(contamination=0.01, random_state=0).fit(train).predict(test)
"""


def processes(name, make, folder):
    train, test, model = folder / "train.csv", folder / "test.csv", folder / "model.kw"
    make(1).write_csv(train)
    make(2).write_csv(test)
    fit = best_time(lambda: run_keelwatch("fit", train, "-o", model), 5)
    check = best_time(lambda: run_keelwatch("check", model, test), 5)
    peer = best_time(lambda: run(sys.executable, "-c", PEER, train, test))
    return [name, f"{fit:.2f}", f"{check:.2f}", f"{peer:.2f}", f"{(fit + check) / peer:.2f}"]


def in_process(name, make):
    train, test = keelwatch.read(make(1)), keelwatch.read(make(2))
    model = keelwatch.fit([train])
    tracemalloc.start()
    timeline = model.check(test).timeline
    extra = tracemalloc.get_traced_memory()[1] - sum(array.nbytes for array in vars(timeline).values())
    tracemalloc.stop()
    fit, check = best_time(lambda: keelwatch.fit([train]), 2), best_time(lambda: model.check(test), 2)
    return [name, f"{fit:.3f}", f"{check:.3f}", f"{extra / 1e6:.1f}"]


def main():
    parser(__doc__, data=False).parse_args()
    pairs = {
        "Simulated dive, 83,856 x 52": lambda seed: as_table(dive(seed=seed)),
        "52 lively channels, 83,856 rows": wide,
        "Simulated boat, 3,000 x 12": lambda seed: as_table(boat(seed=seed)),
    }
    with tempfile.TemporaryDirectory() as folder:
        rows = [processes(name, make, Path(folder)) for name, make in pairs.items()]
    print_table("Whole processes, in seconds", ["Two CSVs", "fit", "check", "pandas + IForest", "Ratio"], rows)
    sizes = {
        "83,856 x 52": wide,
        "838,560 x 52": lambda seed: wide(seed, rows=838_560),
        "83,856 x 294": lambda seed: wide(seed, channels=294),
        "An hour of 4 channels at 1 kHz": lambda seed: wide(seed, rows=3_600_000, channels=4, rate=1000),
        "An hour of the boat, with commands": lambda seed: boat(seed=seed, duration=3600),
    }
    rows = [in_process(name, make) for name, make in sizes.items()]
    print_table("In process", ["Log", "fit, s", "check, s", "check's memory beyond the timeline, MB"], rows)
    starts = {
        "keelwatch --help": [KEELWATCH, "--help"],
        "import numpy, polars": [sys.executable, "-c", "import numpy, polars"],
    }
    rows = [[name, f"{best_time(lambda command=command: run(*command), 7):.3f}"] for name, command in starts.items()]
    print_table("Start-up", ["", "Seconds"], rows)


if __name__ == "__main__":
    main()
