"""Carrying the statistics of targets back to channels, and to the channels' own units."""

from dataclasses import dataclass

import numpy as np

from keelwatch.methods.base import Scores
from keelwatch.methods.residual.drive import WEAKENING, Commands
from keelwatch.methods.residual.statistics import SPANS, Links, unmixing
from keelwatch.methods.residual.targets import Targets
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Floats

_NOTABLE = 0.7
"""Evidence from here up decides which expectation is shown."""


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
    limits: Floats
    departure: Floats
    """Shape (rows,): the score that the sizes give, which is above the highest of them where several rise together."""
    lost: Floats
    """The evidence of a lost effect over its limit, shape (rows, actuators), with its match and energy below."""
    match: Floats
    energy: Floats


def by_channel(score: Floats, seen: Observation, targets: Targets, commands: Commands, links: Links) -> Scores:
    """The evidence of each kind, the expected values and the healthy band, by column of the layout."""
    own, spans = len(targets.judged), len(seen.sizes) // 2

    def placed(values: Floats, blank: float) -> Floats:
        columns = np.full(seen.frames.values.shape, blank)
        columns[:, targets.judged] = values[:, :own]
        return columns

    level = seen.sizes[:spans].max(axis=0)
    coupling = np.abs(unmixing(links.precision)) / np.sqrt(np.diag(links.precision))[:, None]
    np.fill_diagonal(coupling, 0)
    relation = _own_part(seen.sizes[spans:-1], seen.limits[spans:-1], coupling)
    spread = _own_part(seen.sizes[-1:], seen.limits[-1:], coupling)
    worst = np.maximum(np.maximum(level, relation), spread)
    scale = (seen.departure / np.maximum(worst.max(axis=1), 1e-30))[:, None]
    for part in level, relation, spread, worst:
        part *= scale
    deviation = np.array(np.broadcast_to(seen.deviation, worst.shape))
    # Where a channel departs from the others more than from the commands, the others say what to expect.
    given_others = np.nan_to_num(seen.residuals) @ (links.precision / np.diag(links.precision))
    error = np.where(relation > np.maximum(level, _NOTABLE), given_others, seen.residuals)
    # One row's turn is too small to read, so an angle shows the turn that it gained over the last rows.
    error[:, targets.angles] = seen.lasting[:, targets.angles] * SPANS[2]
    error *= deviation
    deviation[:, targets.angles] *= SPANS[2] ** 0.5
    adrift = worst[:, targets.levels] > np.maximum(worst[:, targets.wanderers], _NOTABLE)
    for values in error, deviation:
        values[:, targets.wanderers] = np.where(adrift, values[:, targets.levels], values[:, targets.wanderers])
    level[:, targets.wanderers] = np.maximum(level[:, targets.wanderers], worst[:, targets.levels])
    if seen.lost.size:
        # The responses that are furthest out are the witnesses of a lost effect, and rank just after it.
        lift = 0.9 * seen.lost.max(axis=1) / np.maximum(level[:, :own].max(axis=1), 1e-9)
        level *= np.maximum(lift, 1)[:, None]
    evidence = {"level": placed(level, 0.0), "relation": placed(relation, 0.0), "spread": placed(spread, 0.0)}
    if (bands := own + len(targets.levels)) < len(targets.owner):
        evidence["spectrum"] = np.zeros(seen.frames.values.shape)
        np.maximum.at(evidence["spectrum"].T, targets.owner[bands:], worst[:, bands:].T)
    expected = seen.frames.values - placed(error, np.nan)
    if seen.lost.size:
        evidence["effect"] = np.zeros(expected.shape)
        evidence["effect"][:, targets.commands], expected[:, targets.commands] = _effect(seen, targets, commands)
    return Scores(score, evidence, expected, placed(deviation, np.nan))


def _own_part(sizes: Floats, limits: Floats, coupling: Floats) -> Floats:
    """The highest of `sizes`, shape (statistics, rows, targets), less what the row's worst target accounts for.

    One wild sensor breaks the relations of all the channels that it helps to predict, and they are not to blame.
    """
    raw, rows = sizes * limits[:, None], np.arange(sizes.shape[1])
    worst = raw.sum(axis=0).argmax(axis=1)
    raw -= coupling[worst] * raw[:, rows, worst, None]
    own: Floats = (raw / limits[:, None]).max(axis=0).clip(0)
    return own


def _effect(seen: Observation, targets: Targets, commands: Commands) -> tuple[Floats, Floats]:
    """Per command: the evidence of a lost effect, and the weaker command that would explain the responses."""
    share = (WEAKENING * seen.match / (seen.energy + 1e-12)).clip(0, 1)
    lost, share = ((part[:, :, None] * commands.actuators).max(axis=1) for part in (seen.lost, share))
    acted = commands.neutral + (1 - share) * (seen.frames.values[:, targets.commands] - commands.neutral)
    return lost, np.where(lost > _NOTABLE, acted, np.nan)
