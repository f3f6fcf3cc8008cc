"""Fitting the default method. Every limit comes from rows that were scored by a fit that had not seen them."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from keelwatch.methods.base import Block, Fitted, Training
from keelwatch.methods.residual.detector import Limits, ResidualDetector
from keelwatch.methods.residual.drive import Commands, Drive, Terms
from keelwatch.methods.residual.limits import STRETCH, Peaks, common_limit, set_limits
from keelwatch.methods.residual.regression import Sums, errors, fit_band, solve
from keelwatch.methods.residual.statistics import SPANS, Effects, Links, Statistics, invert, lost_effect, unmixing
from keelwatch.methods.residual.targets import Targets
from keelwatch.signals.filters import Smoother
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.roles import Role

_FOLDS = 8
_PIECE = 24 * STRETCH
_THREADED_CELLS = 1_000_000
_SLOW_ROWS = 8
_SHRINKAGE, _SLOW_SHRINKAGE = 0.15, 0.02
_SPAN_SUPPORT = 20
"""The longest span is used only if the healthy rows hold this many of it."""
_WANDER_SLACK = 2.0
"""Wanderers follow weather and warm-up, which training never shows in full, so their limits are wider."""
_LEVEL_SLACK = 6.0
"""The same for their levels, when there are too few missions to show how levels vary."""
_LEAST_EFFECT = 0.2
_FEW_MISSIONS = 6.0
_FLOOR = 0.8
"""A statistic's healthy deviation is at least this share of what white noise would give it."""


@dataclass
class _Held:
    """One block, and what the fit without its fold makes of it."""

    block: Block
    fold: int
    residuals: Floats
    """The targets at first; then their errors; then those in healthy deviations."""
    load: Floats


def fit(training: Training) -> Fitted:
    """Learn from the healthy missions."""
    training.only_options("residual")
    return _Fit(training).run()


