"""Three textbook outlier detectors, each fitted once for every group of rows that is held out.

They are made of scikit-learn's parts and give its scores, the forest but for its random draws. Its own classes would
redo the costly steps in every round, and an evaluation has 25 rounds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import OneClassSVM
from sklearn.tree import ExtraTreeRegressor

from keelwatch.support.types import Floats, Ints

_TREES, _ROWS_A_TREE, _NEIGHBOURS = 100, 256, 20
"""The defaults of scikit-learn and PyOD."""
_NU = 0.05
_WIDE = 200
"""Features from which the whole kernel, as one matrix product, is quicker than the part that the SVM needs."""
_CHUNK = 8192
"""Rows scored at a time, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class Rounds:
    """Rows in groups. Each group is scored by a detector that learned from the known rows of the other groups."""

    rows: Floats
    """Shape (rows, features), standardised."""
    groups: Ints
    known: Ints
    """The rows that may be learned from, in rising order. No group has two that are equal."""

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        """Each round's rows to learn from, and rows to score."""
        for group in np.unique(self.groups):
            yield self.known[self.groups[self.known] != group], np.flatnonzero(self.groups == group)


def isolation_forest(rounds: Rounds, seed: int) -> Floats:
    """Liu, Ting and Zhou's anomaly score, less its median on the training rows, so that it rises from about 0."""
    rows, scores = rounds.rows.astype(np.float32), np.empty(len(rounds.rows))
    for known, new in rounds:
        usual = known[:: len(known) // _ROWS_A_TREE + 1]
        found = _isolation(rows[known], rows[np.r_[usual, new]], seed)
        scores[new] = np.maximum(found[len(usual) :] - np.median(found[: len(usual)]), 0)
    return scores


def _isolation(known: Floats, new: Floats, seed: int) -> Floats:
    rng, size = np.random.default_rng(seed), min(_ROWS_A_TREE, len(known))
    state = np.random.RandomState(seed)  # scikit-learn takes no other generator
    grower = ExtraTreeRegressor(max_features=1, max_depth=math.ceil(math.log2(size)), random_state=state)
    unsplit, lengths, target = _mean_path_lengths(size), np.zeros(len(new)), rng.random(size)
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREES):
            tree = grower.fit(known[rng.choice(len(known), size, replace=False)], target, check_input=False).tree_
            lengths += (tree.compute_node_depths() - 1 + unsplit[tree.n_node_samples])[tree.apply(new)]
    scores: Floats = 2 ** (-lengths / _TREES / unsplit[size])
    return scores


def _mean_path_lengths(most: int) -> Floats:
    """By the number of rows in a leaf, the depth that isolating them would add: 2 H(n) - 2."""
    return np.concatenate([[0.0], 2 * np.cumsum(1 / np.arange(1, most + 1)) - 2])


def local_outlier_factor(rounds: Rounds, seed: int) -> Floats:
    """Breunig and others' LOF. Neighbours are found once in each group, and each round merges those of its groups."""
    search = _Neighbours(rounds)
    among_known, scores = search.candidates(rounds.known), np.empty(len(rounds.rows))
    for known, new in rounds:
        count, held_out = min(_NEIGHBOURS, len(known) - 1), rounds.groups[new[0]]
        distances, neighbours = search.nearest(among_known, held_out, count)
        reach, density = np.zeros((2, len(rounds.rows)))
        reach[rounds.known] = distances.max(axis=1)
        density[rounds.known] = _density(distances, reach[neighbours])
        own = rounds.groups[rounds.known] == held_out
        scores[rounds.known[own]] = density[neighbours[own]].mean(axis=1) / density[rounds.known[own]]
        for rows in _chunks(np.setdiff1d(new, rounds.known)):
            distances, neighbours = search.nearest(search.candidates(rows), held_out, count)
            scores[rows] = density[neighbours].mean(axis=1) / _density(distances, reach[neighbours])
    return scores


def _density(distances: Floats, reach: Floats) -> Floats:
    """The local reachability density."""
    density: Floats = 1 / (np.maximum(distances, reach).mean(axis=1) + 1e-10)
    return density


class _Neighbours:
    """Searches the known rows, a group at a time."""

    def __init__(self, rounds: Rounds) -> None:
        self._rounds, groups = rounds, rounds.groups[rounds.known]
        self._members = [rounds.known[groups == group] for group in np.unique(groups)]
        self._indexes = [NearestNeighbors(algorithm="brute").fit(rounds.rows[rows]) for rows in self._members]

    def candidates(self, rows: Ints) -> tuple[Floats, Ints]:
        """The distances to the nearest known rows of every group, and those rows. A row is not its own neighbour."""
        asked, distances, neighbours = self._rounds.rows[rows], [], []
        for members, index in zip(self._members, self._indexes, strict=True):
            distance, place = index.kneighbors(asked, min(_NEIGHBOURS + 1, len(members)))
            distances.append(np.where(members[place] == rows[:, None], np.inf, distance))
            neighbours.append(members[place])
        return np.hstack(distances), np.hstack(neighbours)

    def nearest(self, candidates: tuple[Floats, Ints], held_out: int, count: int) -> tuple[Floats, Ints]:
        """The `count` nearest of the candidates outside one group."""
        distances, neighbours = candidates
        distances = np.where(self._rounds.groups[neighbours] == held_out, np.inf, distances)
        chosen = np.argpartition(distances, count - 1, axis=1)[:, :count]
        return np.take_along_axis(distances, chosen, axis=1), np.take_along_axis(neighbours, chosen, axis=1)


def one_class_svm(rounds: Rounds, seed: int) -> Floats:
    """Schölkopf and others' one-class SVM, as a distance from the training rows in widths of its kernel."""
    scores = np.empty(len(rounds.rows))
    for known, new in rounds:
        learned = rounds.rows[known]
        gamma = 1 / (learned.shape[1] * (learned.var() or 1.0))
        if learned.shape[1] > _WIDE:
            svm = OneClassSVM(nu=_NU, kernel="precomputed").fit(rbf_kernel(learned, gamma=gamma))
        else:
            svm = OneClassSVM(nu=_NU, gamma=gamma).fit(learned)
        support, weights = learned[svm.support_], svm.dual_coef_[0] / svm.dual_coef_.sum()
        for rows in _chunks(new):
            scores[rows] = rbf_kernel(rounds.rows[rows], support, gamma=gamma) @ weights
    # The sum of kernels levels off at 0 away from the data. Undoing the kernel keeps far rows apart.
    distances: Floats = np.sqrt(-np.log(scores.clip(1e-300, 1)))
    return distances


def _chunks(rows: Ints) -> Iterator[Ints]:
    return (rows[first : first + _CHUNK] for first in range(0, len(rows), _CHUNK))
