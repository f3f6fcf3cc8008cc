"""Detection on SKAB, TEP, SMD and BlueBoat, with one set of defaults, beside PyOD.

python benchmarks/detection.py DATA [--only skab,tep] [--no-peers]
"""

from dataclasses import dataclass

import datasets
import numpy as np
import polars as pl
from common import parser, print_table

import keelwatch
from keelwatch.alarms.calibration import Budget
from keelwatch.evaluation.peers import peak_threshold
from keelwatch.simulate import inject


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


def pyod_detector(name, by_peaks):
    """A PyOD model on standardised columns. It blames the largest z-scores.

    Its threshold is PyOD's own, at 1% of the training rows, or with `by_peaks` is set as Keelwatch's is: from the
    peaks of held-out missions, or of blocks where there are under three.
    """

    def scorer(rows):
        from pyod.models import iforest, knn, pca

        mean, deviation = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
        deviation[deviation < 1e-12] = 1
        model = {
            "IForest": lambda: iforest.IForest(contamination=0.01, random_state=0),
            "KNN": lambda: knn.KNN(contamination=0.01),
            "PCA": lambda: pca.PCA(contamination=0.01, n_components=0.95),
        }[name]().fit(np.nan_to_num((rows - mean) / deviation))
        usual = np.median(model.decision_scores_)  # the calibration expects scores that rise from about 0

        def score(new):
            z = np.nan_to_num((new - mean) / deviation)
            return model.decision_function(z) - usual, z

        return score, model.threshold_ - usual

    def fit(train, commands=None):
        table = pl.concat(train, how="vertical_relaxed").drop("time")
        rows, lengths = table.to_numpy(), [frame.height for frame in train]
        score, threshold = scorer(rows)
        if by_peaks:
            few = len(train) < 3
            folds = np.concatenate([5 * np.arange(n) // n if few else np.full(n, i % 4) for i, n in enumerate(lengths)])
            held_out = np.empty(len(rows))
            for fold in np.unique(folds):
                held_out[folds == fold] = scorer(rows[folds != fold])[0](rows[folds == fold])[0]
            step = train[0]["time"].diff().median()
            threshold = peak_threshold(np.split(held_out, np.cumsum(lengths)[:-1]), step, Budget())

        def check(frame):
            scores, z = score(frame.select(table.columns).to_numpy())

            def blame(first, last):
                return [table.columns[i] for i in np.argsort(-np.abs(z[first : last + 1]).mean(axis=0))]

            return Outcome(scores, scores > threshold, blame)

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


def blueboat(data, fit, folds=lambda paths: [paths[fold::4] for fold in range(4)]):
    folder = data / "blueboat"
    paths = sorted(folder.glob("healthy/*.csv"))
    runs = {path: timed(pl.read_csv(path, infer_schema_length=None).rename({"": "Unnamed: 0"}), 10) for path in paths}
    cases = pl.read_csv(folder / "cases.csv")
    alarmed, found = 0, {kind: [] for kind in ("thrust_loss", "frozen_gyro", "speed_bias")}
    found["speed_gain"] = []
    for held_out in folds(paths):
        train = [run for path, run in runs.items() if path not in held_out]
        check = fit(train, ["thr_left", "thr_right", "left_force", "right_force"])
        for path in held_out:
            twin = check(runs[path])
            alarmed += twin.alarm.any() or twin.inconclusive
            found["speed_gain"].append(
                (check(runs[path].with_columns(pl.col("surge") * 0.02)).alarm & ~twin.alarm).any()
            )
            for file, _, kind, onset in cases.filter(pl.col("twin") == f"healthy/{path.name}").rows():
                alarm = check(timed(pl.read_parquet(folder / file), 10)).alarm
                found[kind].append((alarm & ~twin.alarm)[onset:].any())
    counts = {f"{kind.replace('_', ' ').capitalize()} found": tally(hit) for kind, hit in found.items()}
    return {"Healthy runs alarmed": f"{alarmed} of {len(paths)}", **counts}


def blueboat_neighbours(data, fit):
    """Runs that were made one after another are held out together, as a new day would be."""
    return blueboat(data, fit, lambda paths: [paths[first : first + 4] for first in range(0, len(paths), 4)])


def alfa(data, fit):
    cases = pl.read_csv(data / "alfa/cases.csv").with_columns(fold=pl.col("flight").rank("dense") % 3)
    flights = [(pl.read_parquet(data / "alfa" / file), onset, fold) for file, _, onset, fold in cases.rows()]
    alarmed, found = [], []
    for held_out in range(3):
        check = fit(
            [log[:onset] if onset >= 0 else log for log, onset, fold in flights if fold != held_out], ["*commanded"]
        )
        for log, onset, _ in (flight for flight in flights if flight[2] == held_out):
            alarm = check(log).alarm
            alarmed.append(alarm[: onset if onset >= 0 else None].any())
            if onset >= 0:
                found.append(alarm[onset:].any() and not alarm[onset - 5 : onset].any())
    return {"Healthy stretches alarmed": tally(alarmed), "Failures found": tally(found)}


def haizhe(data, fit):
    """Without examples: each half of the healthy runs trains, and the other half of every class is checked."""
    runs, alarmed = datasets.haizhe(data), {True: [], False: []}
    for half in range(2):
        check = fit([run.log for run in runs if run.label == datasets.HEALTHY and run.group // 10 == half])
        for run in (run for run in runs if run.group // 10 != half):
            outcome = check(run.log)
            alarmed[run.label == datasets.HEALTHY].append(outcome.alarm.any() or outcome.inconclusive)
    return {"Healthy runs alarmed": tally(alarmed[True]), "Faults called healthy": f"{1 - np.mean(alarmed[False]):.0%}"}


def seaexplorer(data, fit):
    """Keelwatch alone, on the files as the glider wrote them."""
    dives = [keelwatch.read(path) for path in sorted(data.glob("seaexplorer/*"))]
    model = keelwatch.fit(dives[:30])
    verdicts = [model.check(dive).verdict for dive in dives[30:]]
    found = []
    for dive in dives[31:34]:
        onset = dive.duration / 3
        frozen = inject(inject(dive, "BallastPos", "stuck", start=onset), "AngPos", "stuck", start=onset)
        found.append(any(event.start >= onset for event in model.check(frozen).events))
    counts = {f"Dives {word}": tally([v == name for v in verdicts]) for name, word in VERDICTS.items()}
    return counts | {"Frozen feedback found": tally(found)}


def qgc(data, fit):
    """Keelwatch alone, leaving one dive out."""
    dives = [keelwatch.read(path) for path in sorted(data.glob("qgc/*.csv"))]
    verdicts = [keelwatch.fit([other for other in dives if other is not dive]).check(dive).verdict for dive in dives]
    return {f"Dives {word}": tally([v == name for v in verdicts]) for name, word in VERDICTS.items()}


def tally(hits):
    return f"{sum(hits)} of {len(hits)}"


VERDICTS = {"fault": "alarmed", "inconclusive": "inconclusive"}
WITHOUT_PEERS = {"seaexplorer": seaexplorer, "qgc": qgc}
PROTOCOLS = {
    "blueboat": blueboat,
    "blueboat-neighbours": blueboat_neighbours,
    "alfa": alfa,
    "haizhe": haizhe,
    "skab": skab,
    "tep": tep,
    "smd": smd,
    **WITHOUT_PEERS,
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", default=",".join(PROTOCOLS))
    arguments.add_argument("--no-peers", action="store_true")
    chosen = arguments.parse_args()
    detectors = {"Keelwatch": keelwatch_detector}
    if not chosen.no_peers:
        for rule, by_peaks in ("held-out peaks", True), ("1% of rows", False):
            detectors |= {f"PyOD {name}, {rule}": pyod_detector(name, by_peaks) for name in ("IForest", "KNN", "PCA")}
    for name in chosen.only.split(","):
        # SMD's figures need no threshold.
        entrants = {label: fit for label, fit in detectors.items() if name != "smd" or "peaks" not in label}
        entrants = {"Keelwatch": keelwatch_detector} if name in WITHOUT_PEERS else entrants
        figures = {label: PROTOCOLS[name](chosen.data, fit) for label, fit in entrants.items()}
        print_table(name, ["", *figures["Keelwatch"]], [[label, *row.values()] for label, row in figures.items()])


if __name__ == "__main__":
    main()
