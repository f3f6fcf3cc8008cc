"""Naming faults on Haizhe, ITSC, the hydraulic rig and CrazyPAD, with one set of defaults, beside general classifiers.

python benchmarks/diagnosis.py DATA [--only haizhe,itsc,hydraulic,crazypad,unknown,speed] [--no-peers]
"""

import time
from importlib.util import find_spec

import datasets
import numpy as np
from common import best_time, parser, print_table
from datasets import HEALTHY

import keelwatch

PARTS = ("haizhe", "itsc", "hydraulic", "crazypad", "unknown", "speed")


def fit(train):
    examples = [keelwatch.Example(run.log, run.label, severity=run.severity) for run in train if run.label != HEALTHY]
    return keelwatch.fit([run.log for run in train if run.label == HEALTHY], faults=examples)


def diagnose(train, test):
    model = fit(train)
    return [model.diagnose(run.log) for run in test]


def values(run):
    return run.log.drop("time").to_numpy().astype(float)


def summaries(runs):
    return np.array([np.r_[x.mean(0), x.std(0), np.diff(x, axis=0).std(0)] for x in map(values, runs)])


def first_rows(runs):
    return np.array([values(run)[0] for run in runs])


def forest(inputs):
    def predict(train, test, target="label"):
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        model = (RandomForestClassifier if target == "label" else RandomForestRegressor)(random_state=0)
        return model.fit(inputs(train), [getattr(run, target) for run in train]).predict(inputs(test))

    return predict


def panels(train, test):
    """Equal lengths and standardised channels, with shape (runs, channels, rows), as aeon needs."""
    rows = min(run.log.height for run in (*train, *test))
    known, new = (np.array([values(run)[:rows].T for run in runs]) for runs in (train, test))
    mean, deviation = known.mean(axis=(0, 2), keepdims=True), known.std(axis=(0, 2), keepdims=True) + 1e-12
    # aeon refuses a channel that barely varies within a run, unless it is exactly constant.
    return [((panel - mean) / deviation).round(4) for panel in (known, new)]


def fit_minirocket(panel, train):
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(random_state=0).fit(panel, np.array([run.label for run in train]))


def minirocket(train, test):
    known, new = panels(train, test)
    return fit_minirocket(known, train).predict(new)


def balanced_accuracy(test, predicted):
    truth, predicted = np.array([run.label for run in test]), np.array(predicted)
    return np.mean([np.mean(predicted[truth == label] == label) for label in set(truth)])


def likeliest(finding):
    return max(finding.probabilities, key=finding.probabilities.get, default="")


def share(cases):
    return f"{np.mean(cases):.0%} ({sum(cases)}/{len(cases)})"


def naming(name, splits, peers):
    """A row of accuracies, and a row on what `label` said."""
    accuracies, said = [], []
    for train, test in splits:
        findings = diagnose(train, test)
        best = list(map(likeliest, findings))
        predictions = [best, *(peer(train, test) for peer in peers.values())]
        accuracies.append([balanced_accuracy(test, predicted) for predicted in predictions])
        said += [(run.label, found.label) for run, found in zip(test, findings, strict=True)]
    return [name, *(f"{accuracy:.3f}" for accuracy in np.mean(accuracies, axis=0))], [
        name,
        share([label == truth for truth, label in said]),
        share([label == "unknown" for _, label in said]),
        share([label == "inconclusive" for _, label in said]),
        share([label == HEALTHY for truth, label in said if truth != HEALTHY]),
    ]


def tasks(data, only):
    if "haizhe" in only:
        runs = datasets.haizhe(data)
        yield from ((f"Haizhe, {k} runs per class", datasets.haizhe_splits(runs, k)) for k in (2, 5, 10))
    if "itsc" in only:
        yield "ITSC", datasets.group_splits(datasets.itsc(data))
    for component in datasets.HYDRAULIC_HEALTHY if "hydraulic" in only else ():
        yield f"Hydraulic {component}", datasets.hydraulic_splits(datasets.hydraulic(data, component))
    if "crazypad" in only:
        yield "CrazyPAD kind, across vehicles", datasets.group_splits(datasets.crazypad(data))


