"""A matched filter for each actuator: how well the residuals match what its weakening would do."""

from dataclasses import dataclass

import numpy as np

from keelwatch.expectation.free_run import WEAKENING
from keelwatch.methods.residual.settings import Settings
from keelwatch.signals.filters import Smoother
from keelwatch.support.types import Floats

_NOISE = 3.0
"""Deviations by which a residual may exceed what a dead actuator would cause, and still count towards it."""
_IDLE = 3.0
"""Times its usual energy that a signature must gather before the match is taken at face value."""


@dataclass(frozen=True, eq=False)
class Match:
    """The filter's running sums, with shape (rows, actuators)."""

    correlation: Floats
    energy: Floats

    @property
    def loss(self) -> Floats:
        """The least-squares estimate of the share of effort that is lost."""
        loss: Floats = (WEAKENING * self.correlation / (self.energy + 1e-12)).clip(0, 1)
        return loss

    def evidence(self, usual_energy: Floats) -> Floats:
        """It stays small while the actuator is hardly used."""
        evidence: Floats = np.maximum(self.correlation, 0) / np.sqrt(self.energy + _IDLE * usual_energy + 1e-12)
        return evidence


@dataclass(frozen=True, eq=False)
class Effects:
    """What the filter was given in some rows, for whoever knows which parts of the vehicle the actuators are."""

    residuals: Floats
    deviation: Floats
    signatures: Floats


class MatchedFilter:
    """Follows one mission."""

    def __init__(self, settings: Settings, precision: Floats) -> None:
        self._precision = precision
        self._correlation, self._energy = Smoother(settings.effect_span), Smoother(settings.effect_span)

    def push(self, residuals: Floats, deviation: Floats, signatures: Floats) -> Match:
        """From the next rows' standardised residuals, their deviation, and `Errors.signatures`."""
        missing = np.isnan(residuals)
        signatures = signatures * np.where(missing, 0.0, 1 / deviation)[:, None]
        weighted = (signatures.reshape(-1, residuals.shape[1]) @ self._precision).reshape(signatures.shape)
        # Even a dead actuator explains only so much, so one wild sensor cannot pass for it.
        most = np.abs(signatures) / WEAKENING + _NOISE
        clipped = np.where(missing, 0.0, residuals)[:, None].clip(-most, most)
        correlation = -np.einsum("ijk,ijk->ij", weighted, clipped)
        return Match(self._correlation(correlation), self._energy(np.einsum("ijk,ijk->ij", weighted, signatures)))
