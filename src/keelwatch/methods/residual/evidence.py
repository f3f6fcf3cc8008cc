"""Carrying the statistics of targets back to channels, and to the channels' own units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from keelwatch.expectation.targets import Targets
from keelwatch.methods.base import Scores
from keelwatch.methods.residual.effects import Match
from keelwatch.methods.residual.statistics import unmixing
from keelwatch.signals.frames import Frames
from keelwatch.signals.moments import filled
from keelwatch.support.types import Floats
from keelwatch.vehicle.roles import Role

if TYPE_CHECKING:
    from keelwatch.methods.residual.detector import ResidualDetector

_NOTABLE = 0.7
"""Evidence from here up decides which expectation is shown."""
_GIVEN_OTHERS = ("relation", "spread")
"""The kinds that are worked out from several channels."""


@dataclass(frozen=True, eq=False)
class Observation:
    """What the scorer saw in some rows."""

    frames: Frames
    residuals: Floats
    """Shape (rows, targets), in deviations."""
    lasting: Floats
    deviation: Floats
    sizes: Floats
    """The statistics over their limits, shape (statistics, rows, targets)."""
    kinds: Sequence[str]
    departure: Floats
    """Shape (rows,): the score that the sizes give, which is above the highest of them where several rise together."""
    lost: Floats
    """The evidence of a lost effect over its limit, shape (rows, actuators)."""
    match: Match | None
    overall: Floats | None
    """The evidence from a repeated procedure as a whole, shape (rows, columns)."""


def by_channel(score: Floats, seen: Observation, targets: Targets, detector: ResidualDetector) -> Scores:
    """The evidence of each kind, the expected values and the healthy band, by column of the layout."""
    own = len(targets.judged)

    def placed(values: Floats, blank: float) -> Floats:
        columns = np.full(seen.frames.values.shape, blank)
        columns[:, targets.judged] = values[:, :own]
        return columns

    kinds = _by_kind(seen, detector)
    worst = np.maximum.reduce(list(kinds.values()))
    error, deviation = _departures(seen, targets, detector, kinds, worst)
    level = kinds["level"]
    level[:, targets.levelled] = np.maximum(level[:, targets.levelled], worst[:, targets.levels])
    if seen.lost.size:
        # The responses that are furthest out are the witnesses of a lost effect, and rank just after it.
        level *= np.maximum(0.9 * seen.lost.max(axis=1) / np.maximum(level[:, :own].max(axis=1), 1e-9), 1)[:, None]
    evidence = {kind: placed(sizes, 0.0) for kind, sizes in kinds.items()}
    if targets.first_band < len(targets.owner):
        evidence["spectrum"] = np.zeros(seen.frames.values.shape)
        np.maximum.at(evidence["spectrum"].T, targets.owner[targets.first_band :], worst[:, targets.first_band :].T)
    if seen.overall is not None:
        evidence["overall"] = seen.overall
    expected = seen.frames.values - placed(error, np.nan)
    if seen.match:
        commands, evidence["effect"] = detector.design.layout.having(Role.COMMAND), np.zeros(expected.shape)
        effect = _effect(seen.lost, seen.match, seen.frames.values[:, commands], detector)
        evidence["effect"][:, commands], expected[:, commands] = effect
    return Scores(score, evidence, expected, placed(deviation, np.nan))


def _by_kind(seen: Observation, detector: ResidualDetector) -> dict[str, Floats]:
    """Shape (rows, targets) for each kind, scaled so that the highest in a row is its score."""
    precision = detector.scales.precision
    coupling = np.abs(unmixing(precision)) / np.sqrt(np.diag(precision))[:, None]
    np.fill_diagonal(coupling, 0)
    kinds = {}
    for kind in dict.fromkeys(seen.kinds):
        planes = slice(seen.kinds.index(kind), seen.kinds.index(kind) + seen.kinds.count(kind))
        sizes, limits = seen.sizes[planes], detector.limits.statistics[planes]
        kinds[kind] = _own_part(sizes, limits, coupling) if kind in _GIVEN_OTHERS else sizes.max(axis=0)
    highest = np.maximum.reduce([sizes.max(axis=1) for sizes in kinds.values()])
    scale = (seen.departure / np.maximum(highest, 1e-30))[:, None]
    return {kind: sizes * scale for kind, sizes in kinds.items()}


def _own_part(sizes: Floats, limits: Floats, coupling: Floats) -> Floats:
    """The highest of `sizes`, shape (statistics, rows, targets), less what the row's worst target accounts for.

    One wild sensor breaks the relations of all the channels that it helps to predict, and they are not to blame.
    """
    limits = np.minimum(limits, 1e30)[:, None]
    raw, rows = sizes * limits, np.arange(sizes.shape[1])
    worst = raw.sum(axis=0).argmax(axis=1)
    raw -= coupling[worst] * raw[:, rows, worst, None]
    own: Floats = (raw / limits).max(axis=0).clip(0)
    return own


def _departures(
    seen: Observation, targets: Targets, detector: ResidualDetector, kinds: dict[str, Floats], worst: Floats
) -> tuple[Floats, Floats]:
    """Each target's error and healthy deviation as they are shown, in its channel's unit."""
    precision, span = detector.scales.precision, detector.settings.spans[1]
    deviation = np.array(np.broadcast_to(seen.deviation, worst.shape))
    # Where a channel departs from the others more than from the commands, the others say what to expect.
    given_others = filled(seen.residuals) @ (precision / np.diag(precision))
    error = np.where(kinds["relation"] > np.maximum(kinds["level"], _NOTABLE), given_others, seen.residuals)
    # One row's turn is too small to read, so an angle shows the turn that it gained over the last rows.
    error[:, targets.angles] = seen.lasting[:, targets.angles] * span
    error *= deviation
    deviation[:, targets.angles] *= span**0.5
    adrift = worst[:, targets.levels] > np.maximum(worst[:, targets.levelled], _NOTABLE)
    for values in error, deviation:
        values[:, targets.levelled] = np.where(adrift, values[:, targets.levels], values[:, targets.levelled])
    return error, deviation


def _effect(lost: Floats, match: Match, values: Floats, detector: ResidualDetector) -> tuple[Floats, Floats]:
    """For each command: the evidence of a lost effect, and the weaker command that would explain the responses."""
    commands = detector.design.commands
    lost, loss = ((part[:, :, None] * commands.actuators).max(axis=1) for part in (lost, match.loss))
    acted_like = commands.neutral + (1 - loss) * (values - commands.neutral)
    return lost, np.where((lost > _NOTABLE) & (commands.steers < 0), acted_like, np.nan)
