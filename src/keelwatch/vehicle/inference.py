"""A vehicle's frame and directions, from its outputs and its motion. Many telemetry logs have no parameters."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from keelwatch.support.types import Floats
from keelwatch.vehicle.description import AXES, OUTPUTS, Actuator, Columns, Vehicle
from keelwatch.vehicle.frames import ARDUSUB_FRAMES, FRAMES, RUDDER, SKID, assembled, wired
from keelwatch.vehicle.responses import (
    coarse,
    correlation,
    deviation,
    driven,
    gains,
    sharing,
    sign_patterns,
    unmixed,
    upright,
)

MOST_OUTPUTS = 16
_PULSE = Actuator(0, "", (), "")
_DOWN, _YAW = AXES.index("down"), AXES.index("yaw")
_VARIES = 0.02
"""The deviation of an output that has been used."""
_CENTRED = 0.3
_MIXED = 0.01
"""The most that a mixer's outputs stray from its range."""
_FOLLOWS = 0.5
"""The correlation from which a motion follows an output."""
_EVERY_THRUSTER = 60
"""Seconds after which a pilot has used every thruster, so that a frame with few is not a larger one at rest."""
_PLAIN = 5.0
"""The t statistic of a plain effect. Successive seconds are not independent, so it is high."""
_TURNS, _TRIED = 0.1, 0.05
"""The deviation of the rate of turn, in rad/s, and of a demand, that come from the pilot and not from holding still."""
_SPINS = 0.3
"""The mean rate of turn, in rad/s."""
_MOSTLY = 0.6
"""The mean sign of an effort that pushes one way four fifths of the time."""
_UNDER_WAY, _THROTTLE = 0.5, 0.1
"""A boat's speed in m/s, and the mean effort of an output that drives it then."""

Efforts = Mapping[int, Floats]
"""By output, for those that have been used."""


def infer(rows: Columns, step: float, *, dives: bool) -> Vehicle | None:
    """The vehicle that these rows of armed running show, or None while they fit more than one, or none."""
    pulses = {n: _PULSE.effort(rows[f"output_{n}"]) for n in range(1, MOST_OUTPUTS + 1)}
    pulses = {n: each for n, each in pulses.items() if deviation(each) > _VARIES}
    turning = driven(coarse(rows["yaw_rate"], step))
    if not dives:
        speed = coarse(np.where(np.isnan(rows["surge"]), rows["speed"], rows["surge"]), step)
        efforts = {n: coarse(each, step) for n, each in pulses.items()}
        boats = [boat for pair in combinations(efforts, 2) if (boat := _boat(efforts, pair, turning, speed))]
        return boats[0] if len(boats) == 1 else None
    # Where a reversed thruster has made the vehicle tumble or spin, nothing follows its demand.
    if not upright(rows).all() or abs(np.nan_to_num(turning).mean()) > _SPINS:
        return None
    sinking = driven(coarse(rows["heave"], step))
    for frame in sorted(ARDUSUB_FRAMES, key=lambda frame: -len(FRAMES[frame])):
        if len(FRAMES[frame]) < 6 and len(turning) < _EVERY_THRUSTER:
            return None
        if vehicle := _submarine(frame, pulses, step, turning, sinking):
            return vehicle
        if _bears_its_mark(frame, pulses):
            return None  # a smaller frame might fit some of its outputs
    return None


def _factors(frame: str) -> Floats:
    return np.array([each.factors for each in FRAMES[frame]], dtype=float)


def _bears_its_mark(frame: str, pulses: Efforts) -> bool:
    """Whether its last group of thrusters that have a freedom to spare keeps, even roughly, to the mixer's range."""
    factors = _factors(frame)
    spare = [group for group in sharing(factors) if len(group) > max(3, np.linalg.matrix_rank(factors[group]))]
    if not spare or any(place + 1 not in pulses for place in spare[-1]):
        return False
    columns = np.column_stack([pulses[place + 1] for place in spare[-1]])
    strays = min(unmixed(columns * signs, factors[spare[-1]]) for signs in sign_patterns(len(spare[-1])))
    return strays < min(map(deviation, columns.T)) / 4


