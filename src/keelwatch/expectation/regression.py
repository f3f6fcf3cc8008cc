"""Ridge regression from sums, so that any fold can be left out without another pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.support.types import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Terms:
    """What any model of the expected response gives for some rows."""

    values: Floats
    """Shape (rows, terms). The last term is the constant 1."""
    known: Bools
    """Shape (rows,): the terms can be trusted."""

    def part(self, rows: slice) -> Terms:
        """The terms of some of the rows."""
        return Terms(self.values[rows], self.known[rows])

    def predict(self, weights: Floats) -> Floats:
        """Shape (rows, targets), or (1, targets) if only the constant is a term. NaN in rows that are not known."""
        if len(weights) == 1:
            return weights
        predicted: Floats = self.values @ weights
        predicted[~self.known] = np.nan
        return predicted


class Sums:
    """The cross-products of some rows."""

    def __init__(self) -> None:
        self.square: Floats = np.zeros(())
        self.cross: Floats = np.zeros(())
        self.total: Floats = np.zeros(())
        """Each target's sum of squares."""
        self.lacking: dict[int, Floats] = {}
        """For a target with gaps, the part of `square` that comes from its missing rows."""

    def add(self, terms: Terms, targets: Floats) -> None:
        """Add the rows in which the terms are known."""
        missing = np.isnan(targets)
        rows = slice(None) if terms.known.all() and not missing.any() else terms.known & ~missing.all(axis=1)
        values, targets, missing = terms.values[rows], targets[rows], missing[rows]
        self.square = self.square + values.T @ values
        targets = np.where(missing, 0.0, targets) if missing.any() else targets
        self.cross = self.cross + values.T @ targets
        self.total = self.total + np.einsum("ij,ij->j", targets, targets)
        for target in np.flatnonzero(missing.any(axis=0)).tolist():
            gaps = values[missing[:, target]]
            self.lacking[target] = self.lacking.get(target, 0.0) + gaps.T @ gaps

    def only(self, terms: Ints) -> Sums:
        """The same rows, with some of their terms."""
        kept, among = Sums(), np.ix_(terms, terms)
        kept.square, kept.cross, kept.total = self.square[among], self.cross[terms], self.total
        kept.lacking = {target: part[among] for target, part in self.lacking.items()}
        return kept

    def squared_errors(self, weights: Floats) -> Floats:
        """For each target, summed over these rows."""
        fitted = (self.square @ weights * weights).sum(axis=0)
        for target, part in self.lacking.items():
            fitted[target] -= weights[:, target] @ part @ weights[:, target]
        errors: Floats = self.total - 2 * (self.cross * weights).sum(axis=0) + fitted
        return errors


def solve(parts: Sequence[Sums], ridge: float) -> Floats:
    """The weights for all these rows, shape (terms, targets). A target that has no rows is predicted as NaN.

    `ridge` is the penalty for each row, so that more data of the same kind gives the same weights.
    """
    square, cross = np.sum([part.square for part in parts], axis=0), np.sum([part.cross for part in parts], axis=0)
    rows = square[-1, -1]
    penalty = np.diag(np.r_[np.full(len(square) - 1, ridge * max(rows, 1)), 1e-12])
    weights = np.linalg.solve(square + penalty, cross) if rows else np.full(cross.shape, np.nan)
    for target in {target for part in parts for target in part.lacking}:
        own = square - sum(part.lacking.get(target, 0.0) for part in parts)
        weights[:, target] = np.linalg.solve(own + penalty, cross[:, target]) if own[-1, -1] > 0.5 else np.nan
    return weights


def shrunk_precision(covariance: Floats, shrinkage: float, linked: Bools | None = None) -> Floats:
    """The inverse of a covariance that is shrunk towards its diagonal. Those that are not `linked` stand alone."""
    kept = covariance.copy() if linked is None else np.where(np.outer(linked, linked), covariance, 0.0)
    np.fill_diagonal(kept, np.maximum(np.diag(covariance), 0.01) * (1 + shrinkage))
    return np.linalg.inv(kept)
