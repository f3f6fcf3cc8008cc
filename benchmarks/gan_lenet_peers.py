"""The detectors and selection methods that the submersible paper compares itself with."""

from itertools import product

import numpy as np
from gan_lenet_tasks import checked, figures
from sklearn import decomposition, ensemble, feature_selection, linear_model, neighbors, svm

import keelwatch
from keelwatch.fitting import prepare
from keelwatch.methods.gan_lenet.residuals import with_residuals
from keelwatch.methods.gan_lenet.selection import select
from keelwatch.methods.gan_lenet.trainer import Trainer
from keelwatch.methods.gan_lenet.windows import gather

SELECTIONS = ("no selection", "PCA", "RFE", "this selection")
DETECTORS = ("LOF", "isolation forest", "one-class SVM")


def projection(signals, healthy, deviation):
    """The matrix from z-scores of the channels to z-scores of these signals, each a channel or a residual."""
    matrix = np.zeros((len(deviation), len(signals)))
    for column, signal in zip(matrix.T, signals, strict=True):
        column[signal.terms or signal.column] = signal.weights or 1
    matrix *= deviation[:, None]
    spread = (healthy @ matrix).std(axis=0)
    return matrix / np.where(spread > 0, spread, 1)


def classic(task, seed):
    """Row-by-row detectors under each selection, at scikit-learn's own thresholds, and two other peers."""
    data = prepare(task.healthy, {"fault": task.faulty})
    windows = with_residuals(gather(data.layout, data.healthy, data.cases))
    chosen = [windows.signals[index] for index in select(windows, Trainer(seed=seed)).indices]
    names, rng = list(data.layout.names), np.random.default_rng(seed)
    healthy, faulty, test = (
        np.vstack([frame.select(names).to_numpy() for frame in frames]).astype(float)
        for frames in (task.healthy, task.faulty, [frame for frame, _ in task.tests])
    )
    mean, deviation = healthy.mean(axis=0), np.where(healthy.std(axis=0) > 0, healthy.std(axis=0), 1)
    healthy, faulty = (rng.permutation((rows - mean) / deviation)[:3000] for rows in (healthy, faulty))
    test, labels = (test - mean) / deviation, np.concatenate([labels for _, labels in task.tests])
    both = np.vstack([healthy, faulty]), np.repeat([False, True], [len(healthy), len(faulty)])
    logistic = linear_model.LogisticRegression(class_weight="balanced", max_iter=2000)
    reducers = (
        lambda rows: rows,
        decomposition.PCA(len(chosen)).fit(healthy).transform,
        feature_selection.RFE(logistic, n_features_to_select=len(chosen)).fit(*both).transform,
        lambda rows: rows @ projection(chosen, healthy, deviation),
    )
    detectors = neighbors.LocalOutlierFactor(novelty=True), ensemble.IsolationForest(random_state=seed)
    results = {
        "logistic regression": figures(logistic.fit(*both).predict(test), labels),
        "the default method": checked(keelwatch.fit(task.healthy, faults={"fault": task.faulty}, seed=seed), task),
    }
    for (selection, reduce), (name, detector) in product(
        zip(SELECTIONS, reducers, strict=True), zip(DETECTORS, (*detectors, svm.OneClassSVM(nu=0.05)), strict=True)
    ):
        results[f"{name}, {selection}"] = figures(detector.fit(reduce(healthy)).predict(reduce(test)) < 0, labels)
    return results
