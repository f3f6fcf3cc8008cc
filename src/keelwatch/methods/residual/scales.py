"""Learning how large the healthy errors are, and how they move together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keelwatch.expectation.band import fit_band
from keelwatch.expectation.model import Design
from keelwatch.expectation.regression import shrunk_precision
from keelwatch.expectation.targets import Targets
from keelwatch.expectation.training import HeldOut
from keelwatch.methods.residual.settings import Settings
from keelwatch.methods.residual.statistics import Scales, unmixing
from keelwatch.signals.filters import Smoother
from keelwatch.signals.moments import filled
from keelwatch.support.types import Bools, Floats

_SAMPLED_CELLS = 2_000_000
_SLOW_ROWS, _SLOW_SHRINKAGE = 8, 0.02
_LEAST_ROUGHNESS = 0.02
_UNEXPLAINED = 0.5
"""A sensor's gain is judged if the commands leave less than this share of its variance unexplained."""


def learn_scales(
    design: Design, held_out: Sequence[HeldOut], settings: Settings, linked: Bools
) -> tuple[Scales, dict[int, Scales]]:
    """The scales from all the held-out errors, and by fold, those whose covariances that fold had no part in."""
    targets = Targets(design.layout, design.settings)
    pieces = [errors for held in held_out for errors in held.pieces]
    every = 1 + sum(errors.free_run.size for errors in pieces) // _SAMPLED_CELLS
    sample = np.vstack([errors.free_run[::every] for errors in pieces])
    band = fit_band(sample, np.vstack([errors.load[::every] for errors in pieces]), targets.resolution)
    own, one_step, movement = len(targets.judged), None, None
    if design.settings.past_rows:
        steps = np.vstack([errors.one_step[::every] for errors in pieces if errors.one_step is not None])
        one_step = np.maximum(_rms(steps), (targets.resolution / design.scale)[:own] / 2 + 1e-3)
    explained = (_rms(sample) ** 2 < _UNEXPLAINED * design.scale**2) & (np.arange(len(linked)) < own)
    explained[targets.slow] = False
    if len(design.commands.neutral) and explained.any():
        movement = np.where(explained, design.scale, np.inf)

    folds = sorted({held.fold for held in held_out})
    parts = {fold: _moments([held for held in held_out if held.fold == fold], band) for fold in folds}
    products, rows = (np.sum(each, axis=0) for each in zip(*parts.values(), strict=True))

    def covariances(products: Floats, rows: Floats) -> dict[str, Floats]:
        covariance, steps, slow = products / np.sqrt(np.outer(rows, rows).clip(1))
        precision = shrunk_precision(covariance, settings.shrinkage, linked)
        matrix = unmixing(precision)
        roughness = 0.5 * np.sqrt(((steps @ matrix) * matrix).sum(axis=0).clip(0))
        return {
            "precision": precision,
            "roughness": np.maximum(roughness, _LEAST_ROUGHNESS),
            "slow_precision": shrunk_precision(slow, _SLOW_SHRINKAGE, linked) if slow.any() else np.empty((0, 0)),
        }

    scales = Scales(band, one_step=one_step, movement=movement, **covariances(products, rows))
    return scales, {fold: replace(scales, **covariances(products - p, rows - r)) for fold, (p, r) in parts.items()}


def _moments(blocks: Sequence[HeldOut], band: Floats) -> tuple[Floats, Floats]:
    """The summed products of the residuals, of their steps and of their averages; and each target's rows."""
    width = band.shape[1]
    products, rows = np.zeros((3, width, width)), np.zeros(width)
    for held in blocks:
        average = Smoother(_SLOW_ROWS)
        for errors in held.pieces:
            residuals = errors.free_run / errors.deviation(band)
            rows += np.count_nonzero(~np.isnan(residuals), axis=0)
            residuals = filled(residuals)
            steps = np.diff(residuals, axis=0)
            products[:2] += residuals.T @ residuals, steps.T @ steps
            if errors.signatures.size:
                slow = average(residuals)
                products[2] += slow.T @ slow
    return products, rows


def _rms(errors: Floats) -> Floats:
    rms: Floats = np.sqrt((filled(errors) ** 2).sum(axis=0) / np.maximum((~np.isnan(errors)).sum(axis=0), 1))
    return rms
