"""Keelwatch's classifier and severity estimate beside scikit-learn's, on the very same features.

python benchmarks/diagnosis_library.py DATA
"""

import warnings
from itertools import product

import diagnosis_tasks
import numpy as np
from common import parser, print_table
from datasets import HEALTHY, HYDRAULIC_HEALTHY
from diagnosis import balanced_accuracy, likeliest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from keelwatch.diagnosis.segments import sample_windows
from keelwatch.diagnosis.training import ViewLearner

DEFAULTS = diagnosis_tasks.DEFAULTS


class KernelRidgeClassifier(KernelRidge):
    """Regression on one-hot labels, as Keelwatch's members do."""

    def fit(self, features, labels):
        return super().fit(features, np.eye(labels.max() + 1)[labels])

    def predict_proba(self, features):
        return self.predict(features)


def pipeline(estimator, best="all", score=f_classif):
    return make_pipeline(SimpleImputer(), StandardScaler(), SelectKBest(score, k=best), estimator)


LDA = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
CLASSIFIERS = {
    "Extra trees": pipeline(ExtraTreesClassifier(class_weight="balanced", random_state=0)),
    "Kernel ridge": pipeline(KernelRidgeClassifier(alpha=0.1, kernel="laplacian"), 200),
    "Logistic": pipeline(LogisticRegression(class_weight="balanced"), 200),
    "LDA, 200": pipeline(LDA, 200),
    "LDA, 40": pipeline(LDA, 40),
}
REGRESSORS = {
    "Extra trees": pipeline(ExtraTreesRegressor(random_state=0), score=f_regression),
    "Kernel ridge": pipeline(KernelRidge(alpha=0.1, kernel="laplacian"), 200, f_regression),
    "Ridge": pipeline(RidgeCV(np.geomspace(0.1, 1e4, 11)), 200, f_regression),
}


def accuracies(split):
    features, segments, tests = split.described()
    table, owner = sample_windows(features, segments, DEFAULTS.training_windows)
    labels, names = np.array([segment.label for segment in segments])[owner], [HEALTHY, *split.faults]
    predictions = [list(map(likeliest, split.findings()))]
    for model in CLASSIFIERS.values():
        scores = by_run(clone(model).fit(table, labels).predict_proba, tests)
        predictions.append([names[score.argmax()] for score in scores])
    return [balanced_accuracy(split.test, predicted) for predicted in predictions]


def severity_errors(split):
    """Shape (faulty test runs, methods). Each method is told the fault, and health anchors the peers at 0."""
    features, segments, tests = split.described()
    table, owner = sample_windows(features, segments, DEFAULTS.training_windows)
    view, errors = ViewLearner(features, segments, DEFAULTS.training_windows, DEFAULTS).view(), []
    for label, fault in enumerate(split.faults, 1):
        rows = np.isin([segments[index].label for index in owner], (0, label))
        truth = np.array([segments[index].severity or 0 for index in owner])[rows]
        own = [(run.severity, windows) for run, windows in zip(split.test, tests, strict=True) if run.label == fault]
        sizes, windows = zip(*own, strict=True)
        estimates = [[view.severities[label].estimate(each)[0] for each in windows]]
        estimates += [by_run(clone(model).fit(table[rows], truth).predict, windows) for model in REGRESSORS.values()]
        errors.append(np.abs(np.clip(estimates, 0, None) - sizes).T)
    return np.vstack(errors)


def by_run(predict, tests):
    """The mean prediction over each run's windows."""
    ends = np.cumsum([len(windows) for windows in tests])
    return [part.mean(axis=0) for part in np.split(predict(np.vstack(tests)), ends[:-1])]


def main():
    data = parser(__doc__).parse_args().data
    warnings.simplefilter("ignore")  # scikit-learn's, on constant features
    tasks = diagnosis_tasks.naming_tasks(data)
    figures = {name: np.mean(list(map(accuracies, splits)), axis=0) for name, splits in tasks.items()}
    figures["Mean"] = np.mean(list(figures.values()), axis=0)
    rows = [(name, *(f"{figure:.3f}" for figure in row)) for name, row in figures.items()]
    print_table("Balanced accuracy", ("Task", "Keelwatch", *CLASSIFIERS), rows)
    graded = {
        "CrazyPAD cut, mm": diagnosis_tasks.cut_task(data),
        "Simulated boat": diagnosis_tasks.simulated_boat()[1:],
    }
    for part, cycles in product(HYDRAULIC_HEALTHY, (1, 10)):
        graded[f"Hydraulic {part}, {cycles} a state"] = diagnosis_tasks.hydraulic_severity(data, part, cycles)
    errors = {name: np.vstack(list(map(severity_errors, splits))).mean(axis=0) for name, splits in graded.items()}
    rows = [(name, *(f"{error:.3f}" for error in row)) for name, row in errors.items()]
    print_table("Mean absolute error of the severity", ("Task", "Keelwatch", *REGRESSORS), rows)


if __name__ == "__main__":
    main()
