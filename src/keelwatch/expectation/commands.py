"""What the healthy commands looked like, and the effort that each one asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import shortest_turn
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.vehicle.roles import Role

_MOST_ACTUATORS = 12
_IN_STEP = 0.95
"""Commands that correlate above this, such as a pulse width and the force worked out from it, are one actuator."""
_RESTING = 0.02


@dataclass(frozen=True, eq=False)
class Commands:
    """The first four arrays have one entry for each command."""

    neutral: Floats
    low: Floats
    high: Floats
    steers: Ints
    """The column of the angle that a command is the setpoint of, or -1. Its effort is then the turn still to go."""
    mixing: Floats
    """Shape (commands + 1, mixtures): random sums of efforts and an offset, which pass through a saturation."""
    actuators: Bools
    """Shape (actuators, commands)."""

    @classmethod
    def of(
        cls, layout: Layout, healthy: Sequence[Frames], *, neutrals: Mapping[str, float], mixtures: int, seed: int
    ) -> Commands:
        """From healthy missions. `neutrals` holds what the vehicle's description knows, by channel."""
        columns = layout.having(Role.COMMAND)
        steers = np.array([_steered_angle(layout, healthy, column) for column in columns], dtype=np.intp)
        values = np.vstack([read_commands(layout, steers, mission) for mission in healthy])
        neutral, low, high = np.zeros((3, len(columns)))
        for index, command in enumerate(values.T):
            if len(known := command[~np.isnan(command)]):
                low[index], high[index] = known.min(), known.max()
                neutral[index] = neutrals.get(layout.names[columns[index]], _neutral(known))
        rng, count = np.random.default_rng(seed), mixtures if columns.size else 0
        slopes = rng.normal(0, 4 / max(len(columns), 1) ** 0.5, (len(columns), count))
        mixing = np.vstack([slopes, rng.normal(0, 0.5, count)])
        return cls(neutral, low, high, steers, mixing, _actuators(np.nan_to_num(values - neutral), high > low))


def read_commands(layout: Layout, steers: Ints, frames: Frames) -> Floats:
    """Shape (rows, commands). A heading's setpoint becomes the heading error, which is what the controller acts on."""
    values = frames.values[:, layout.having(Role.COMMAND)]
    for index in np.flatnonzero(steers >= 0):
        angle = steers[index]
        values[:, index] = shortest_turn(values[:, index] - frames.values[:, angle], layout.columns[angle].turn)
    return values


def _steered_angle(layout: Layout, healthy: Sequence[Frames], command: int) -> int:
    """The angle that stays within an eighth of a turn of a command which goes at least half way round."""
    errors = {}
    for angle in layout.having(Role.ANGLE).tolist():
        pairs = np.vstack([mission.values[:, [command, angle]] for mission in healthy])
        pairs, turn = pairs[~np.isnan(pairs).any(axis=1)], layout.columns[angle].turn
        if len(pairs) and 0.5 * turn < np.ptp(pairs[:, 0]) < 1.01 * turn:
            errors[angle] = np.abs(shortest_turn(pairs[:, 0] - pairs[:, 1], turn)).mean() / turn
    return min((angle for angle, error in errors.items() if error < 1 / 8), key=errors.__getitem__, default=-1)


def _neutral(command: Floats) -> float:
    """Where the vehicle does not say. The commonest value is no guide by itself, since a boat may mostly cruise."""
    low, high = command.min(), command.max()
    levels, times = np.unique(command, return_counts=True)
    commonest = levels[times.argmax()] if times.max() > _RESTING * times.sum() else np.median(command)
    is_pulse_width = low >= 900 and 1400 <= high <= 2200
    if not is_pulse_width:
        return 0.0 if low <= 0.1 * (high - low) and high >= 0 else float(commonest)
    # A pulse width rests near 1500 µs, or at its lowest for a motor that runs one way only.
    return float(commonest) if abs(commonest - 1500) <= 30 or commonest <= low + 30 < 1200 else 1500.0


def _actuators(efforts: Floats, moves: Bools) -> Bools:
    centred = efforts[:, moves] - efforts[:, moves].mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    groups = np.unique(np.abs(centred.T @ centred) > _IN_STEP, axis=0)[::-1]
    actuators = np.zeros((len(groups), len(moves)), dtype=bool)
    actuators[:, moves] = groups
    return actuators if len(actuators) <= _MOST_ACTUATORS else moves[None]
