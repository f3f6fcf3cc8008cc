"""The diagnosis sets as tables of features, so that classifiers and settings can be compared without refitting all."""

from dataclasses import dataclass, replace
from functools import cache

import datasets
import numpy as np
from datasets import HEALTHY

import keelwatch
from keelwatch.diagnosis.namer import classify
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.diagnosis.training import ViewLearner, plan_views
from keelwatch.fitting import prepare
from keelwatch.signals.align import align
from keelwatch.simulate import boat
from keelwatch.support.types import no_progress
from keelwatch.vehicle.translation import translate

DEFAULTS = DiagnosisSettings()


@dataclass(frozen=True, eq=False)
class Split:
    """Training and test runs. The view is the opening where there is one, unless `by_windows`."""

    train: list
    test: list
    by_windows: bool = False

    @property
    def faults(self):
        return sorted({run.label for run in self.train} - {HEALTHY})

    def described(self, settings=DEFAULTS):
        """The features, the training segments and each test run's windows."""
        return _described(self, replace(DEFAULTS, **{name: getattr(settings, name) for name in _OF_FEATURES}))

    def findings(self, settings=DEFAULTS):
        features, segments, tests = self.described(settings)
        view = ViewLearner(features, segments, settings.training_windows, settings).view()
        return [classify(view, windows, self.faults) for windows in tests]


_OF_FEATURES = ("longest_window",)


@cache
def _described(split, settings):
    faulty = [run for run in split.train if run.label != HEALTHY]
    examples = [keelwatch.Example(run.log, run.label, severity=run.severity) for run in faulty]
    data = prepare([run.log for run in split.train if run.label == HEALTHY], examples)
    plans = plan_views(data.training(0, {}, no_progress), split.faults, settings)
    features, segments = plans["opening" if "opening" in plans and not split.by_windows else "windows"]
    logs = (align(translate(keelwatch.read(run.log), None).log, data.layout) for run in split.test)
    tests = [features.describe(features.baseline.series(log), features.covering(len(log))) for log in logs]
    return features, segments, [windows[~np.isnan(windows).all(axis=1)] for windows in tests]


def naming_tasks(data):
    """The splits of each task, by its name."""
    haizhe = datasets.haizhe(data)
    tasks = {f"Haizhe {k}": datasets.haizhe_splits(haizhe, k) for k in (2, 5, 10)}
    tasks["Haizhe, lone examples"] = [
        ([run for run in train if run.label == HEALTHY or run.group % 10 == pick], test)
        for train, test in tasks["Haizhe 10"]
        for pick in (0, 3, 6)
    ]
    tasks["ITSC"] = datasets.group_splits(datasets.itsc(data))
    for part in datasets.HYDRAULIC_HEALTHY:
        tasks[part.capitalize()] = datasets.hydraulic_splits(datasets.hydraulic(data, part))
    tasks["CrazyPAD"] = datasets.group_splits(datasets.crazypad(data))
    splits = {name: [Split(*pair) for pair in pairs] for name, pairs in tasks.items()}
    return splits | {"Haizhe 5, by windows": [Split(*pair, by_windows=True) for pair in tasks["Haizhe 5"]]}


def cut_task(data):
    return [Split(*pair) for pair in datasets.cut_splits(datasets.crazypad(data))]


def hydraulic_severity(data, part, cycles):
    """One fault, whose severity is the component's distance from its healthy state, with so many cycles a state."""
    ((train, test),) = datasets.hydraulic_splits(datasets.hydraulic(data, part))

    def graded(run):
        if run.label == HEALTHY:
            return run
        return replace(run, label=part, severity=abs(float(run.label.split("-")[1]) - datasets.HYDRAULIC_HEALTHY[part]))

    kept = [run for i, run in enumerate(train) if run.label == HEALTHY or i % (10 // cycles) == 0]
    return [Split(list(map(graded, kept)), list(map(graded, test[::3])))]


def leaving_out(splits):
    """Each split without each of its faults in turn."""
    return [
        replace(split, train=[run for run in split.train if run.label != fault])
        for split in splits
        for fault in split.faults
    ]


def simulated_boat():
    """Ten healthy missions with one example of each fault, and then with three of different severities."""

    def run(seed, fault, size):
        log = boat(seed=seed, duration=120, fault=fault, severity=size, onset=0 if fault else None)
        return datasets.Run(log, fault or HEALTHY, seed, size if fault else 0)

    faults, healthy = ("entanglement", "speed-bias", "thrust-loss"), [run(seed, None, 0.5) for seed in range(10)]
    test = [run(50 + i, fault, 0.3 + i / 10) for fault in (None, *faults) for i in range(6)]
    return [
        Split(healthy + [run(20 + 7 * k + i, f, s) for k, f in enumerate(faults) for i, s in enumerate(sizes)], test)
        for sizes in ((0.5,), (0.3, 0.5, 0.7))
    ]
