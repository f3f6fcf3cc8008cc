"""The four tasks of gan_lenet.py. Each is split by run before anything is fitted."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from keelwatch.simulate import submersible
from keelwatch.simulate.export import as_table

FAULT_ROWS = 96


@dataclass
class Task:
    """Frames with a `time` column."""

    healthy: list
    faulty: list
    tests: list
    """Pairs of a frame and its rows' labels: 1 faulty, 0 healthy, -1 not counted."""


def clocked(frame):
    return frame.with_columns(time=np.arange(frame.height, dtype=float))


def some_fault_rows(frames, seed, rows):
    """So many consecutive rows from one of the frames. Where it is too short, the next ones make up the rest."""
    rng = np.random.default_rng(seed)
    first, pieces = rng.integers(len(frames)), []
    for frame in frames[first:] + frames[:first]:
        if wanted := min(rows - sum(map(len, pieces)), frame.height):
            piece = frame.slice(rng.integers(frame.height - wanted + 1), wanted)
            pieces.append(piece.with_columns(pl.col("time") - piece["time"][0]))
    return pieces


def dive(data, seed, rows=None):
    """One healthy dive and one failure train; a third dive, which also fails, tests."""
    first = 100 + 3 * seed
    healthy = as_table(submersible.dive(seed=first))
    example, test = (as_table(submersible.dive(seed=first + i, fault="valve-box")) for i in (1, 2))
    faulty = example.filter(pl.col("time") >= submersible.failure_time(seed=first + 1))
    labels = test["time"].to_numpy() >= submersible.failure_time(seed=first + 2)
    return Task([healthy], some_fault_rows([faulty], seed, rows) if rows else [faulty], [(test, labels.astype(int))])


def tep(data, seed, rows=FAULT_ROWS, fault=11):
    def run(name):
        return pl.read_parquet(data / f"tep/{name}.parquet")

    tests = [(run("d00_te"), np.zeros(960, int)), (run(f"d{fault:02d}_te"), np.where(np.arange(960) >= 192, 1, -1))]
    return Task([run("d00")], [run(f"d{fault:02d}").head(rows)], tests)


def skab(data, seed, rows=FAULT_ROWS):
    healthy, faulty, tests = [], [], []
    for number in range(16):
        table = pl.read_csv(data / f"skab/valve1/{number}.csv", separator=";", infer_schema_length=None)
        frame = clocked(table.drop("datetime", "anomaly", "changepoint"))
        labels = table["anomaly"].to_numpy().astype(int)
        if number % 2:
            for change in np.flatnonzero(np.diff(labels)) + 1:
                labels[change : change + 32] = -1
            tests.append((frame, labels))
        else:
            healthy.append(frame.head(labels.argmax()))
            faulty.append(frame.filter(labels == 1))
    return Task(healthy, some_fault_rows(faulty, seed, rows), tests)


def pump(data, seed, rows=FAULT_ROWS):
    """No leakage against severe leakage. A mission is a run's first five cycles; alternate runs train and test."""
    labels = pl.read_csv(data / "hydraulic/labels.csv")
    cycles = pl.read_parquet(data / "hydraulic/cycles.parquet")

    def runs(level):
        groups = labels.filter(pump=level).partition_by("run", maintain_order=True)
        firsts = [group["cycle"].head(5).to_list() for group in groups if group.height >= 5]
        return [clocked(cycles.filter(pl.col("cycle").is_in(first)).drop("cycle")) for first in firsts]

    healthy, faulty = runs(0), runs(2)
    tests = [(run, np.full(run.height, label)) for label, part in enumerate((healthy, faulty)) for run in part[1::2]]
    return Task(
        healthy[::2],
        some_fault_rows(faulty[::2], seed, rows),
        [(run, np.where(np.arange(len(y)) < 32, -1, y)) for run, y in tests],
    )


TASKS = {"dive": dive, "tep": tep, "skab": skab, "pump": pump}


def figures(alarm, labels):
    """The paper's four measures, and balanced accuracy, over the counted rows."""
    alarm, faulty = alarm[labels >= 0], labels[labels >= 0] == 1
    recall, precision = alarm[faulty].mean(), (alarm & faulty).sum() / max(alarm.sum(), 1)
    return {
        "accuracy": (alarm == faulty).mean(),
        "recall": recall,
        "precision": precision,
        "F1": 2 * (alarm & faulty).sum() / (alarm.sum() + faulty.sum()),
        "balanced": (recall + 1 - alarm[~faulty].mean()) / 2,
    }


def checked(model, task):
    """A model's figures, from its calibrated alarm."""
    alarms = []
    for frame, _ in task.tests:
        timeline, time = model.check(frame).timeline, frame["time"].to_numpy()
        alarms.append(np.r_[False, timeline.alarm][np.searchsorted(timeline.time, time - time[0], side="right")])
    return figures(np.concatenate(alarms), np.concatenate([labels for _, labels in task.tests]))