class _Fit:
    def __init__(self, training: Training) -> None:
        self._training, layout = training, training.layout
        self._targets = Targets(layout)
        columns = layout.having(Role.COMMAND)
        self._commands = Commands.of(np.vstack([m.values[:, columns] for m in training.healthy]), training.seed)
        self._driven = bool(columns.size)
        folds = training.folds(_FOLDS)
        self._folds = range(len(folds))
        targets = [np.vstack(list(map(Targets(layout).push, m.pieces(4 * _PIECE)))) for m in training.healthy]
        self._held = [
            _Held(block, fold, rows, np.zeros((len(rows), 1)))
            for fold, blocks in enumerate(folds)
            for block in blocks
            if len(rows := targets[block.mission][block.rows])
        ]
        self._several = len(training.healthy) >= 3

    def run(self) -> Fitted:
        progress = self._training.progress
        regression, regressions = self._regress()
        progress("Learning", 0.3)
        band = self._standardise(regressions)
        links, fold_links = self._link()
        progress("Learning", 0.6)
        limits, shared, scores = self._limit_statistics(fold_links)
        effect, usual_energy, checks = 1.0, np.empty(0), 2
        if len(self._commands.actuators):
            effect, usual_energy, lost = self._limit_effects(regressions, fold_links, band)
            scores, checks = list(map(np.maximum, scores, lost)), 3
        held_out = [np.full(len(mission), np.nan) for mission in self._training.healthy]
        for held, score in zip(self._held, scores, strict=True):
            judged = self._targets.enough(held.residuals)
            held_out[held.block.mission][held.block.rows] = np.where(judged, score, np.nan)
        progress("Learning", 1.0)
        layout = self._training.layout
        detector = ResidualDetector(
            layout, self._commands, regression, band, links, Limits(limits, shared, effect, usual_energy)
        )
        # A held-out mission still had a hand in the scales and limits, and the fewer the missions, the greater.
        missions = len(self._training.healthy)
        margin = 1 + _FEW_MISSIONS / max(missions, 3) ** 2 if missions > 1 else 1.0
        return Fitted(detector, held_out, ceiling=1.0, checks=checks, floor=0.5, margin=margin)

    def _terms(self, held: _Held, *, weakened: bool = False) -> Iterator[tuple[slice, Terms]]:
        """The block's terms, a piece at a time. They are made anew each time, as they can outweigh the log."""
        mission, start = self._training.healthy[held.block.mission], held.block.rows.start
        drive = Drive(self._training.layout, self._commands, weakened=weakened)
        if start and self._driven:
            drive.push(mission[max(0, start - _PIECE) : start])
        frames: Frames = mission[held.block.rows]
        size = _PIECE if self._driven else 16 * _PIECE
        for first in range(0, len(frames), size):
            yield slice(first, first + size), drive.push(frames[first : first + size])

    def _regress(self) -> tuple[Floats, list[Floats]]:
        """The regression on all rows, and the one without each fold."""
        sums: dict[int, Sums] = {}
        for held in self._held:
            for rows, terms in self._terms(held):
                if held.fold not in sums:
                    sums[held.fold] = Sums(terms.values.shape[1], held.residuals.shape[1])
                sums[held.fold].add(terms, held.residuals[rows])
        others = [[part for fold, part in sums.items() if fold != left] for left in self._folds]
        return solve(list(sums.values())), [solve(parts) for parts in others]

    def _standardise(self, regressions: list[Floats]) -> Floats:
        """Turn the targets into held-out residuals in healthy deviations, and return the band."""
        for held in self._held:
            for rows, terms in self._terms(held):
                errors(held.residuals[rows], terms, regressions[held.fold])
                held.load[rows] = terms.load
        every = 1 + sum(held.residuals.size for held in self._held) // 2_000_000
        residuals = np.vstack([held.residuals[::every] for held in self._held])
        band = fit_band(residuals, np.vstack([held.load[::every] for held in self._held]), self._targets.resolution)
        for held in self._held:
            held.residuals /= band[0] + band[1] * held.load if self._driven else band[0]
        return band

    def _link(self) -> tuple[Links, list[Links]]:
        """How residuals move together over all rows, and without each fold."""
        width = len(self._targets.owner)
        moments, rows = np.zeros((len(self._folds), 3, width, width)), np.zeros((len(self._folds), width))
        for held in self._held:
            present = ~np.isnan(held.residuals)
            filled = held.residuals if present.all() else np.where(present, held.residuals, 0.0)
            steps = np.diff(filled, axis=0)
            moments[held.fold, :2] += filled.T @ filled, steps.T @ steps
            if self._driven:
                slow = Smoother(_SLOW_ROWS)(filled)
                moments[held.fold, 2] += slow.T @ slow
            rows[held.fold] += present.sum(axis=0)
        # One or two missions show too little of a wanderer's range to say how other channels follow its level.
        linked: Bools = np.ones(width, dtype=bool)
        linked[self._targets.levels] = self._several

        def links(moments: Floats, rows: Floats) -> Links:
            covariance, steps, slow = moments / np.sqrt(np.outer(rows, rows).clip(1))
            precision = invert(covariance, linked, _SHRINKAGE)
            matrix = unmixing(precision)
            roughness = 0.5 * np.sqrt(((steps @ matrix) * matrix).sum(axis=0).clip(0))
            return Links(precision, np.maximum(roughness, 0.02), invert(slow, linked, _SLOW_SHRINKAGE))

        total, count = moments.sum(axis=0), rows.sum(axis=0)
        return links(total, count), [links(total - moments[fold], count - rows[fold]) for fold in self._folds]

    def _limit_statistics(self, links: list[Links]) -> tuple[Floats, float, list[Floats]]:
        """The statistics' limits, and each block's held-out score per row."""
        rows = sum(len(held.load) for held in self._held)
        spans = SPANS if rows >= _SPAN_SUPPORT * SPANS[-1] else SPANS[:-1]
        # Threads pay only on large arrays, where NumPy seldom needs the interpreter.
        with ThreadPoolExecutor(os.cpu_count() if rows * len(self._targets.owner) > _THREADED_CELLS else 1) as pool:
            blocks = list(pool.map(lambda h: _peaks(h.residuals, Statistics(links[h.fold], spans)), self._held))
        each = np.array([*spans, *spans, SPANS[1]])
        slack = np.ones(len(self._targets.owner))
        slack[self._targets.wanderers] = _WANDER_SLACK
        slack[self._targets.levels] = 1 if self._several else _LEVEL_SLACK
        limits, shared, scores = set_limits(
            blocks, _FLOOR / np.sqrt(2 * each[:, None] - 1), each > SPANS[1], slack, 1 + 1 / len(self._training.healthy)
        )
        by_row = [np.repeat(s, STRETCH)[: len(held.load)] for s, held in zip(scores, self._held, strict=True)]
        return limits, shared, by_row

    def _limit_effects(
        self, regressions: list[Floats], links: list[Links], band: Floats
    ) -> tuple[float, Floats, list[Floats]]:
        """The limit on a lost effect, the signatures' usual energy, and each block's held-out score per row."""
        traces = []
        for held in self._held:
            effects = Effects(links[held.fold], regressions[held.fold])
            pieces = [
                effects.push(held.residuals[rows], band[0] + band[1] * terms.load, terms)
                for rows, terms in self._terms(held, weakened=True)
            ]
            traces.append(np.concatenate(pieces, axis=1))
        usual = np.vstack([energy for _, energy in traces]).mean(axis=0)
        lost = [lost_effect(match, energy, usual).max(axis=1) for match, energy in traces]
        limit = max(common_limit(np.array([trace.max() for trace in lost])), _LEAST_EFFECT)
        return limit, usual, [trace / limit for trace in lost]


def _peaks(residuals: Floats, statistics: Statistics) -> Peaks:
    """Single precision is ample for peaks, and twice as quick."""
    stretches, squares = [], np.zeros(1)
    for first in range(0, len(residuals), _PIECE):
        sizes = statistics.push(residuals[first : first + _PIECE].astype(np.float32))
        squares = squares + np.einsum("ijk,ijk->ik", sizes, sizes)
        if short := -sizes.shape[1] % STRETCH:
            sizes = np.pad(sizes, ((0, 0), (0, short), (0, 0)))
        stretches.append(sizes.reshape(len(sizes), -1, STRETCH, sizes.shape[2]).max(axis=2))
    return Peaks(np.concatenate(stretches, axis=1).swapaxes(0, 1), squares, (~np.isnan(residuals)).sum(axis=0))
