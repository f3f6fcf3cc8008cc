"""The labelled public sets, and the splits by which each is scored. Every log is a frame with `time` in seconds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

HEALTHY = "healthy"
HYDRAULIC_HEALTHY = {"valve": 100, "pump": 0, "accumulator": 130}


@dataclass(frozen=True, eq=False)
class Run:
    """One labelled recording."""

    log: pl.DataFrame
    label: str
    group: object
    """What the set's protocol splits by."""
    severity: float | None = None
    condition: str = ""


def haizhe(data):
    """AUV dives at 20 Hz, grouped by their number, 0 to 19. The files' own clock counts whole seconds."""
    runs = []
    for path in (data / "haizhe").glob("*/*.csv"):
        log = _timed(pl.read_csv(path, infer_schema_length=None).drop("time"), 20)
        label = HEALTHY if path.parent.name == "Normal" else path.parent.name
        runs.append(Run(log, label, int(path.stem.rpartition("_")[2])))
    return sorted(runs, key=lambda run: (run.label, run.group))


def itsc(data):
    """A motor's three phase currents at 1 kHz, grouped by repetition, 1 to 5."""
    runs = []
    for path in sorted((data / "itsc").glob("*/*.csv")):
        log = _timed(pl.read_csv(path, has_header=False, new_columns=["current_a", "current_b", "current_c"]), 1000)
        label = HEALTHY if path.parent.name == "SC_HLT" else path.parent.name
        runs.append(Run(log, label, int(path.stem.rpartition("_")[2])))
    return runs


def hydraulic(data, component):
    """A rig's 60 s cycles, labelled by one component's state and grouped by run of unchanged conditions."""
    cycles = pl.read_parquet(data / "hydraulic" / "cycles.parquet").partition_by("cycle", include_key=False)
    labels = pl.read_csv(data / "hydraulic" / "labels.csv").sort("cycle")
    return [
        Run(log, HEALTHY if state == HYDRAULIC_HEALTHY[component] else f"{component}-{state}", run)
        for log, state, run in zip(cycles, labels[component], labels["run"], strict=True)
    ]


def crazypad(data):
    """Flights of two drones, labelled by the kind of fault and grouped by vehicle. Severity is the cut in mm."""
    folder = data / "crazypad"
    return [
        Run(pl.read_parquet(folder / row["file"]), row["kind"], row["vehicle"], row["cut_mm"], row["condition"])
        for row in pl.read_csv(folder / "labels.csv").iter_rows(named=True)
    ]


def haizhe_splits(runs, k):
    """Train on each block of `k` consecutive runs per class, and test on the rest."""
    return [_split(runs, lambda run, block=block: run.group // k == block) for block in range(20 // k)]


def group_splits(runs):
    """Leave each group out in turn: a repetition of ITSC, or a vehicle of CrazyPAD."""
    return [_split(runs, lambda run, out=out: run.group != out) for out in sorted({run.group for run in runs})]


def hydraulic_splits(runs):
    """Per class, train on 10 cycles spread over its odd runs, and test on every third cycle of the others."""
    train, test = [], []
    for label in sorted({run.label for run in runs}):
        own = [run for run in runs if run.label == label]
        odd = sorted({run.group for run in own})[::2]
        pool, rest = _split(own, lambda run, odd=odd: run.group in odd)
        train += [pool[int(i)] for i in np.linspace(0, len(pool) - 1, 10)]
        test += rest[::3]
    return [(train, test)]


def cut_splits(runs):
    """Four folds over CrazyPAD's cut conditions. Healthy flights always train."""
    runs = [run for run in runs if run.label in (HEALTHY, "cut")]
    conditions = sorted({run.condition for run in runs if run.label == "cut"})
    return [_split(runs, lambda run, out=conditions[i::4]: run.condition not in out) for i in range(4)]


def _split(runs, trains):
    return [run for run in runs if trains(run)], [run for run in runs if not trains(run)]


def _timed(table, rate):
    return table.cast(pl.Float64).with_columns(time=np.arange(table.height) / rate)