def cut_errors(data, with_peer=False):
    """Each flight's error, the forest's, and whether each interval held the truth."""
    errors, peer_errors, covered = [], [], []
    for train, test in datasets.cut_splits(datasets.crazypad(data)):
        for run, found in zip(test, diagnose(train, test), strict=True):
            errors.append(abs((found.severity or 0) - run.severity))
            if found.severity_interval:
                covered.append(found.severity_interval[0] <= run.severity <= found.severity_interval[1])
        if with_peer:
            peer_errors += list(np.abs(forest(summaries)(train, test, "severity") - [run.severity for run in test]))
    return errors, peer_errors, covered


def cut_length(data, with_peer):
    errors, peer_errors, covered = cut_errors(data, with_peer)
    row = f"{np.mean(errors):.2f}", f"{np.mean(peer_errors):.2f}" if with_peer else "not run"
    print_table(
        "CrazyPAD cut length: mean absolute error in mm",
        ("Keelwatch", "Forest", "Flights given a severity", "Inside the 90% interval"),
        [(*row, f"{len(covered)}/{len(errors)}", share(covered))],
    )


def left_out(data, block=0):
    """By the fault that was left out, and for all: whether each test run is of it, its class, and its label."""
    train, test = datasets.haizhe_splits(datasets.haizhe(data), 10)[block]
    said = {}
    for fault in sorted({run.label for run in train} - {HEALTHY}):
        findings = diagnose([run for run in train if run.label != fault], test)
        said[fault] = [(run.label == fault, run.label, found.label) for run, found in zip(test, findings, strict=True)]
    return said | {"All": [case for cases in said.values() for case in cases]}


def unknown_faults(data):
    said = left_out(data) | {"All, with the halves swapped": left_out(data, block=1)["All"]}
    rows = [
        (
            fault,
            share([label == "unknown" for new, _, label in cases if new]),
            share([label == "unknown" for new, _, label in cases if not new]),
            share([label == HEALTHY for new, _, label in cases if new]),
            share([label == HEALTHY for new, truth, label in cases if not new and truth != HEALTHY]),
        )
        for fault, cases in said.items()
    ]
    headers = "Left out", "It is called unknown", "Known called unknown", "It is called healthy"
    print_table("Unknown faults on Haizhe", (*headers, "Known fault called healthy"), rows)


def speed(data, with_minirocket):
    train, test = datasets.haizhe_splits(datasets.haizhe(data), 10)[0]
    works = {"Keelwatch: reading, detector, classifiers and calibration": lambda: fit(train)}
    if with_minirocket:
        panel = panels(train, test)[0]
        works["MiniRocket, once compiled"] = lambda: fit_minirocket(panel, train)
    rows = []
    for name, work in works.items():
        work()
        began = time.process_time()
        wall = best_time(work, 5)
        rows.append((name, f"{wall:.3f}", f"{(time.process_time() - began) / 5:.3f}"))
    print_table("Fitting on Haizhe, 10 runs per class", ("", "Best wall time, s", "Mean CPU time, s"), rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", type=lambda text: text.split(","), default=PARTS)
    arguments.add_argument("--no-peers", action="store_true")
    options = arguments.parse_args()
    peers = {} if options.no_peers else {"Forest": forest(summaries), "First row": forest(first_rows)}
    if peers and find_spec("aeon"):
        peers = {"MiniRocket": minirocket} | peers
    elif peers:
        print("MiniRocket was not run, since aeon is not installed. It needs an environment with an older NumPy.")
    if rows := [naming(name, splits, peers) for name, splits in tasks(options.data, options.only)]:
        accuracies, labels = zip(*rows, strict=True)
        print_table("Balanced accuracy, by the largest probability", ("Task", "Keelwatch", *peers), accuracies)
        print_table("What `label` said", ("Task", "Right", "Unknown", "Inconclusive", "Fault called healthy"), labels)
    if "crazypad" in options.only:
        cut_length(options.data, bool(peers))
    if "unknown" in options.only:
        unknown_faults(options.data)
    if "speed" in options.only:
        speed(options.data, "MiniRocket" in peers)


if __name__ == "__main__":
    main()
