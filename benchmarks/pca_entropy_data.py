"""The pca-entropy method and the acceptance sheet on data from elsewhere: the bench, ITSC and CrazyPAD."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import datasets
import numpy as np
from common import parser, print_table
from pca_entropy import balanced, fit_all

import keelwatch
from keelwatch.signals.orders import Spectra
from keelwatch.signals.spectra import periodogram


def real(data):
    from sklearn.metrics import roc_auc_score

    rows = []
    for title, recorded in (("ITSC", datasets.itsc(data)), ("CrazyPAD", datasets.crazypad(data))):
        seen = {"default": [], "paper": []}
        for train, test in datasets.group_splits(recorded):
            for name, model in fit_all([(run.label, run.log) for run in train], seen).items():
                for run in test:
                    result, chances = model.check(run.log), model.diagnose(run.log).probabilities
                    seen[name].append((run.label, result, max(chances, key=chances.get, default="")))
        for name, outcomes in seen.items():
            faulty = np.array([label != "healthy" for label, _, _ in outcomes])
            verdicts = np.array([result.verdict for _, result, _ in outcomes])
            area = roc_auc_score(faulty, [result.peak or 0 for _, result, _ in outcomes])
            named = balanced([(label, named) for label, _, named in outcomes])
            detected = f"{np.sum(verdicts[faulty] == 'fault')} of {faulty.sum()}"
            alarmed = f"{np.sum(verdicts[~faulty] == 'fault')} of {np.sum(~faulty)}"
            rows.append(
                [
                    title,
                    name,
                    detected,
                    alarmed,
                    np.sum(verdicts == "inconclusive"),
                    f"{area:.2f}",
                    "" if name == "paper" else f"{named:.2f}",
                ]
            )
    headers = [
        "Data",
        "Preset",
        "Faults detected",
        "Healthy runs alarmed",
        "Inconclusive",
        "AUC of peak score",
        "Balanced accuracy",
    ]
    print_table("Real data", headers, rows)


def bench(data):
    """Another simulator's units. None of the method's weights or tolerances for naming were searched on them."""
    good = [keelwatch.read(path) for path in sorted((data / "bench" / "good").iterdir())]
    units = [(path.stem.split("-")[0], keelwatch.read(path)) for path in sorted((data / "bench" / "new").iterdir())]
    kinds = [kind for kind in dict(units) if kind != "good"]

    def without_rpm(log):
        return replace(log, channels={name: channel for name, channel in log.channels.items() if name != "rpm"})

    rows = []
    for title, change, options in (
        ("default", lambda log: log, {}),
        ("default, RPM not logged", without_rpm, {}),
        ("paper", lambda log: log, {"preset": "paper"}),
    ):
        model = keelwatch.fit([change(log) for log in good], method="pca-entropy", **options)
        rows.append([title, *tally([(kind, model.check(change(log)).verdict) for kind, log in units], kinds, "fault")])
    sheets = keelwatch.accept([log for _, log in units], good=good).units
    verdicts = [(kind, unit.verdict) for (kind, _), unit in zip(units, sheets, strict=True)]
    rows.append(["acceptance sheet", *tally(verdicts, kinds, "fail")])
    headers = ["Preset", *kinds, "Bad units caught", "Good units rejected", "Good units inconclusive"]
    print_table("The bench (simulated)", headers, rows)

    model = keelwatch.fit(good, method="pca-entropy")
    said = Counter((kind, (found := model.diagnose(log)).hint or found.label) for kind, log in units if kind != "good")
    print_table("What it says with no examples", ["Fault", "Hint or name", "Units"], [[*k, n] for k, n in said.items()])

    rows, bad = [], [(kind, int(Path(log.name).stem[-1]), log) for kind, log in units if kind != "good"]
    for examples in (1, 2, 4):
        named = []
        for first in range(5):
            chosen = {(first + i) % 5 for i in range(examples)}
            faults = [keelwatch.Example(log, kind) for kind, number, log in bad if number in chosen]
            model = keelwatch.fit(good, faults=faults, method="pca-entropy")
            named += [(kind, model.diagnose(log).label) for kind, number, log in bad if number not in chosen]
        wrong = Counter(f"{kind} as {label}" for kind, label in named if kind != label)
        mistakes = ", ".join(f"{mistake} ({times})" for mistake, times in wrong.items())
        rows.append([examples, f"{len(named) - wrong.total()} of {len(named)}", mistakes])
    print_table("Naming unseen units", ["Examples per fault", "Named rightly", "Mistakes"], rows)


def tally(verdicts, kinds, failing):
    caught = Counter(kind for kind, verdict in verdicts if verdict == failing)
    total, doubtful = Counter(kind for kind, _ in verdicts), verdicts.count(("good", "inconclusive"))
    bad = f"{sum(caught[kind] for kind in kinds)} of {sum(total[kind] for kind in kinds)}"
    return [*(caught[kind] for kind in kinds), bad, f"{caught['good']} of {total['good']}", doubtful]


def crazypad_signal(data):
    """How many damaged flights any limit could catch on each measure, were it set with hindsight."""
    from sklearn.metrics import roc_auc_score

    flights, measures = datasets.crazypad(data), {}
    for flight in flights:
        # Whole seconds of powered flight, so that take-offs and landings move no median.
        seconds = {
            name: flight.log[name].to_numpy()[: len(flight.log) // 100 * 100].reshape(-1, 100)
            for name in flight.log.columns
        }
        flying = (seconds["pwm.m3_pwm"] > 0).all(axis=1)
        for axis in ("ax", "ay", "az"):
            wave = seconds[f"stateEstimate.{axis}"][flying].astype(float)
            spectra = Spectra(np.median(periodogram(wave - wave.mean(axis=1, keepdims=True)), axis=0)[None], 1.0)
            measures.setdefault(f"RMS of {axis}", []).append(np.median(wave.std(axis=1)))
            measures.setdefault(f"Largest tone of {axis}, over its floor", []).append(
                (spectra.levels / spectra.floor)[0, 8:].max()
            )
        measures.setdefault("Mean command to motor 3", []).append(np.median(seconds["pwm.m3_pwm"][flying].mean(axis=1)))
    healthy, vehicles = np.array([f.label == "healthy" for f in flights]), np.array([f.group for f in flights])
    axes = np.array([measures[f"RMS of {axis}"] for axis in ("ax", "ay", "az")])
    own_loudest = np.array([axes[:, healthy & (vehicles == vehicle)].max(axis=1) for vehicle in vehicles]).T
    loudest = axes[:, healthy].max(axis=1, keepdims=True)
    rows = [["RMS of any axis", "", "", *(np.sum((axes > limit).any(axis=0)) for limit in (loudest, own_loudest))]]
    for name, values in ((name, np.array(values)) for name, values in measures.items()):
        own = np.array([values[healthy & (vehicles == vehicle)].max() for vehicle in vehicles])
        spread = f"{values[healthy].max() / values[healthy].min():.2f}"
        rows.append(
            [
                name,
                f"{roc_auc_score(~healthy, values):.2f}",
                spread,
                np.sum(values > values[healthy].max()),
                np.sum(values > own),
            ]
        )
    headers = [
        "Measure",
        "AUC",
        "Highest healthy over lowest",
        "Damaged above every healthy flight",
        "Above their own drone's",
    ]
    print_table(f"CrazyPAD: where the signal is, in {np.sum(~healthy)} damaged flights", headers, rows)
    print(f"\n{len(set(axes[:, healthy].argmax(axis=1)))} of {healthy.sum()} healthy flights are an axis's loudest.")


def resampled_bench(data):
    """Other draws of the good units, since one split of so few may be lucky."""
    paths = sorted((data / "bench").glob("*/*.parquet"))
    good = [keelwatch.read(path) for path in paths if path.stem.startswith("good") and "throttle" not in path.stem]
    bad = [keelwatch.read(path) for path in paths if not path.stem.startswith("good")]
    rng, rows = np.random.default_rng(0), []
    for size in (3, 6, 12):
        caught, rejected = [], []
        for _ in range(20):
            drawn = [good[i] for i in rng.permutation(len(good))]
            model = keelwatch.fit(drawn[:size], method="pca-entropy")
            caught.append(sum(model.check(log).verdict == "fault" for log in bad))
            rejected += [model.check(log).verdict != "healthy" for log in drawn[size:]]
        rows.append([size, f"{np.mean(caught):.1f}", min(caught), f"{np.mean(rejected):.1%}"])
    print_table(
        "20 draws of the good units", ["Good units", "Bad units caught, of 25", "At worst", "Good units rejected"], rows
    )


if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data
    for part in (bench, resampled_bench, real, crazypad_signal):
        part(folder)
