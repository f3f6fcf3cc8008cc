"""The peers against scikit-learn's own classes, refitted for every round."""

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from keelwatch.evaluation.outliers import Rounds, isolation_forest, local_outlier_factor, one_class_svm


def made(rows, seed):
    """Four groups to learn from, of which every other row is known, and one more that lies wider."""
    rng = np.random.default_rng(seed)
    groups = np.repeat([0, 1, 2, 3, -1], rows)
    values = rng.normal(size=(5 * rows, 4)) * np.where(groups < 0, 2, 1)[:, None] + 0.3 * groups[:, None]
    return Rounds(values, groups, np.arange(0, 4 * rows, 2))


@pytest.mark.parametrize("rows", [4, 30, 200])
def test_lof_and_the_svm_give_the_library_s_scores(rows):
    rounds = made(rows, seed=rows)
    lof, svm = local_outlier_factor(rounds, 0), one_class_svm(rounds, 0)
    for known, new in rounds:
        assert not set(rounds.groups[known]) & {*rounds.groups[new], -1}
        learned, asked = rounds.rows[known], rounds.rows[new]
        theirs = LocalOutlierFactor(min(20, len(known) - 1), novelty=True).fit(learned)
        np.testing.assert_allclose(lof[new], -theirs.score_samples(asked), rtol=1e-6)
        theirs = OneClassSVM(nu=0.05).fit(learned)
        np.testing.assert_allclose(np.exp(-(svm[new] ** 2)), theirs.score_samples(asked) / theirs.dual_coef_.sum())


def test_the_forest_is_as_near_to_the_library_s_as_another_seed_of_that():
    rounds = made(400, seed=0)
    known, new = next(iter(rounds))

    def library(seed):
        forest = IsolationForest(random_state=seed).fit(rounds.rows[known])
        usual = np.median(forest.score_samples(rounds.rows[known]))
        return np.maximum(usual - forest.score_samples(rounds.rows[new]), 0)

    theirs = [library(seed) for seed in range(4)]
    mean = np.mean(theirs[1:], axis=0)
    assert np.abs(isolation_forest(rounds, 0)[new] - mean).mean() < 1.5 * np.abs(theirs[0] - mean).mean()
