"""Detection on SKAB, TEP, SMD and BlueBoat, with one set of defaults, beside PyOD.

python benchmarks/detection.py DATA [--only skab,tep] [--no-peers]
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from common import parser, print_table

import keelwatch


@dataclass
class Outcome:
    """One checked log, by row."""

    score: np.ndarray
    alarm: np.ndarray
    blame: object
    inconclusive: bool = False


def keelwatch_detector(train, commands=None):
    model = keelwatch.fit(train, commands=commands)

    def check(frame):
        result, time = model.check(frame), frame["time"].to_numpy()
        latest = np.searchsorted(result.timeline.time, time - time[0], side="right")
        return Outcome(
            np.nan_to_num(np.r_[0, result.timeline.score])[latest],
            np.r_[False, result.timeline.alarm][latest],
            lambda first, last: result.blame(time[first] - time[0], time[last] - time[0]),
            result.verdict == "inconclusive",
        )

    return check


def pyod_detector(name):
    """A PyOD model on standardised columns with contamination 0.01. It blames the largest z-scores."""

    def fit(train, commands=None):
        from pyod.models import iforest, knn, pca

        rows = pl.concat(train, how="vertical_relaxed").drop("time")
        mean, deviation = np.nanmean(rows.to_numpy(), axis=0), np.nanstd(rows.to_numpy(), axis=0)
        deviation[deviation < 1e-12] = 1
        model = {
            "IForest": lambda: iforest.IForest(contamination=0.01, random_state=0),
            "KNN": lambda: knn.KNN(contamination=0.01),
            "PCA": lambda: pca.PCA(contamination=0.01, n_components=0.95),
        }[name]().fit(np.nan_to_num((rows.to_numpy() - mean) / deviation))

        def check(frame):
            z = np.nan_to_num((frame.select(rows.columns).to_numpy() - mean) / deviation)
            score = model.decision_function(z)

            def blame(first, last):
                return [rows.columns[i] for i in np.argsort(-np.abs(z[first : last + 1]).mean(axis=0))]

            return Outcome(score, score > model.threshold_, blame)

        return check

    return fit


def timed(frame, rate=1.0):
    return frame if "time" in frame.columns else frame.with_columns(time=np.arange(frame.height) / rate)


def skab(data, fit):
    alarms, labels = [], []
    for path in sorted(data.glob("skab/*/[0-9]*.csv")):
        table = pl.read_csv(path, separator=";", infer_schema_length=None)
        frame = timed(table.drop("datetime", "anomaly", "changepoint"))
        alarms.append(fit([frame[:400]])(frame).alarm[400:])
        labels.append(table["anomaly"].to_numpy()[400:] > 0)
    alarm, label = np.concatenate(alarms), np.concatenate(labels)
    f1 = 2 * (alarm & label).sum() / (alarm.sum() + label.sum())
    return {"F1": f"{f1:.3f}", "False-alarm share": f"{alarm[~label].mean():.1%}"}


def tep(data, fit):
    def run(name):
        return timed(pl.read_parquet(data / f"tep/{name}.parquet"), 1 / 180)

    check = fit([run("d00")])
    missed = np.mean([1 - check(run(f"d{fault:02d}_te")).alarm[160:].mean() for fault in range(1, 22)])
    return {"Missed": f"{missed:.1%}", "False-alarm share": f"{check(run('d00_te')).alarm.mean():.1%}"}


def smd(data, fit):
    from sklearn.metrics import average_precision_score

    precisions, shares = [], []
    for (machine,), events in pl.read_csv(data / "smd/events.csv").group_by("machine", maintain_order=True):
        train, test = (pl.read_parquet(data / f"smd/{machine}_{part}.parquet") for part in ("train", "test"))
        outcome = fit([timed(train, 1 / 60)])(timed(test.drop("anomaly"), 1 / 60))
        precisions.append(average_precision_score(test["anomaly"], outcome.score))
        for _, first, end, channels in events.rows():
            truth = set(channels.split())
            shares.append(len(truth & set(outcome.blame(first, end - 1)[: len(truth)])) / len(truth))
    return {"Average precision": f"{np.mean(precisions):.3f}", "Blamed rightly": f"{np.mean(shares):.3f}"}


def blueboat(data, fit):
    folder = data / "blueboat"
    paths = sorted(folder.glob("healthy/*.csv"))
    runs = {path: timed(pl.read_csv(path, infer_schema_length=None).rename({"": "Unnamed: 0"}), 10) for path in paths}
    cases = pl.read_csv(folder / "cases.csv")
    alarmed, found = 0, {kind: [] for kind in ("thrust_loss", "frozen_gyro", "speed_bias")}
    for fold in range(4):
        train = [run for path, run in runs.items() if path not in paths[fold::4]]
        check = fit(train, ["thr_left", "thr_right", "left_force", "right_force"])
        for path in paths[fold::4]:
            twin = check(runs[path])
            alarmed += twin.alarm.any() or twin.inconclusive
            for file, _, kind, onset in cases.filter(pl.col("twin") == f"healthy/{path.name}").rows():
                alarm = check(timed(pl.read_parquet(folder / file), 10)).alarm
                found[kind].append((alarm & ~twin.alarm)[onset:].any())
    counts = {
        f"{kind.replace('_', ' ').capitalize()} found": f"{sum(hit)} of {len(hit)}" for kind, hit in found.items()
    }
    return {"Healthy runs alarmed": f"{alarmed} of {len(paths)}", **counts}


PROTOCOLS = {"blueboat": blueboat, "skab": skab, "tep": tep, "smd": smd}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", default=",".join(PROTOCOLS))
    arguments.add_argument("--no-peers", action="store_true")
    chosen = arguments.parse_args()
    detectors = {"Keelwatch": keelwatch_detector}
    if not chosen.no_peers:
        detectors |= {f"PyOD {name}": pyod_detector(name) for name in ("IForest", "KNN", "PCA")}
    for name in chosen.only.split(","):
        figures = {label: PROTOCOLS[name](chosen.data, fit) for label, fit in detectors.items()}
        print_table(name, ["", *figures["Keelwatch"]], [[label, *row.values()] for label, row in figures.items()])


if __name__ == "__main__":
    main()
