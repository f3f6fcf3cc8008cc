"""Fitting the default method, and scoring every healthy row with a fit that has not seen it."""

import numpy as np

from keelwatch.methods.base import Block, Fitted, Training
from keelwatch.methods.residual.detector import Relations, ResidualDetector, Statistics
from keelwatch.methods.residual.targets import CommandRange, Drive, Targets
from keelwatch.signals.roles import Role
from keelwatch.types import Floats

_FOLDS = 8


def fit(training: Training) -> Fitted:
    """Learn from the healthy missions."""
    training.only_options("residual")
    layout = training.layout
    commands = CommandRange.of(np.vstack([m.values[:, layout.having(Role.COMMAND)] for m in training.healthy]))
    data = [(Targets(layout).push(m), *Drive(layout, commands).push(m)) for m in training.healthy]
    resolution = Targets(layout).resolution
    folds = training.folds(_FOLDS)

    def relate(blocks: list[Block]) -> Relations:
        targets, terms, known = (np.concatenate([data[b.mission][i][b.rows] for b in blocks]) for i in range(3))
        return _relations(targets[known], terms[known], resolution)

    relations = [relate([b for other in folds if other is not fold for b in other]) for fold in folds]
    squares = []
    for fold, fitted in zip(folds, relations, strict=True):
        parts = [np.array(Statistics(fitted).push(*(a[b.rows] for a in data[b.mission]))[1]) for b in fold]
        squares.append(np.mean([(part**2).mean(axis=1) for part in parts], axis=0))

    def scales(of: list[Floats]) -> Floats:
        return np.maximum(np.sqrt(np.mean(of, axis=0)), 0.1)

    held_out = [np.full(len(mission), np.nan) for mission in training.healthy]
    for index, (fold, fitted) in enumerate(zip(folds, relations, strict=True)):
        detector = ResidualDetector(layout, commands, fitted, scales(squares[:index] + squares[index + 1 :]))
        for block in fold:
            frames = training.healthy[block.mission][block.rows]
            if len(frames):
                held_out[block.mission][block.rows] = detector.scorer().push(frames).score
    final = ResidualDetector(layout, commands, relate([b for fold in folds for b in fold]), scales(squares))
    return Fitted(final, held_out, floor=3.0)


def _relations(targets: Floats, terms: Floats, resolution: Floats) -> Relations:
    present = ~np.isnan(targets)
    counts = np.maximum(present.sum(axis=0), 1)
    mean = np.nansum(targets, axis=0) / counts
    centred, middle = np.where(present, targets - mean, 0.0), terms.mean(axis=0)
    terms = terms - middle
    weights = np.linalg.solve(terms.T @ terms + 1e-4 * len(terms) * np.eye(terms.shape[1]), terms.T @ centred)
    residual = np.where(present, centred - terms @ weights, 0.0)
    deviation = np.maximum(np.sqrt((residual**2).sum(axis=0) / counts), resolution / 2 + 1e-30)
    residual /= deviation
    correlation = residual.T @ residual / len(residual)
    np.fill_diagonal(correlation, 1.02)
    precision = np.linalg.inv(correlation)
    links = residual @ (precision / np.sqrt(np.diag(precision)))
    roughness = np.maximum(np.abs(np.diff(links, axis=0)).mean(axis=0), 0.02)
    return Relations(weights, mean - middle @ weights, deviation, precision, roughness)
