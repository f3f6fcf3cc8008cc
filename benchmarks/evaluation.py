"""`evaluate` with its defaults on four public sets: the default method beside its three peers.

python benchmarks/evaluation.py DATA [--only haizhe,skab]
python benchmarks/evaluation.py DATA --speed
"""

import time

import datasets
import numpy as np
import polars as pl
from common import best_time, parser, print_table

from keelwatch import Channel, Recording
from keelwatch.evaluation import evaluate, tables
from keelwatch.examples import Example, Span
from keelwatch.simulate import boat

SHOWN = ("called_healthy", "healthy_alarmed", "f1", "auc")


def whole_runs(runs):
    faults = [Example(run.log, run.label) for run in runs if run.label != datasets.HEALTHY]
    return {"healthy": [run.log for run in runs if run.label == datasets.HEALTHY], "faults": faults}


def blueboat(data):
    """A run and its copies with a fault injected form one group."""
    folder = data / "blueboat"
    cases = pl.read_csv(folder / "cases.csv").rows()
    return {
        "healthy": [Span(path, group=f"healthy/{path.name}") for path in sorted(folder.glob("healthy/*.csv"))],
        "faults": [Example(folder / file, kind, start=onset / 10, group=twin) for file, twin, kind, onset in cases],
        "commands": ["thr_left", "thr_right", "left_force", "right_force"],
        "rate": 10,
    }


def skab(data):
    """Each valve run is healthy until its labelled fault."""
    healthy, faults = [], []
    for path in sorted(data.glob("skab/valve*/*.csv")):
        table = pl.read_csv(path, separator=";", infer_schema_length=None)
        log, rows = table.drop("datetime", "anomaly", "changepoint"), np.flatnonzero(table["anomaly"]).tolist()
        healthy.append(Span(log, end=rows[0]))
        faults.append(Example(log, path.parent.name, start=rows[0], end=rows[-1]))
    return {"healthy": healthy, "faults": faults, "rate": 1}


SETS = {
    "haizhe": lambda data: whole_runs(datasets.haizhe(data)),
    "itsc": lambda data: whole_runs(datasets.itsc(data)),
    "blueboat": blueboat,
    "skab": skab,
}


def wide_mission(seed):
    """Two minutes of 500 noisy channels, which share 8 causes."""
    mixing, rng = np.random.default_rng(0).normal(size=(500, 8)), np.random.default_rng(seed)
    seconds = np.arange(1200) / 10
    causes = np.sin(np.outer(np.arange(1, 9) / 7, seconds) + rng.uniform(0, 6, (8, 1)))
    values = mixing @ causes + rng.normal(0, 0.3, (500, len(seconds)))
    return Recording({f"sensor_{number}": Channel(seconds, row) for number, row in enumerate(values)})


def speed():
    cases = {
        "20 boat missions of 2 min": [boat(seed=seed, duration=120) for seed in range(20)],
        "10 missions of 500 channels": [wide_mission(seed) for seed in range(1, 11)],
    }

    def timed(logs, peers):
        return f"{best_time(lambda: evaluate(logs, peers=peers), 1):.1f} s"

    rows = [[name, timed(logs, True), timed(logs, False)] for name, logs in cases.items()]
    print_table("Wall time", ["Simulated logs", "With the peers", "`--no-peers`"], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", default=",".join(SETS))
    arguments.add_argument("--speed", action="store_true", help="time it on simulated logs instead")
    chosen = arguments.parse_args()
    if chosen.speed:
        speed()
        return
    alarms, names = [], []
    for name in chosen.only.split(","):
        logs, began = SETS[name](chosen.data), time.process_time()
        evaluation = evaluate(**logs)
        seconds = time.process_time() - began
        table = tables.detection_table(evaluation)
        shown = {measure.title: cells for measure, cells in table.rows.items() if measure.field in SHOWN}
        alarms += [[name, *row] for row in zip(table.columns, *shown.values(), strict=True)]
        recalls = next(cells for row, cells in tables.diagnosis_table(evaluation).rows.items() if row.field == "recall")
        warned = any("first row" in warning for warning in evaluation.warnings)
        names.append([name, *recalls, "yes" if warned else "no", f"{seconds:.0f} s"])
    print_table("Detection", ["Set", "Method", *shown], alarms)
    print_table("Diagnosis", ["Set", "Balanced accuracy", "First row alone", "Warned", "CPU time, all told"], names)


if __name__ == "__main__":
    main()
