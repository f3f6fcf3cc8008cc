"""Running statistics of one mission's standardised residuals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.methods.residual.drive import WEAKENING, Terms
from keelwatch.signals.filters import Smoother, Smoothers
from keelwatch.support.types import Bools, Floats

SPANS = (1, 3, 12, 64)
"""Rows over which residuals are averaged: a spike shows in the first, and a small lasting shift in the last."""
SPREAD_ROWS = 24
EFFECT_ROWS = 300
_GATE = 1.5
_NOISE = 3.0
_IDLE = 3.0
"""Times its usual energy that a signature must gather before the match is taken at face value."""


@dataclass(frozen=True, eq=False)
class Links:
    """How the healthy residuals move together."""

    precision: Floats
    """Their inverse covariance, shape (targets, targets)."""
    roughness: Floats
    """The usual size of each target's unexplained movement from row to row."""
    slow_precision: Floats
    """The inverse covariance of the smoothed residuals, which weighs the evidence of a lost effect."""


def invert(covariance: Floats, linked: Bools, shrinkage: float) -> Floats:
    """A lightly regularised inverse, in which the targets that are not `linked` stand alone."""
    variance = np.maximum(np.diag(covariance), 0.01)
    kept = np.where(np.outer(linked, linked), covariance, 0.0)
    np.fill_diagonal(kept, variance * (1 + shrinkage))
    return np.linalg.inv(kept)


def unmixing(precision: Floats) -> Floats:
    """The matrix that turns residuals into each one's part that the others do not explain, in deviations."""
    matrix: Floats = precision / np.sqrt(np.diag(precision))
    return matrix


class Statistics:
    """The size of each residual over several spans, alone and given the others, and the growth of its spread."""

    def __init__(self, links: Links, spans: Sequence[int]) -> None:
        self._links, self._unmixing, self._per_roughness = links, unmixing(links.precision), 1 / links.roughness
        self._count, self._averages = len(spans), Smoothers(spans[1:])
        self._spreads = Smoothers((SPREAD_ROWS, SPREAD_ROWS / 4))
        self.lasting: Floats = np.empty(0)
        """The last rows' residuals, averaged over `SPANS[2]`."""

    def push(self, residuals: Floats) -> Floats:
        """Shape (2 * spans + 1, rows, targets): levels, then relations, then spread. All are 0 where missing."""
        missing = np.isnan(residuals)
        if gappy := missing.any():
            residuals = impute(residuals, missing, self._links.precision).astype(residuals.dtype)
        count, width = self._count, residuals.shape[1]
        out = np.empty((2 * count + 1, *residuals.shape), dtype=residuals.dtype)
        levels, relations, spread = out[:count], out[count:-1], out[-1]
        levels[0] = residuals
        self._averages(residuals, out=levels[1:])
        self.lasting = levels[2].copy()
        unmixing = self._unmixing.astype(out.dtype, copy=False)
        np.matmul(levels.reshape(-1, width), unmixing, out=relations.reshape(-1, width))
        np.subtract(relations[0], relations[1], out=spread)
        np.abs(out, out=out)
        spread *= self._per_roughness.astype(out.dtype, copy=False)
        spread -= 1
        if gappy:
            spread[missing] = 0
        # A long average counts only while the recent past still bears it out, so that an event ends with its cause.
        sizes = out[:-1].reshape(2, count, *residuals.shape)
        np.minimum(sizes[:, 2:], _GATE * sizes[:, 1:2], out=sizes[:, 2:])
        lasting, recent = self._spreads(spread)
        recent *= _GATE
        np.maximum(np.minimum(lasting, recent, out=recent), 0, out=spread)
        if gappy:
            out[:, missing] = 0
        return out


def together(sizes: Floats) -> Floats:
    """Each row's third highest size, from shape (rows, targets). Chance seldom lifts three at once; a fault does."""
    return np.partition(sizes, -3, axis=1)[:, -3] if sizes.shape[1] >= 3 else np.zeros(len(sizes))


class Effects:
    """A matched filter per actuator: how well the residuals match what its weakening would do."""

    def __init__(self, links: Links, weights: Floats) -> None:
        self._precision, self._weights = links.slow_precision, np.nan_to_num(weights[:-1])
        self._match, self._energy = Smoother(EFFECT_ROWS), Smoother(EFFECT_ROWS)

    def push(self, residuals: Floats, deviation: Floats, terms: Terms) -> tuple[Floats, Floats]:
        """The running match and the running energy of each signature, shape (rows, actuators)."""
        rows, actuators, width = terms.lost.shape
        missing = np.isnan(residuals)
        signature = (terms.lost.reshape(-1, width) @ self._weights).reshape(rows, actuators, -1)
        signature *= np.where(missing, 0.0, 1 / deviation)[:, None]
        weighted = (signature.reshape(rows * actuators, -1) @ self._precision).reshape(signature.shape)
        # Even a dead actuator explains only so much, so one wild sensor cannot pass for it.
        most = np.abs(signature) / WEAKENING + _NOISE
        match = -np.einsum("ijk,ijk->ij", weighted, np.where(missing, 0.0, residuals)[:, None].clip(-most, most))
        return self._match(match), self._energy(np.einsum("ijk,ijk->ij", weighted, signature))


def lost_effect(match: Floats, energy: Floats, usual_energy: Floats) -> Floats:
    """The evidence that an actuator has lost effect. It stays small while the actuator is hardly used."""
    evidence: Floats = np.maximum(match, 0) / np.sqrt(energy + _IDLE * usual_energy + 1e-12)
    return evidence


def impute(residuals: Floats, missing: Bools, precision: Floats) -> Floats:
    """Give missing residuals the values that the others imply, so that they add no evidence."""
    residuals = np.where(missing, 0.0, residuals)
    patterns: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)).tolist():
        patterns.setdefault(missing[row].tobytes(), []).append(row)
    for group in map(np.array, patterns.values()):
        lost = np.flatnonzero(missing[group[0]])
        pull = residuals[group] @ precision[:, lost]
        residuals[group[:, None], lost] = -np.linalg.solve(precision[lost[:, None], lost], pull.T).T
    return residuals
