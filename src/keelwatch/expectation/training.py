"""Fitting the expectation, with each healthy row's errors under a fit that had not seen it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.expectation.commands import Commands
from keelwatch.expectation.model import Design, Errors, InputMaker, Predictor, Weights
from keelwatch.expectation.one_step import MOST_CHANNELS
from keelwatch.expectation.regression import Sums, solve
from keelwatch.expectation.settings import ExpectationSettings
from keelwatch.expectation.targets import Targets
from keelwatch.signals.folds import Block
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats
from keelwatch.vehicle.roles import JUDGED, Role

FREE_RUN_RIDGE, _ONE_STEP_RIDGE = 1e-4, 1e-3
"""Both sets of terms are of order 1, and highly collinear. These only keep the solutions stable."""
_WORTH = 1.5
"""The mixtures are kept if they divide some target's squared error by this, and do no harm overall."""
_PIECE_ROWS = 768
"""The terms of a whole log can outweigh it many times, so they are made a piece at a time."""
_SAMPLED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One block's errors, in pieces, under the fit without its fold."""

    block: Block
    fold: int
    pieces: list[Errors]


def plan_design(
    layout: Layout, healthy: Sequence[Frames], settings: ExpectationSettings, neutrals: Mapping[str, float], seed: int
) -> Design:
    """Learn the commands' and the targets' scales. `settings` must be on the layout's grid."""
    commands = Commands.of(layout, healthy, neutrals=neutrals, mixtures=settings.mixtures, seed=seed)
    # Without commands, one step ahead is only smoothing, which hides a lasting fault.
    if not len(commands.neutral) or len(layout.having(*JUDGED, Role.COMMAND)) > MOST_CHANNELS:
        settings = replace(settings, past_rows=0)
    share = max(_PIECE_ROWS, _SAMPLED_ROWS // len(healthy))
    starts = [max(0, int(mission.idle.argmin()) - 1) for mission in healthy]
    samples = [mission[start : start + share] for mission, start in zip(healthy, starts, strict=True)]
    centre, scale = _moments(np.vstack([Targets(layout, settings).push(sample) for sample in samples]))
    low = np.fmin.reduce([np.fmin.reduce(mission.values) for mission in healthy])
    high = np.fmax.reduce([np.fmax.reduce(mission.values) for mission in healthy])
    return Design(layout, settings, commands, centre, scale, np.nan_to_num(high - low))


def cross_fit(
    design: Design, healthy: Sequence[Frames], folds: Sequence[Sequence[Block]]
) -> tuple[Design, Weights, list[HeldOut]]:
    """The design as it is kept, its weights from all the rows, and each block's errors under the other folds'."""
    design, sums = _pruned(design, [_sums(design, healthy, blocks) for blocks in folds])
    held_out = []
    for fold, blocks in enumerate(folds):
        weights = _weights(design, [*sums[:fold], *sums[fold + 1 :]])
        for block in blocks:
            predictor = Predictor(design, weights)
            pieces = [(own, predictor.push(frames)) for own, frames in _pieces(design, healthy, block)]
            held_out.append(HeldOut(block, fold, [_compact(errors) for own, errors in pieces if own]))
    return design, _weights(design, sums), held_out


def _pruned(design: Design, sums: list[tuple[Sums, Sums]]) -> tuple[Design, list[tuple[Sums, Sums]]]:
    """Drop the random mixtures unless they clearly lower the held-out errors. With many thrusters they overfit."""
    mixing, full = design.commands.mixing, [free_run for free_run, _ in sums]
    if not mixing.size:
        return design, sums
    # Each lag has the commands' own curves and then the mixtures, and the constant comes last.
    terms = np.arange(len(full[0].square))
    curves = (len(terms) - 1) // len(design.settings.lags)
    plain = [part.only(terms[terms % curves < curves - mixing.shape[1]]) for part in full]
    gains = np.log(_held_out_errors(plain) / _held_out_errors(full))
    if filled(gains).max() > np.log(_WORTH) and filled(gains).mean() > 0:
        return design, sums
    pruned = replace(design, commands=replace(design.commands, mixing=mixing[:, :0]))
    return pruned, [(part, one_step) for part, (_, one_step) in zip(plain, sums, strict=True)]


def _held_out_errors(parts: Sequence[Sums]) -> Floats:
    others = ([other for other in parts if other is not part] for part in parts)
    errors = [part.squared_errors(solve(rest, FREE_RUN_RIDGE)) for part, rest in zip(parts, others, strict=True)]
    total: Floats = np.maximum(np.sum(errors, axis=0), 1e-300)
    return total


def _pieces(design: Design, healthy: Sequence[Frames], block: Block) -> Iterator[tuple[bool, Frames]]:
    """The rows that lead up to a block, for its filters to settle on, and then its own, marked True."""
    mission, start = healthy[block.mission], block.rows.start
    if start:
        yield False, mission[max(0, start - _PIECE_ROWS) : start]
    for frames in mission[block.rows].pieces(_PIECE_ROWS):
        yield True, frames


def _sums(design: Design, healthy: Sequence[Frames], blocks: Sequence[Block]) -> tuple[Sums, Sums]:
    free_run, one_step = Sums(), Sums()
    for block in blocks:
        maker = InputMaker(design, weakened=False)
        for own, frames in _pieces(design, healthy, block):
            inputs = maker.push(frames)
            if own:
                free_run.add(inputs.free_run, inputs.targets)
            if own and inputs.one_step and inputs.standardised is not None:
                one_step.add(inputs.one_step, inputs.standardised)
    return free_run, one_step


def _weights(design: Design, sums: Sequence[tuple[Sums, Sums]]) -> Weights:
    free_run, one_step = zip(*sums, strict=True)
    return Weights(
        solve(free_run, FREE_RUN_RIDGE), solve(one_step, _ONE_STEP_RIDGE) if design.settings.past_rows else None
    )


def _compact(errors: Errors) -> Errors:
    """The signatures are most of what is kept, and single precision is ample for them."""
    return replace(errors, signatures=errors.signatures.astype(np.float32))


def _moments(targets: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of what is present; 0 and 1 where they are not defined."""
    mean, deviation = moments(targets)
    return np.nan_to_num(mean), np.where(deviation > 1e-12 * np.abs(mean), deviation, 1.0)