def _submarine(frame: str, pulses: Efforts, step: float, turning: Floats, sinking: Floats) -> Vehicle | None:
    factors = _factors(frame)
    motors = range(1, len(factors) + 1)
    if not set(motors) <= pulses.keys():
        return None
    # An output that lifts the vehicle, or keeps time with a thruster, and has no such part here, is of another frame.
    aside = [n for n in pulses if n <= 8 and (n not in motors or not factors[n - 1, [_DOWN, _YAW]].any())]
    lifting = [sinking, *(coarse(pulses[n], step) for n in motors if factors[n - 1, _DOWN])]
    if any(abs(correlation(coarse(pulses[n], step), each)) > _FOLLOWS for n in aside for each in lifting):
        return None
    if len(factors) < 6 and any(n not in motors and abs(np.nanmedian(pulses[n])) < _CENTRED for n in aside):
        return None  # a frame with no freedom to spare leaves no mark, so any other centred output casts doubt on it
    columns, signs = np.column_stack([pulses[n] for n in motors]), np.ones(len(factors))
    for group in sharing(factors):
        own, efforts = factors[group], coarse(columns[:, group], step)
        if not own[:, [_DOWN, _YAW]].any():
            continue  # nothing that is checked depends on which way a thruster with no moment pushes
        mixed = [each for each in sign_patterns(len(group)) if unmixed(columns[:, group] * each, own) < _MIXED]
        found = (
            _lifting(efforts, own, mixed, sinking) if own[:, _DOWN].any() else _turning(efforts, own, mixed, turning)
        )
        if found is None:
            return None
        signs[group] = found
    layout = zip(motors, FRAMES[frame], signs.tolist(), strict=True)
    return assembled(frame, [wired(each, n, n, span=400 * sign) for n, each, sign in layout], OUTPUTS)


def _lifting(efforts: Floats, factors: Floats, mixed: list[Floats], sinking: Floats) -> Floats | None:
    """Of the `mixed` directions, those in which each thruster drives the vehicle down.

    An ROV is trimmed to float, so weaker signs will do if each thruster would then push down for most of the time.
    """
    follows = np.array([correlation(column, sinking) for column in efforts.T])
    holds_down = np.mean(np.sign(np.nan_to_num(efforts * follows)), axis=0) > _MOSTLY
    signs: Floats = np.sign(follows * factors[:, _DOWN])
    is_plain = (np.abs(follows) > np.where(holds_down, _FOLLOWS / 2, _FOLLOWS)).all()
    return signs if is_plain and any((signs == each).all() for each in mixed) else None


def _turning(efforts: Floats, factors: Floats, mixed: list[Floats], turning: Floats) -> Floats | None:
    """Of the `mixed` directions, those whose demand for yaw turns the vehicle.

    Until every axis has been used, others fit the mixer too, which take driving ahead for a turn. A weak thruster
    does turn the vehicle that drives ahead, so then only one of them may have anything to do with turning.
    """
    used = [_YAW, *np.flatnonzero(factors[:, :_DOWN].any(axis=0))]
    demands = [efforts * signs @ factors[:, used] for signs in mixed]
    if len(mixed) == 2:  # one choice, and its mirror image
        return next((s for s, each in zip(mixed, demands, strict=True) if gains(each, turning)[1][0] > _PLAIN), None)
    follows = np.array([correlation(each[:, 0], turning) for each in demands])
    all_tried = deviation(turning) > _TURNS and all(deviation(each[:, 0]) > _TRIED * len(factors) for each in demands)
    is_plain = all_tried and follows.max(initial=0) > 1.5 * _FOLLOWS and np.count_nonzero(follows > _FOLLOWS / 2) == 1
    return mixed[follows.argmax()] if is_plain else None


def _boat(efforts: Efforts, pair: tuple[int, int], turning: Floats, speed: Floats) -> Vehicle | None:
    """A boat mostly goes ahead, which gives each throttle's direction. Turning then tells left, right and rudder."""
    both = np.column_stack([efforts[n] for n in pair])
    under_way = both[(speed > _UNDER_WAY) & ~np.isnan(both).any(axis=1)]
    if len(under_way) < 5:
        return None
    ahead, (gain, t) = under_way.mean(axis=0), gains(both, turning)
    spans, drives = (400 * np.sign(ahead)).tolist(), np.abs(ahead) > np.maximum(_THROTTLE, under_way.std(axis=0) / 2)
    weaker, stronger = np.argsort(np.abs(gain)).tolist()
    ratio = gain[weaker] * spans[weaker] * spans[stronger] / (400**2 * gain[stronger] or 1)
    if drives.all() and np.abs(t).min() > _PLAIN and ratio < -1 / 4:
        sides = [FRAMES[SKID][bool(each * span < 0)] for each, span in zip(gain, spans, strict=True)]
        return assembled(
            SKID, [wired(s, n, n, span=span) for s, n, span in zip(sides, pair, spans, strict=True)], OUTPUTS
        )
    if drives[weaker] and not drives[stronger] and abs(t[stronger]) > _PLAIN and abs(ratio) < 1 / 8:
        (main, rudder), throttle, helm = FRAMES[RUDDER], pair[weaker], pair[stronger]
        steering = wired(rudder, helm, helm, span=400.0 if gain[stronger] > 0 else -400.0)
        return assembled(RUDDER, [wired(main, throttle, throttle, span=spans[weaker]), steering], OUTPUTS)
    return None
